#include "reader/text/time_words.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "base/clock.h"

#define DAY (86400 * WP_SECOND)
#define LONGEST (36500.0 * DAY)
#define LAST_SECOND (INT64_MAX / WP_SECOND - 1)
#define FORMS "give one such as 90s, -1h, 14:00, 'yesterday 14:00' or '2026-03-14 09:00'"

enum { UNSET = -1, LAST_YEAR = 2261 };

/* What was typed. */
struct typed {
    int year, month, day, weekday, days_ago; /* or UNSET */
    int hour, minute, second;                /* `hour` may be UNSET */
    int64_t fraction;
    bool has_zone;
    int zone; /* seconds east of UTC */
    const char *ambiguity;
};

static size_t count_letters(const char *at) {
    size_t count = 0;
    while (isalpha((unsigned char)at[count]))
        count++;
    return count;
}

/* Each take_ function moves *at past what it knows, or returns false and changes nothing. */

/* One of the words in "a b c". */
static bool take_word(const char **at, const char *words) {
    size_t length = count_letters(*at);
    for (size_t size; (size = strcspn(words, " ")); words += size + (words[size] == ' ')) {
        if (size == length && !strncasecmp(*at, words, length)) {
            *at += length;
            return true;
        }
    }
    return false;
}

static bool take_mark(const char **at, char mark) {
    bool found = **at == mark;
    *at += found;
    return found;
}

static void skip(const char **at, const char *marks) {
    *at += strspn(*at, marks);
}

/* A whole run of digits, of a length in this range. */
static bool take_number(const char **at, size_t fewest, size_t most, int *number) {
    size_t length = strspn(*at, "0123456789");
    if (length < fewest || length > most)
        return false;
    *number = (int)strtol(*at, NULL, 10);
    *at += length;
    return true;
}

static bool take_decimal(const char **at, long double *value) {
    size_t length = strspn(*at, "0123456789.");
    char digits[40], *end;
    snprintf(digits, sizeof digits, "%.*s", (int)length, *at);
    *value = strtold(digits, &end);
    if (!length || (size_t)(end - digits) != length)
        return false;
    *at += length;
    return true;
}

static bool take_unit(const char **at, int64_t *size) {
    static const struct {
        const char *words;
        int64_t size;
    } units[] = {
        {"ns", 1},
        {"us", 1000},
        {"ms", WP_MILLISECOND},
        {"s sec secs second seconds", WP_SECOND},
        {"m min mins minute minutes", 60 * WP_SECOND},
        {"h hr hrs hour hours", 3600 * WP_SECOND},
        {"d day days", DAY},
        {"w wk week weeks", 7 * DAY},
    };
    for (size_t i = 0; i < WP_COUNT(units); i++) {
        if (take_word(at, units[i].words)) {
            *size = units[i].size;
            return true;
        }
    }
    return false;
}

static bool take_length(const char **at, int64_t *length) {
    const char *next = *at, *start = *at;
    long double sum = 0, count;
    for (int64_t size; skip(&next, " "), true; *at = next) {
        if (take_word(&next, "a an"))
            count = 1;
        else if (!take_decimal(&next, &count))
            break;
        skip(&next, " ");
        if (!take_unit(&next, &size) || sum + count * (long double)size > LONGEST)
            break;
        sum += count * (long double)size;
    }
    *length = (int64_t)(sum + 0.5L);
    return *at > start;
}

static bool is_end(const char *at) {
    return !at[strspn(at, " \t\r\n")];
}

bool wp_length_parse(const char *text, int64_t *length) {
    long double seconds;
    skip(&text, " ");
    take_mark(&text, '+');
    if (take_length(&text, length))
        return is_end(text);
    /* A larger one is an instant, as `date +%s` prints it. */
    if (!take_decimal(&text, &seconds) || !is_end(text) || seconds >= 1e9L)
        return false;
    *length = (int64_t)(seconds * WP_SECOND + 0.5L);
    return true;
}

/* "now", "-1h", "now-1h", "1h ago". */
static bool parse_relative(const char *at, int64_t now, int64_t *instant) {
    int64_t length = 0;
    bool says_now = take_word(&at, "now");
    skip(&at, " ");
    bool has_minus = take_mark(&at, '-'), has_length = take_length(&at, &length);
    skip(&at, " ");
    bool says_ago = take_word(&at, "ago");
    *instant = now - length;
    return is_end(at) && (has_length ? has_minus || says_ago : says_now && !has_minus && !says_ago);
}

