/* What `wickprof top` shows, on a source whose counts are known. */
#include "reader/view/top.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <wickprof.h>

#include "base/sample_types.h"
#include "fixture.h"

/* Each second it burns a second of CPU and leaks a KiB. */
static int now = 100;
static bool gone;
static uint32_t recorded = WICK_CPU | WICK_INUSE_SPACE, ever_read;

static void types(struct wp_source *source, uint32_t *ever, uint32_t *running) {
    (void)source;
    *ever = *running = recorded;
}

static int read_source(struct wp_source *source, struct wp_cursor *cursor, uint32_t wanted,
                       struct wp_profile **profile, struct wp_error *error) {
    (void)source;
    if (gone)
        return wp_fail(error, ESRCH, "gone");
    ever_read |= wanted;
    int since = (int)wp_cursor_passed(cursor)->time;
    if (cursor)
        cr_assert(wp_cursor_mark(cursor, NULL, 0, now));
    *profile = profile_of(wanted & WICK_CPU ? "inuse_space,cpu" : "inuse_space");
    (*profile)->time_nanos = since * 1000 * MS;
    (*profile)->duration_nanos = (now - since) * 1000 * MS;
    if (wanted & WICK_CPU)
        add(*profile, "main;burn", "", "cpu=%de9", now - since);
    add(*profile, "main;leak", "", "inuse_space=%d", now * 1024);
    add(*profile, "main;table", "", "inuse_space=1e6");
    return 0;
}

static struct wp_source source = {types, read_source, NULL};
static struct wp_options options;
static struct wp_top live;
static struct wp_buffer text;

static void begin(void) {
    wp_options_init(&options);
    cr_assert_eq(wp_top_begin(&live, &source, &options, NULL), 0);
}

static void end(void) {
    wp_top_end(&live);
    wp_buffer_free(&text);
}

TestSuite(live, .init = begin, .fini = end);

/* Presses the keys, lets time pass and draws the screen into `text`. */
static void after(const char *keys, int seconds) {
    for (; *keys; keys++)
        cr_assert_eq(wp_top_press(&live, *keys, NULL), 0);
    now += seconds;
    cr_assert_eq(wp_top_update(&live, NULL), gone ? -ESRCH : 0);
    wp_buffer_clear(&text);
    cr_assert_eq(wp_top_draw(&live, &(struct wp_screen){.width = 80, .height = 24}, "app 7", true,
                             &text, NULL),
                 0);
}

Test(live, shows_the_latest_window_or_adds_up) {
    after("", 2);
    assert_contains(text.data, "CPU  2.00 s");
    after("", 3);
    assert_contains(text.data, "CPU  3.00 s");
    after("a", 1);
    assert_contains(text.data, "CPU  6.00 s");
    after("r", 4);
    assert_contains(text.data, "CPU  4.00 s");
    after(" ", 9);
    assert_contains(text.data, "app 7 (server): the last 4.00 s, paused");
    after(" a", 1);
    assert_contains(text.data, "CPU  1.00 s");
}

Test(live, offers_only_the_types_that_are_recorded) {
    after("3", 1);
    assert_line(text.data, "cpu", "[1 all] 2 cpu 4 live 5 growth ");
    after("\t", 1);
    assert_lacks(text.data, "Live heap");
    after("\t", 1);
    assert_contains(text.data, "[4 live]");
    after("\t\t", 1);
    assert_contains(text.data, "[1 all]");
}

Test(live, the_last_view_is_memory_and_none_searches_for_leaks_unasked) {
    recorded = WP_EVERY_TYPE;
    after("9", 1);
    assert_line(text.data, "cpu",
                "1 all 2 cpu 3 alloc 4 live 5 growth 6 locks 7 wall 8 threads [9 memory]");
    cr_assert_eq(ever_read & WP_EVERY_TYPE, WICK_ALL);
}

Test(live, growth_leaves_out_what_was_there) {
    after("5", 7);
    assert_line(text.data, "leak", "+7.00 KiB +0.7% 100 KiB 107 KiB leak server");
    assert_contains(text.data, "heap growth in 7.00 s");
    assert_lacks(text.data, "table");
    after("r", 2);
    assert_contains(text.data, "+2.00 KiB");
}

Test(live, growth_charges_a_wrapper_to_its_caller) {
    snprintf(options.wrapper, sizeof options.wrapper, "^leak$");
    after("r5", 7);
    assert_line(text.data, "main", "+7.00 KiB +0.7% 100 KiB 107 KiB main server");
}

Test(live, the_last_reading_outlives_the_process) {
    after("", 2);
    gone = true;
    after("", 5);
    assert_contains(text.data, "CPU  2.00 s");
}
