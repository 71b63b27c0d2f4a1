/* A stall is told from the luck of sampling. */
#include "reader/analysis/spells.h"

#include <criterion/criterion.h>
#include <string.h>

#include "base/clock.h"
#include "pprof/vocabulary.h"

#define START (1000 * WP_SECOND)
#define LOOK (60 * WP_MILLISECOND)

/* In two seconds, threads sleep in one place from 1 s on. The figures are for each. */
static bool has_spell(int threads, int64_t length, int64_t value, double variance) {
    struct wp_profile *profile = wp_profile_new();
    profile->time_nanos = START;
    profile->duration_nanos = 2 * WP_SECOND;
    wp_profile_add_column(profile, "wall", "nanoseconds");
    uint32_t location = wp_profile_add_named_location(profile, "save", strlen("save"));
    struct wp_label state = {.key = wp_profile_add_string(profile, WP_LABEL_STATE),
                             .text = wp_profile_add_string(profile, WP_SLEEPING_TEXT)};
    int64_t *values = wp_profile_add_sample(profile, &location, 1, &state, 1);
    *values = threads * value;
    wp_profile_add_variance(profile, values, threads * variance);
    for (int i = 0; i < threads; i++)
        wp_moment_add(profile, values,
                      (struct wp_time_range){START + WP_SECOND, START + WP_SECOND + length}, value);
    struct wp_stacks stacks;
    struct wp_spell spell;
    cr_assert(wp_stacks_begin(&stacks, profile, false));
    bool is_found = wp_worst_spell(&stacks, &spell);
    wp_stacks_end(&stacks, NULL, NULL);
    wp_profile_free(profile);
    return is_found;
}

Test(spells, one_sleep_that_lasts_is_a_stall) {
    cr_assert(has_spell(1, 3 * LOOK, 3 * LOOK, (double)LOOK * LOOK));
    cr_assert(has_spell(8, 3 * LOOK, 3 * LOOK, (double)LOOK * LOOK));
}

Test(spells, brief_sleeps_that_two_looks_in_a_row_find_are_none) {
    cr_assert_not(has_spell(1, 2 * LOOK, 2 * LOOK, 2 * (double)LOOK * LOOK));
    cr_assert_not(has_spell(8, 2 * LOOK, 2 * LOOK, 2 * (double)LOOK * LOOK));
}

Test(spells, a_sleep_that_stands_for_other_threads_is_none) {
    cr_assert_not(has_spell(1, 3 * LOOK, 30 * LOOK, 0));
}
