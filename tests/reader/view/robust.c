/* Every view, in this process: under failed allocations, a foreign locale and odd profiles. */
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#include "fixture.h"
#include "reader/analysis/ended_gauges.h"
#include "reader/analysis/filter.h"
#include "reader/analysis/history_sum.h"
#include "reader/analysis/verdict.h"
#include "reader/view/diff.h"
#include "reader/view/view.h"

/* The link wraps these. The allocation that brings `countdown` to 0 fails. */
static long countdown;
void *__real_malloc(size_t size), *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *block, size_t size);
void *__wrap_malloc(size_t size), *__wrap_calloc(size_t count, size_t size);
void *__wrap_realloc(void *block, size_t size);

void *__wrap_malloc(size_t size) {
    return --countdown ? __real_malloc(size) : NULL;
}

void *__wrap_calloc(size_t count, size_t size) {
    return --countdown ? __real_calloc(count, size) : NULL;
}

void *__wrap_realloc(void *block, size_t size) {
    return --countdown ? __real_realloc(block, size) : NULL;
}

enum {
    REPORT,
    JSON,
    SVG,
    HTML,
    DIFF_REPORT,
    DIFF_JSON,
    DIFF_SVG,
    DIFF_HTML,
    DIFF_FOLDED,
    JUDGE,
    VIEWS
};
static struct wp_options options;

static void set_up(void) {
    enter_scratch();
    wp_options_init(&options);
    options.fail_over = 1;
}

TestSuite(robust, .init = set_up, .fini = leave_scratch);

static int show(int view, const struct wp_profile *before, const struct wp_profile *profile,
                struct wp_buffer *out) {
    static int (*const plain[])(const struct wp_profile *, const struct wp_options *,
                                struct wp_buffer *, struct wp_error *) = {
        [JSON] = wp_view_json, [SVG] = wp_view_svg, [HTML] = wp_view_html};
    static int (*const compared[])(const struct wp_diff *, const struct wp_options *,
                                   struct wp_buffer *,
                                   struct wp_error *) = {[DIFF_JSON] = wp_diff_json,
                                                         [DIFF_SVG] = wp_diff_svg,
                                                         [DIFF_HTML] = wp_diff_html,
                                                         [DIFF_FOLDED] = wp_diff_folded,
                                                         [JUDGE] = wp_diff_judge};
    struct wp_error error;
    if (view < DIFF_REPORT)
        return view == REPORT ? wp_view_report(profile, &options, -1, out, &error)
                              : plain[view](profile, &options, out, &error);
    struct wp_diff diff;
    struct wp_screen screen = wp_screen_of(-1);
    int result = wp_diff_join(&diff, before, profile, false, &error);
    if (!result)
        result = view == DIFF_REPORT ? wp_diff_report(&diff, &options, &screen, out, &error)
                                     : compared[view](&diff, &options, out, &error);
    wp_profile_free(diff.profile);
    return result;
}

static void fail_in_view(int view, const struct wp_profile *before,
                         const struct wp_profile *profile) {
    struct wp_buffer whole = {0};
    cr_assert_eq(show(view, before, profile, &whole), 0);
    for (long failing = 1, left = 0; left <= 0; failing++) {
        struct wp_buffer out = {0};
        countdown = failing;
        int result = show(view, before, profile, &out);
        left = countdown;
        countdown = 0;
        if (result ? result != -ENOMEM : !out.data || strcmp(out.data, whole.data) != 0)
            cr_assert_fail("view %d gave %d when allocation %ld failed", view, result, failing);
        wp_buffer_free(&out);
    }
    wp_buffer_free(&whole);
}

/* Frees both. */
static void fail_each_allocation(struct wp_profile *before, struct wp_profile *profile) {
    for (int view = 0; view < VIEWS; view++)
        fail_in_view(view, before, profile);
    wp_profile_free(before);
    wp_profile_free(profile);
}

Test(robust, a_failed_allocation_is_an_error_and_never_a_wrong_view) {
    struct wp_profile *before = hostile_profile(), *profile = server_profile();
    add(profile, "main;child", "pid=9,ended=exit", "inuse_space=9,cpu=9e9");
    fail_each_allocation(before, profile);
}