/* Seconds since the epoch, or the smaller units in which dashboards and our own JSON give it. */
static bool parse_epoch(const char *at, int64_t *instant) {
    long double value;
    bool marked = take_mark(&at, '@');
    if (!take_decimal(&at, &value) || !is_end(at) || (!marked && value < 1e9L))
        return false;
    value *= value < 1e11L ? 1e9L : value < 1e14L ? 1e6L : value < 1e17L ? 1e3L : 1;
    *instant = value < (long double)INT64_MAX ? (int64_t)value : 0;
    return *instant > 0;
}

/* Three letters of the name are enough. */
static bool take_name(const char **at, const char *const *names, int count, int *position) {
    size_t length = count_letters(*at);
    for (int i = 0; length >= 3 && i < count; i++) {
        if (!strncasecmp(*at, names[i], length)) {
            *at += length;
            take_mark(at, '.');
            *position = i;
            return true;
        }
    }
    return false;
}

static bool take_month(const char **at, int *month) {
    static const char *const names[] = {"",        "january",  "february", "march",  "april",
                                        "may",     "june",     "july",     "august", "september",
                                        "october", "november", "december"};
    return take_name(at, names, WP_COUNT(names), month);
}

/* The read_ functions may leave anything behind when they fail: they work on copies. */

static bool has_date(const struct typed *typed) {
    return typed->day != UNSET || typed->days_ago != UNSET;
}

static bool read_weekday(const char **at, struct typed *typed) {
    static const char *const names[] = {"sunday",   "monday", "tuesday", "wednesday",
                                        "thursday", "friday", "saturday"};
    return typed->weekday == UNSET && take_name(at, names, WP_COUNT(names), &typed->weekday);
}

static bool read_day_word(const char **at, struct typed *typed) {
    if (has_date(typed))
        return false;
    typed->days_ago = take_word(at, "yesterday");
    return typed->days_ago || take_word(at, "today");
}

/* 2026-03-14, 2026/3/14, 20260314. */
static bool read_year_first(const char **at, struct typed *typed) {
    int packed;
    if (has_date(typed))
        return false;
    if (take_number(at, 8, 8, &packed)) {
        typed->year = packed / 10000, typed->month = packed / 100 % 100, typed->day = packed % 100;
        return true;
    }
    if (!take_number(at, 4, 4, &typed->year) || !**at || !strchr("-/.", **at))
        return false;
    char mark = *(*at)++;
    return take_number(at, 1, 2, &typed->month) && take_mark(at, mark) &&
           take_number(at, 1, 2, &typed->day);
}

/* 14.03.2026, which always has the day first, and 3/14/2026 or 14/3/2026. */
static bool read_year_last(const char **at, struct typed *typed) {
    int first, second;
    if (has_date(typed) || !take_number(at, 1, 2, &first) || !**at || !strchr("-/.", **at))
        return false;
    char mark = *(*at)++;
    if (!take_number(at, 1, 2, &second) || !take_mark(at, mark) ||
        !take_number(at, 4, 4, &typed->year))
        return false;
    bool day_first = mark == '.' || first > 12;
    typed->day = day_first ? first : second;
    typed->month = day_first ? second : first;
    if (!day_first && second <= 12 && first != second)
        typed->ambiguity = "either number could be the month; write it as YEAR-MONTH-DAY";
    return true;
}

static bool take_day(const char **at, int *day) {
    if (!take_number(at, 1, 2, day) || **at == ':')
        return false;
    take_word(at, "st nd rd th");
    return true;
}

/* Mar 14, 14 March, 14-Mar-2026, and the 14/Mar/2026:09:00:00 of access logs. */
static bool read_named_date(const char **at, struct typed *typed) {
    if (has_date(typed))
        return false;
    bool month_first = take_month(at, &typed->month);
    skip(at, month_first ? " " : "");
    if (!take_day(at, &typed->day))
        return false;
    skip(at, month_first ? "" : " .-/");
    if (!month_first && !take_month(at, &typed->month))
        return false;
    if ((take_mark(at, '-') || take_mark(at, '/')) && take_number(at, 4, 4, &typed->year))
        take_mark(at, ':');
    return true;
}

static bool read_year(const char **at, struct typed *typed) {
    return typed->day != UNSET && typed->year == UNSET && take_number(at, 4, 4, &typed->year);
}

/* The 090000 of 20260314T090000Z, as %t writes it. */
static bool take_packed_clock(const char **at, struct typed *typed) {
    int packed;
    if (take_number(at, 4, 4, &packed))
        packed *= 100;
    else if (!take_number(at, 6, 6, &packed))
        return false;
    typed->hour = packed / 10000, typed->minute = packed / 100 % 100, typed->second = packed % 100;
    return true;
}

static bool take_half_of_day(const char **at, bool *is_afternoon) {
    const char *next = *at + strspn(*at, " ");
    *is_afternoon = tolower((unsigned char)*next) == 'p';
    if (!strncasecmp(next, "a.m.", 4) || !strncasecmp(next, "p.m.", 4))
        next += 4;
    else if (!take_word(&next, "am pm"))
        return false;
    *at = next;
    return true;
}

