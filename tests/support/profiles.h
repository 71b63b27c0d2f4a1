/* Loads a profile and adds up parts of it. What cannot be done fails the test. */
#pragma once

#include <stdint.h>

#include "base/compiler.h"
#include "pprof/profile.h"

/* Which samples count. Fields that are left out ask nothing. In patterns, only `*` is special. */
struct filter {
    const char *function; /* in any frame, inlined or not */
    const char *without;  /* in no frame */
    const char *leaf, *root;
    const char *module, *leaf_module; /* the file's name, without its folder */
    const char *label, *and_label;    /* "key=value" */
};

/* Reads a pprof file. It lasts until the test ends. */
struct wp_profile *load_profile(const char *format, ...) WP_PRINTF(1);
/* The same for all the files that match a shell pattern, as one profile; NULL when none does. */
struct wp_profile *load_profiles(const char *pattern);

/* SUM(profile, "cpu", .function = "main", .label = "thread=worker-*") */
#define SUM(profile, column, ...) sum_where(profile, column, &(struct filter){__VA_ARGS__})
int64_t sum_where(const struct wp_profile *profile, const char *column,
                  const struct filter *filter);
int64_t sum_all(const struct wp_profile *profile, const char *column);

/* How many values a text label takes among the samples that have something in this column. */
size_t count_label_values(const struct wp_profile *profile, const char *column, const char *key);

/* Text that lasts until the test ends: the columns with commas between; the comments, a line each;
 * and for a failure's message, a column's heaviest samples. */
const char *column_names(const struct wp_profile *profile);
const char *comments_of(const struct wp_profile *profile);
const char *heaviest(const struct wp_profile *profile, const char *column);

/* The number after "KEY=" at the start of a line, as in comments and in test programs' output. */
int64_t figure(const char *text, const char *key);

/* Fail the test, and show the heaviest samples, unless the sum is in a range, is not 0, or is 0. */
#define assert_sum(profile, column, low, high, ...)                                                \
    check_sum(profile, column, low, high, &(struct filter){__VA_ARGS__}, __FILE__, __LINE__)
#define assert_some(profile, column, ...) assert_sum(profile, column, 1, 0x1p63, __VA_ARGS__)
#define assert_none(profile, column, ...) assert_sum(profile, column, 0, 0, __VA_ARGS__)
void check_sum(const struct wp_profile *profile, const char *column, double low, double high,
               const struct filter *filter, const char *file, int line);