Test(robust, a_failed_allocation_never_gives_a_wrong_closeup) {
    shell_ok("seq -f '  step(%%g);' 100 >parse.c");
    struct wp_profile *profile = server_profile();
    for (int closeup = 0; closeup < 3; closeup++) {
        wp_options_set(&options, "list", closeup == 0 ? "parse" : "", WP_IN_REPORT, NULL);
        wp_options_set(&options, "callers", closeup == 1 ? "parse" : "", WP_IN_REPORT, NULL);
        options.stacks = closeup == 2;
        fail_in_view(REPORT, NULL, profile);
        fail_in_view(JSON, NULL, profile);
    }
    wp_profile_free(profile);
}

Test(robust, a_failed_allocation_never_gives_a_wrong_account) {
    struct wp_profile *sides[2];
    for (size_t i = 0; i < 2; i++) {
        struct wp_profile *p = sides[i] = profile_of("inuse_space,resident_space,peak_space");
        add(p, "main", "pid=1,resident_total#9", "resident_space=5,peak_space=3,inuse_space=2");
        add(p, "main;f", "pid=2,ended=exit,resident_total#9,before_end#1", "resident_space=9");
    }
    add(sides[1], "main;grown", "pid=1", "peak_space=9");
    fail_each_allocation(sides[0], sides[1]);
}

Test(robust, a_failed_allocation_never_joins_ended_processes) {
    struct wp_profile *profile = profile_of("inuse_space"), *apart = NULL;
    add(profile, "main", "pid=1,ended=exit", "inuse_space=1");
    add(profile, "main", "pid=2,ended=exit", "inuse_space=2");
    int result = -ENOMEM;
    for (long failing = 1; result == -ENOMEM && !apart; failing++) {
        countdown = failing;
        result = wp_keep_ended_apart(profile, 0, &apart, NULL);
    }
    countdown = 0;
    cr_assert(!result && apart);
    cr_assert(apart->samples.count == 2 && apart->samples.items[1].depth == 2);
    wp_profile_free(apart);
    wp_profile_free(profile);
}

Test(robust, a_failed_allocation_never_gives_a_wrong_history) {
    struct wp_profile *profiles[2];
    struct wp_dump dumps[2];
    for (int i = 0; i < 2; i++) {
        struct wp_profile *p = profiles[i] = profile_of("cpu,inuse_space");
        p->time_nanos = 1000, p->duration_nanos = 100 + 100 * i;
        wp_profile_add_comment(p, "run=1");
        add(p, "main", "pid=1,ended=exit", "cpu=%d,inuse_space=1", 3 + 5 * i);
        dumps[i] = (struct wp_dump){.outline = wp_outline_of(p)};
    }
    for (long failing = 1, left = 0; left <= 0; failing++) {
        struct wp_history_plan plan;
        struct wp_history_sum sum = {.plan = &plan};
        struct wp_profile *whole = NULL;
        countdown = failing;
        int result = !wp_history_plan(dumps, 2, (struct wp_time_range){1100, 1200}, false, &plan)
                         ? -ENOMEM
                         : wp_history_sum_add(&sum, &dumps[1], profiles[1], NULL)
                               ?: wp_history_sum_add(&sum, &dumps[0], profiles[0], NULL)
                               ?: wp_history_sum_finish(&sum, &whole, NULL);
        left = countdown;
        countdown = 0;
        if (result ? result != -ENOMEM : whole->samples.count != 1 || *whole->values.items != 5)
            cr_assert_fail("it gave %d when allocation %ld failed", result, failing);
        wp_history_sum_free(&sum);
        wp_profile_free(whole);
    }
    wp_profile_free(profiles[0]);
    wp_profile_free(profiles[1]);
}