static void take_seconds(const char **at, struct typed *typed) {
    const char *next = *at;
    if (!take_mark(&next, ':') || !take_number(&next, 2, 2, &typed->second))
        return;
    if ((*next == '.' || *next == ',') && isdigit((unsigned char)next[1]))
        for (int64_t size = WP_SECOND / 10; isdigit((unsigned char)*++next); size /= 10)
            typed->fraction += (*next - '0') * size;
    *at = next;
}

static bool read_clock(const char **at, struct typed *typed) {
    if (typed->hour != UNSET)
        return false;
    bool is_noon = take_word(at, "noon"), is_afternoon;
    typed->hour = is_noon ? 12 : 0;
    if (is_noon || take_word(at, "midnight"))
        return true;
    if (take_word(at, "t") && take_packed_clock(at, typed))
        return true;
    if (!take_number(at, 1, 2, &typed->hour))
        return false;
    bool has_minutes = take_mark(at, ':');
    if (has_minutes && !take_number(at, 2, 2, &typed->minute))
        return false;
    take_seconds(at, typed);
    if (!take_half_of_day(at, &is_afternoon))
        return has_minutes;
    bool fits = typed->hour >= 1 && typed->hour <= 12;
    typed->hour = typed->hour % 12 + (is_afternoon ? 12 : 0);
    return fits;
}

/* Abbreviations mean different things around the world, so only the local ones are known. */
static bool take_local_zone(const char **at, int *zone) {
    time_t now = time(NULL);
    for (time_t quarter = 0; quarter < 4; quarter++) {
        struct tm local;
        if (localtime_r(&(time_t){now - quarter * 91 * 86400}, &local) &&
            take_word(at, local.tm_zone)) {
            *zone = (int)local.tm_gmtoff;
            return true;
        }
    }
    return false;
}

static bool read_zone(const char **at, struct typed *typed) {
    if (typed->has_zone)
        return false;
    typed->has_zone = true;
    bool is_named = take_word(at, "z utc gmt");
    if (!is_named && take_local_zone(at, &typed->zone))
        return true;
    if (**at != '+' && **at != '-')
        return is_named;
    int sign = *(*at)++ == '-' ? -1 : 1, hours, minutes = 0;
    if (take_number(at, 4, 4, &hours))
        minutes = hours % 100, hours /= 100;
    else if (!take_number(at, 1, 2, &hours) ||
             (take_mark(at, ':') && !take_number(at, 2, 2, &minutes)))
        return false;
    typed->zone = sign * (hours * 3600 + minutes * 60);
    return typed->hour != UNSET && hours <= 14 && minutes < 60;
}

/* The name in "+0100 CET", as Go prints it, adds nothing. */
static bool read_filler(const char **at, struct typed *typed) {
    int zone = 0;
    return take_word(at, "at on") ||
           (typed->has_zone && (take_word(at, "utc") || take_local_zone(at, &zone)) &&
            zone == typed->zone);
}

static bool read_pieces(const char *at, struct typed *typed) {
    static bool (*const readers[])(const char **, struct typed *) = {
        read_weekday, read_day_word, read_year_first, read_year_last, read_named_date,
        read_clock,   read_year,     read_zone,       read_filler};
    while (skip(&at, " \t\r\n,_"), *at) {
        size_t i = 0;
        for (; i < WP_COUNT(readers); i++) {
            struct typed tried = *typed;
            const char *next = at;
            if (readers[i](&next, &tried)) {
                *typed = tried, at = next;
                break;
            }
        }
        if (i == WP_COUNT(readers))
            return false;
    }
    return has_date(typed) || typed->weekday != UNSET || typed->hour != UNSET;
}

/* The calendar of the typed zone. */
static struct tm calendar_at(const struct typed *typed, int64_t instant) {
    struct tm fields = {0};
    time_t seconds = (time_t)(instant / WP_SECOND + typed->zone);
    (typed->has_zone ? gmtime_r : localtime_r)(&seconds, &fields);
    return fields;
}

/* Gives the instants at which the clock shows the typed time on this day: none, one or two. */
static size_t instants_on(const struct typed *typed, struct tm day, int64_t instants[static 2]) {
    day.tm_hour = WP_MAX(typed->hour, 0), day.tm_min = typed->minute, day.tm_sec = typed->second;
    time_t shown = timegm(&day);
    size_t count = 0;
    /* A day before and a day after have the offsets of both sides of any change. */
    for (time_t side = -86400; side <= 86400 && shown < LAST_SECOND; side += 2 * (time_t)86400) {
        struct tm local = {0};
        localtime_r(&(time_t){shown + side}, &local);
        long offset = typed->has_zone ? typed->zone : local.tm_gmtoff;
        localtime_r(&(time_t){shown - offset}, &local);
        int64_t instant = (int64_t)(shown - offset) * WP_SECOND + typed->fraction;
        if ((typed->has_zone || local.tm_gmtoff == offset) && (!count || instants[0] != instant))
            instants[count++] = instant;
    }
    return count;
}

