/* Times as people type them, and as they are printed. */
#include "reader/text/time_words.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "reader/text/times.h"
#include "support/shell.h"

#define NOW (INT64_C(1773489600) * WP_SECOND) /* Saturday 2026-03-14 13:00:00 CET */
#define DAY (86400 * WP_SECOND)

static void enter_europe(void) {
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    tzset();
}

TestSuite(time_words, .init = enter_europe);

static void assert_reads(const char *text, int64_t after, const char *expected) {
    struct wp_error error;
    int64_t instant;
    cr_assert(!wp_instant_parse(text, NOW, after, &instant, &error), "%s: %s", text, error.text);
    struct wp_time_text found = wp_instant_text(instant);
    cr_assert_str_eq(found.text, expected, "%s gave %s", text, found.text);
}

Test(time_words, one_instant_has_many_spellings) {
    static const char *const spellings[] = {"14:00",
                                            "2pm",
                                            "2:00 P.M.",
                                            "yesterday 14:00",
                                            "14:00 Yesterday",
                                            "yesterday at 2 pm",
                                            "friday 14:00",
                                            "Fri 14:00:00",
                                            "2026-03-13 14:00",
                                            " 2026-03-13T14:00:00.250 ",
                                            "2026/3/13 14:00",
                                            "2026-03-13_14:00",
                                            "2026-03-13T13:00Z",
                                            "20260313T130000Z",
                                            "2026-03-13 13:00 UTC",
                                            "2026-03-13T08:00:00-05:00",
                                            "2026-03-13 18:30 +0530",
                                            "2026-03-13 14:00:00 CET",
                                            "2026-03-13 14:00:00 +0100 CET",
                                            "13:00 utc",
                                            "13.03.2026 14:00",
                                            "3/13/2026 2:00 PM",
                                            "13/03/2026 14:00",
                                            "Mar 13 14:00:00",
                                            "13 March 2026, 14:00",
                                            "March 13th, 2026 2pm",
                                            "13-Mar-2026 14:00",
                                            "13/Mar/2026:14:00:00 +0100",
                                            "Fri Mar 13 14:00:00 CET 2026",
                                            "Fri, 13 Mar 2026 13:00:00 GMT",
                                            "@1773406800",
                                            "1773406800",
                                            "1773406800000",
                                            "1773406800000000000",
                                            "-23h",
                                            "now-23h",
                                            "-22h60m",
                                            "23 hours ago"};
    for (size_t i = 0; i < WP_COUNT(spellings); i++)
        assert_reads(spellings[i], 0, "2026-03-13 14:00:00 CET");
}

Test(time_words, what_is_left_unsaid_is_the_latest_or_follows_the_start) {
    assert_reads("now", 0, "2026-03-14 13:00:00 CET");
    assert_reads("an hour ago", 0, "2026-03-14 12:00:00 CET");
    assert_reads("noon", 0, "2026-03-14 12:00:00 CET");
    assert_reads("12am", 0, "2026-03-14 00:00:00 CET");
    assert_reads("today", 0, "2026-03-14 00:00:00 CET");
    assert_reads("sunday", 0, "2026-03-08 00:00:00 CET");
    assert_reads("1 Jul", 0, "2025-07-01 00:00:00 CEST");
    assert_reads("14:00", NOW, "2026-03-14 14:00:00 CET");
    assert_reads("01:00", NOW - 2 * DAY, "2026-03-13 01:00:00 CET");
    assert_reads("24:00", NOW - 2 * DAY, "2026-03-13 00:00:00 CET");
    assert_reads("monday", NOW - 7 * DAY, "2026-03-09 00:00:00 CET");
    assert_reads("Jan 2", NOW - 80 * DAY, "2026-01-02 00:00:00 CET");
}

Test(time_words, nothing_is_guessed) {
    static const char *const cases[][2] = {{"01/02/2026", "could be the month"},
                                           {"2026-02-30", "no such day"},
                                           {"2026-13-01", "no such day"},
                                           {"25:00", "no such time"},
                                           {"Mon 2026-03-14", "another day of the week"},
                                           {"2026-03-29 02:30", "skipped"},
                                           {"2026-10-25 02:30", "twice"},
                                           {"9999-01-01", "give a year"},
                                           {"-99y", "not a time"},
                                           {"-30000d", "before 1970"},
                                           {"14:00 IST", "not a time"},
                                           {"13pm", "not a time"},
                                           {"14:00 15:00", "not a time"},
                                           {"-", "not a time"}};
    for (size_t i = 0; i < WP_COUNT(cases); i++) {
        struct wp_error error;
        cr_assert(wp_instant_parse(cases[i][0], NOW, 0, &(int64_t){0}, &error), "%s", cases[i][0]);
        assert_contains(error.text, cases[i][1]);
    }
}

Test(time_words, lengths) {
    static const char *const spellings[] = {
        "5400", "5400s", "90 min", "1.5h", "1h30m", "+90M", "5400000000000ns", "1 hour 30 minutes"};
    int64_t length;
    for (size_t i = 0; i < WP_COUNT(spellings); i++)
        cr_assert(wp_length_parse(spellings[i], &length) && length == 5400 * WP_SECOND, "%s",
                  spellings[i]);
    cr_assert(!wp_length_parse("1h30", &length) && !wp_length_parse("-1h", &length) &&
              !wp_length_parse("1.2.3s", &length) && !wp_length_parse("", &length));
}

Test(time_words, a_day_earlier_is_the_same_time_of_day) {
    int64_t summer = NOW + 15 * DAY;
    cr_assert_str_eq(wp_span_text(wp_instant_earlier(summer, DAY), summer).text,
                     "2026-03-28 14:00:00 CET to 2026-03-29 14:00:00 CEST");
}
