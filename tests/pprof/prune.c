/* Pruning keeps totals, heavy stacks, callers, and labels that have few values. */
#include "pprof/prune.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

#include "base/random.h"
#include "support/profiles.h"

static uint32_t named(struct wp_profile *profile, const char *prefix, uint64_t number) {
    char name[32];
    snprintf(name, sizeof name, "%s%u", prefix, (unsigned)number);
    return wp_profile_add_named_location(profile, name, strlen(name));
}

static struct wp_label label(struct wp_profile *profile, const char *key, uint64_t number) {
    char text[16];
    snprintf(text, sizeof text, "%u", (unsigned)number);
    return (struct wp_label){.key = wp_profile_add_string(profile, key),
                             .text = wp_profile_add_string(profile, text)};
}

/* Each sample is below root0 and one of three handlers, and has a route and a user. */
static struct wp_profile *generate(uint64_t random, size_t count, uint64_t leaves) {
    struct wp_profile *profile = wp_profile_new();
    wp_profile_add_column(profile, "cpu", "nanoseconds");
    for (size_t i = 0; i < count; i++) {
        uint32_t frames[] = {named(profile, "leaf", wp_random(&random) % leaves),
                             named(profile, "leaf", wp_random(&random) % leaves),
                             named(profile, "handler", i % 3), named(profile, "root", 0)};
        struct wp_label labels[] = {label(profile, "route", i % 5), label(profile, "user", i)};
        size_t skipped = wp_random(&random) % 3;
        *wp_profile_add_sample(profile, frames + skipped, 4 - skipped, labels, 2) +=
            i ? 1 + (int64_t)(wp_random(&random) % 100) : 5000;
    }
    return profile;
}

Test(prune, totals_hold_within_any_limit) {
    for (uint64_t seed = 0; seed < 60; seed++) {
        struct wp_profile *profile = generate(seed, 300, 1 + seed);
        struct wp_profile *pruned = wp_prune(profile, seed * 6);
        cr_assert_leq(pruned->samples.count, seed * 6 ?: 1);
        cr_assert_eq(sum_all(pruned, "cpu"), sum_all(profile, "cpu"));
        wp_profile_free(pruned);
        wp_profile_free(profile);
    }
}

Test(prune, small_stacks_go_to_their_callers_and_a_key_with_few_values_stays) {
    struct wp_profile *profile = generate(1, 20000, 1000), *pruned = wp_prune(profile, 400);
    cr_assert_eq(SUM(pruned, "cpu", .label = "user=0"), 5000);
    cr_assert_eq(SUM(pruned, "cpu", .label = "route=3"), SUM(profile, "cpu", .label = "route=3"));
    cr_assert_eq(SUM(pruned, "cpu", .function = "handler1"),
                 SUM(profile, "cpu", .function = "handler1"));
    assert_some(pruned, "cpu", .leaf = "[pruned]", .label = "user=[other]");
    wp_profile_free(pruned);
    wp_profile_free(profile);
}

Test(prune, no_stack_is_cut_when_folding_a_label_is_enough) {
    struct wp_profile *profile = generate(2, 20000, 2), *pruned = wp_prune(profile, 800);
    assert_none(pruned, "cpu", .leaf = "[pruned]");
    cr_assert_eq(SUM(pruned, "cpu", .leaf = "leaf1"), SUM(profile, "cpu", .leaf = "leaf1"));
    wp_profile_free(pruned);
    wp_profile_free(profile);
}
