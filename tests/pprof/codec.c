#include "pprof/codec.h"

#include <criterion/criterion.h>
#include <string.h>

#include "pprof/gzip.h"
#include "support/shell.h"

/* A file spelled out field by field, with its tables out of order and its ids far apart. */
#define TYPE "\x0a\x04\x08\x01\x10\x02"
#define SAMPLE "\x12\x04\x08\x63\x10\x07" /* location 99, value 7, neither packed */
#define LOCATION "\x22\x08\x08\x63\x22\x04\x08\x28\x10\x0c" /* 99: function 40, line 12 */
#define FUNCTION "\x2a\x04\x08\x28\x10\x03"                 /* 40: string 3 */
#define STRINGS "\x32\x00\x32\x01t\x32\x01u\x32\x04main"
#define TIME "\x48\x05"
#define UNKNOWN_FIELD "\xa2\x06\x01z"
#define WHOLE SAMPLE STRINGS LOCATION UNKNOWN_FIELD TIME FUNCTION TYPE SAMPLE

static const char *refusal(const void *bytes, size_t size) {
    static struct wp_error error;
    struct wp_profile *profile;
    cr_assert_lt(wp_profile_decode(bytes, size, &profile, &error), 0);
    return error.text;
}

#define assert_refused(literal, cause) assert_contains(refusal(literal, sizeof literal - 1), cause)

static const char *leaf_name(const struct wp_profile *profile, size_t sample) {
    const struct wp_line *line = wp_location_lines(profile, *wp_sample_frames(profile, sample));
    return wp_profile_string(profile, profile->functions.items[line->function].name);
}

Test(codec, reads_any_order_and_any_ids) {
    struct wp_profile *profile;
    cr_assert(!wp_profile_decode(WHOLE, sizeof WHOLE - 1, &profile, NULL));
    cr_assert_eq(profile->samples.count, 1);
    cr_assert_eq(wp_sample_values(profile, 0)[wp_profile_find_column(profile, "t")], 14);
    cr_assert_str_eq(leaf_name(profile, 0), "main");
    cr_assert_eq(profile->lines.items[0].line, 12);
    cr_assert_eq(profile->time_nanos, 5);
    wp_profile_free(profile);
}

Test(codec, names_what_is_wrong_and_where) {
    assert_refused(TYPE SAMPLE STRINGS, "byte 6 of the pprof data: location 99 is used but never");
    assert_refused(TYPE LOCATION STRINGS, "function 40 is used but never");
    assert_refused(TYPE FUNCTION FUNCTION STRINGS, "two of function 40");
    assert_refused(TYPE "\x2a\x00" STRINGS, "function has no id");
    assert_refused(TYPE "\x32\x00", "string 1 is used");
    assert_refused(TYPE "\x32\x01x", "first string");
    assert_refused(TYPE WHOLE, "1 values for 2 sample types");
    assert_refused(WHOLE WHOLE, "several profiles");
    assert_refused(STRINGS, "no sample type");
    assert_refused(TYPE "\x12\x7f", "byte 6 of the pprof data: it is truncated");
    assert_refused(TYPE STRINGS "\x12\x01\x08", "malformed Sample");
    assert_refused(WHOLE "\x12\x0a\x10\xff\xff\xff\xff\xff\xff\xff\xff\x7f", "63 bits");
}

Test(codec, gzip_may_have_several_members_but_must_be_whole) {
    struct wp_buffer file = {0};
    cr_assert(!wp_gzip(WHOLE, 10, &file) && !wp_gzip(&WHOLE[10], sizeof WHOLE - 11, &file));
    struct wp_profile *profile;
    cr_assert(!wp_profile_decode(file.data, file.size, &profile, NULL));
    cr_assert_str_eq(leaf_name(profile, 0), "main");
    wp_profile_free(profile);
    assert_contains(refusal(file.data, file.size - 1), "gzip data is truncated");
    assert_contains(refusal(file.data, file.size + 1), "other data follows");
    file.data[file.size - 6] ^= 1;
    assert_contains(refusal(file.data, file.size), "gzip data is damaged");
    wp_buffer_free(&file);
}

