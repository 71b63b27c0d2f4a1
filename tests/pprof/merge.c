#include "pprof/merge.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <string.h>

#include "support/profiles.h"
#include "support/shell.h"

static struct wp_merge merge;
static struct wp_error error;

static void free_merge(void) {
    wp_merge_free(&merge);
}

TestSuite(merge, .fini = free_merge);

/* One sample, at offset 0x10 of a binary that is loaded at `start`. */
static struct wp_profile *one_sample(const char *type, const char *unit, int64_t value,
                                     const char *build_id, uint64_t start) {
    struct wp_profile *profile = wp_profile_new();
    wp_profile_add_column(profile, type, unit);
    struct wp_mapping mapping = {.start = start,
                                 .limit = start + 0x1000,
                                 .file = wp_profile_add_string(profile, "/bin/app"),
                                 .build_id = wp_profile_add_string(profile, build_id)};
    uint32_t frame = wp_profile_add_location(profile, wp_profile_add_mapping(profile, &mapping),
                                             start + 0x10, NULL, 0);
    *wp_profile_add_sample(profile, &frame, 1, NULL, 0) = value;
    return profile;
}

static int add(struct wp_profile *profile) {
    int result = wp_merge_add(&merge, profile, &error);
    wp_profile_free(profile);
    return result;
}

Test(merge, one_build_is_one_mapping_wherever_it_was_loaded) {
    cr_assert(!add(one_sample("cpu", "nanoseconds", 1, "aa", 0x5000)));
    cr_assert(!add(one_sample("cpu", "nanoseconds", 2, "aa", 0x2000)));
    cr_assert(!add(one_sample("cpu", "nanoseconds", 4, "bb", 0x5000)));
    cr_assert_eq(merge.sum->samples.count, 2);
    cr_assert_eq(merge.sum->locations.items[1].address, 0x5010);
    cr_assert_eq(*wp_sample_values(merge.sum, 0), 3);
    cr_assert_eq(*wp_sample_values(merge.sum, 1), 4);
}

Test(merge, columns_are_united_and_units_converted) {
    cr_assert(!add(one_sample("cpu", "milliseconds", 2, "aa", 0)));
    cr_assert(!add(one_sample("cpu", "milliseconds", 1, "bb", 0)));
    cr_assert(!add(one_sample("inuse_space", "bytes", 64, "bb", 0)));
    cr_assert(!add(one_sample("cpu", "microseconds", 5, "aa", 0)));
    const int64_t expected[] = {2005000, 0, 1000000, 64};
    cr_assert(!memcmp(merge.sum->values.items, expected, sizeof expected));
    cr_assert_str_eq(wp_profile_string(merge.sum, merge.sum->columns[0].unit), "nanoseconds");
    cr_assert_eq(add(one_sample("cpu", "bytes", 1, "aa", 0)), -EINVAL);
    assert_contains(error.text, "cpu is in bytes");
}

Test(merge, times_and_counts_combine) {
    for (int i = 3; i > 0; i--) {
        struct wp_profile *profile = one_sample("cpu", "nanoseconds", 1, "aa", 0);
        profile->time_nanos = 100 + i % 2;
        profile->duration_nanos = profile->period = i;
        wp_profile_add_comment(profile, "hz=100");
        wp_profile_add_comment(profile, "cpu_samples=%d", i);
        cr_assert(!add(profile));
    }
    cr_assert(merge.sum->time_nanos == 100 && merge.sum->duration_nanos == 6);
    cr_assert_eq(merge.sum->period, 3);
    cr_assert_eq(merge.sum->comments.count, 2);
    cr_assert_eq(figure(comments_of(merge.sum), "cpu_samples"), 6);
    cr_assert_eq(figure(comments_of(merge.sum), "hz"), 100);
}

Test(merge, overflow_is_refused) {
    cr_assert(!add(one_sample("cpu", "nanoseconds", INT64_MAX, "aa", 0)));
    cr_assert_eq(add(one_sample("cpu", "nanoseconds", 1, "bb", 0)), -EOVERFLOW);
}