Test(robust, a_failed_filter_leaves_the_profile) {
    wp_options_set(&options, "group_by", "thread", WP_IN_REPORT, NULL);
    wp_options_set(&options, "ignore", "walk", WP_IN_REPORT, NULL);
    struct wp_profile *profile = server_profile();
    size_t count = profile->samples.count;
    int result = -ENOMEM;
    for (long failing = 1; result == -ENOMEM && profile->samples.count == count; failing++) {
        countdown = failing;
        result = wp_filter_apply(&profile, &options, NULL);
    }
    countdown = 0;
    cr_assert_eq(result, 0);
    cr_assert_eq(profile->samples.count, count - 1);
    wp_profile_free(profile);
}

Test(robust, the_locale_changes_nothing) {
    need_program("localedef");
    shell_ok("printf '%%s\\n' LC_NUMERIC 'decimal_point \",\"' 'thousands_sep \".\"' 'grouping 3' "
             "'END LC_NUMERIC' >source; localedef -c -i source ./comma || true");
    struct wp_profile *profile = server_profile();
    struct wp_buffer plain = {0}, foreign = {0};
    for (int view = 0; view < VIEWS; view++)
        show(view, profile, profile, &plain);
    setenv("LOCPATH", ".", 1);
    if (!setlocale(LC_NUMERIC, "comma"))
        cr_skip_test("localedef could not make a locale");
    cr_assert_str_eq(localeconv()->decimal_point, ",");
    for (int view = 0; view < VIEWS; view++)
        show(view, profile, profile, &foreign);
    cr_assert(!strcmp(plain.data, foreign.data));
    wp_buffer_free(&plain);
    wp_buffer_free(&foreign);
    wp_profile_free(profile);
}

static struct wp_profile *odd_profile(unsigned *seed) {
    static const char *const stacks[] = {
        "",        "a;a;a", "[truncated];operator new", "std::mutex::lock", "[pid: 1];b;^c",
        "@x.c:-5", "[g: 1]"};
    static const char *const labels[] = {
        "",
        "ended=exit",
        "pid#7,ended#1",
        "wait=futex,lock#3",
        "wait=mutex,waited#9223372036854775807",
        "state=running",
        "pid=1,resident_total#9223372036854775807,resident_kind=heap",
        "pid=2,resident_total#0,resident_peak#-1,before_end#0,resident_last=x"};
    static const int64_t values[] = {0, 0, 1, -1, 1000, INT64_MAX, INT64_MIN};
    struct wp_profile *p =
        profile_of("cpu/seconds,inuse_space,inuse_objects,threads,wall,"
                   "delay/seconds,contentions/count,mutex_count,/,resident_space,peak_space");
    for (int count = rand_r(seed) % 8; count--;)
        add(p, stacks[(size_t)rand_r(seed) % WP_COUNT(stacks)],
            labels[(size_t)rand_r(seed) % WP_COUNT(labels)], "cpu=0");
    for (size_t i = 0; i < p->values.count; i++)
        p->values.items[i] = values[(size_t)rand_r(seed) % WP_COUNT(values)];
    p->duration_nanos = values[(size_t)rand_r(seed) % WP_COUNT(values)];
    p->default_column = p->columns[(size_t)rand_r(seed) % p->column_count].type;
    return p;
}

Test(robust, odd_profiles_have_views) {
    unsigned seed = 1;
    for (int round = 0; round < 300; round++) {
        struct wp_profile *before = odd_profile(&seed), *profile = odd_profile(&seed);
        options.normalize = options.reversed = round % 2;
        snprintf(options.rank, sizeof options.rank, "%s",
                 round % 3   ? ""
                 : round % 2 ? "library"
                             : "process");
        for (int view = 0; view < VIEWS; view++) {
            struct wp_buffer out = {0};
            if (show(view, before, profile, &out) ||
                (out.size && (strstr(out.data, "nan%") || strstr(out.data, "nan\""))))
                cr_assert_fail("round %d, view %d:\n%s", round, view, out.data);
            wp_buffer_free(&out);
        }
        wp_profile_free(before);
        wp_profile_free(profile);
    }
}

Test(robust, a_very_deep_stack_is_cut_and_says_so) {
    shell_ok("seq -s ';' 3000 | sed 's/$/ 500/' >deep; wickprof report deep -o deep.svg");
    assert_contains(shell_ok("head -c 9000 deep.svg").out, "deepest frames are left out");
}