static bool is_later(const struct typed *typed, struct tm day, int64_t than) {
    struct tm clock = calendar_at(typed, than);
    day.tm_hour = WP_MAX(typed->hour, 0), day.tm_min = typed->minute, day.tm_sec = typed->second;
    return timegm(&day) > timegm(&clock);
}

static struct tm day_meant(const struct typed *typed, int64_t now, int64_t after) {
    struct tm day = calendar_at(typed, now);
    if (typed->day != UNSET) {
        day.tm_mon = typed->month - 1, day.tm_mday = typed->day;
        if (typed->year != UNSET)
            day.tm_year = typed->year - 1900;
        else if (after)
            day.tm_year = calendar_at(typed, after).tm_year;
        if (typed->year == UNSET && after && day.tm_mon < calendar_at(typed, after).tm_mon)
            day.tm_year++;
        else if (typed->year == UNSET && !after && is_later(typed, day, now + DAY))
            day.tm_year--;
    } else if (typed->days_ago != UNSET) {
        day.tm_mday -= typed->days_ago;
    } else {
        int period = typed->weekday == UNSET ? 1 : 7;
        day = calendar_at(typed, after ?: now);
        if (typed->weekday != UNSET)
            day.tm_mday -= (day.tm_wday - typed->weekday + 7) % 7;
        if (is_later(typed, day, after ?: now) == !after)
            day.tm_mday += after ? period : -period;
    }
    return day;
}

static int resolve(const struct typed *typed, int64_t now, int64_t after, int64_t *instant,
                   struct wp_error *error) {
    bool ends_day = typed->hour == 24 && !typed->minute && !typed->second;
    if ((typed->hour > 23 && !ends_day) || typed->minute > 59 || typed->second > 60)
        return wp_fail(error, EINVAL, "a day has no such time");
    if (typed->year != UNSET && (typed->year < 1971 || typed->year > LAST_YEAR))
        return wp_fail(error, EINVAL, "give a year from 1971 to %d", LAST_YEAR);
    struct tm day = day_meant(typed, now, after), tidy = day;
    tidy.tm_hour = 12;
    timegm(&tidy);
    if (typed->day != UNSET && (tidy.tm_mday != typed->day || tidy.tm_mon != typed->month - 1))
        return wp_fail(error, EINVAL, "the calendar has no such day");
    if (typed->weekday != UNSET && tidy.tm_wday != typed->weekday)
        return wp_fail(error, EINVAL, "that date is another day of the week");
    int64_t instants[2];
    size_t count = instants_on(typed, day, instants);
    if (!count && typed->hour == UNSET) { /* where clocks go forward at midnight */
        struct typed first_hour = *typed;
        first_hour.hour = 1;
        count = instants_on(&first_hour, day, instants);
    }
    if (!count || (count > 1 && typed->hour != UNSET))
        return wp_fail(error, EINVAL, "the clocks changed, and %s; add an offset such as +01:00",
                       count ? "showed that time twice" : "skipped that time");
    *instant = instants[0];
    return 0;
}

int wp_instant_parse(const char *text, int64_t now, int64_t after, int64_t *instant,
                     struct wp_error *error) {
    struct typed typed = {UNSET, UNSET, UNSET, UNSET, UNSET, .hour = UNSET};
    tzset();
    skip(&text, " ");
    if (parse_relative(text, now, instant))
        return *instant > 0 ? 0 : wp_fail(error, EINVAL, "that is before 1970");
    if (parse_epoch(text, instant))
        return 0;
    if (!read_pieces(text, &typed))
        return wp_fail(error, EINVAL, "it is not a time; " FORMS);
    if (typed.ambiguity)
        return wp_fail(error, EINVAL, "%s", typed.ambiguity);
    return resolve(&typed, now, after, instant, error);
}

int64_t wp_instant_earlier(int64_t instant, int64_t length) {
    struct tm now, then;
    int64_t earlier = instant - length;
    if (length % DAY || !localtime_r(&(time_t){(time_t)(instant / WP_SECOND)}, &now) ||
        !localtime_r(&(time_t){(time_t)(earlier / WP_SECOND)}, &then))
        return earlier;
    return earlier + (now.tm_gmtoff - then.tm_gmtoff) * WP_SECOND;
}