static struct wp_profile *round_trip(struct wp_profile *profile) {
    struct wp_buffer file = {0};
    cr_assert(!wp_profile_encode(profile, true, &file, NULL));
    wp_profile_free(profile);
    cr_assert(!wp_profile_decode(file.data, file.size, &profile, NULL));
    wp_buffer_free(&file);
    return profile;
}

Test(codec, every_field_survives) {
    struct wp_profile *profile = wp_profile_new();
    wp_profile_add_column(profile, "cpu", "nanoseconds");
    uint32_t a = wp_profile_add_string(profile, "a"), b = wp_profile_add_string(profile, "b");
    struct wp_mapping mapping = {UINT64_MAX - 9, UINT64_MAX, 3, a, b, true, false, true, false};
    struct wp_function function = {a, b, 1, 8};
    struct wp_line lines[] = {{wp_profile_add_function(profile, &function), 9, 2}, {1, 10, 0}};
    uint32_t frame = wp_profile_add_location(profile, wp_profile_add_mapping(profile, &mapping),
                                             UINT64_MAX - 1, lines, 2);
    struct wp_label labels[] = {{a, b, 0, 0}, {b, 0, a, INT64_MIN}};
    *wp_profile_add_sample(profile, &frame, 1, labels, 2) = -INT64_MAX;
    profile->period_type = (struct wp_value_type){b, a};
    profile->period = 4;
    profile->duration_nanos = 6;
    profile->default_column = 1;
    profile->drop_frames = profile->doc_url = a;
    profile->keep_frames = b;
    wp_profile_add_comment(profile, "b");

    profile = round_trip(profile);
    const struct wp_mapping *mapping_read = &profile->mappings.items[1];
    cr_assert(!memcmp(mapping_read, &mapping, offsetof(struct wp_mapping, has_inline_frames) + 1));
    cr_assert(!memcmp(&profile->functions.items[1], &function, sizeof function));
    cr_assert(!memcmp(wp_location_lines(profile, 1), lines, sizeof lines));
    cr_assert_eq(profile->locations.items[1].address, UINT64_MAX - 1);
    cr_assert_eq(*wp_sample_values(profile, 0), -INT64_MAX);
    cr_assert_eq(wp_sample_label(profile, 0, a)->text, b);
    cr_assert_eq(wp_sample_label(profile, 0, b)->number, INT64_MIN);
    cr_assert_eq(wp_sample_label(profile, 0, b)->unit, a);
    cr_assert(profile->period_type.type == b && profile->period == 4 &&
              profile->duration_nanos == 6);
    cr_assert(profile->default_column == 1 && profile->comments.items[0] == b);
    cr_assert(profile->drop_frames == a && profile->keep_frames == b && profile->doc_url == a);
    wp_profile_free(profile);
}

#define BAD "\xef\xbf\xbd"

Test(codec, writes_only_utf8) {
    static const char *const cases[][2] = {
        {"gr\xc3\xbcn \xf0\x9f\x94\xa5", "gr\xc3\xbcn \xf0\x9f\x94\xa5"},
        {"gr\xfcn", "gr" BAD "n"},
        {"cut \xe2\x82", "cut " BAD BAD},
        {"overlong \xc0\xaf", "overlong " BAD BAD},
        {"surrogate \xed\xa0\x80", "surrogate " BAD BAD BAD},
        {"too high \xf4\x90\x80\x80", "too high " BAD BAD BAD BAD},
    };
    for (size_t i = 0; i < WP_COUNT(cases); i++) {
        struct wp_profile *profile = wp_profile_new();
        wp_profile_add_column(profile, cases[i][0], "count");
        profile = round_trip(profile);
        cr_assert_eq(wp_profile_find_column(profile, cases[i][1]), 0, "case %zu", i);
        wp_profile_free(profile);
    }
}
