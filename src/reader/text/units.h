/* Numbers as people read them, in any locale. Ordinary code. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

enum wp_unit_kind { WP_UNIT_COUNT, WP_UNIT_TIME, WP_UNIT_BYTES };

struct wp_unit {
    enum wp_unit_kind kind;
    double scale; /* to nanoseconds or bytes */
};

#define WP_COUNTS ((struct wp_unit){WP_UNIT_COUNT, 1})
#define WP_BYTES ((struct wp_unit){WP_UNIT_BYTES, 1})
#define WP_NANOSECONDS ((struct wp_unit){WP_UNIT_TIME, 1})

/* A pprof unit; any that is not a time or a size is a count. */
struct wp_unit wp_unit_named(const char *name);

/* Returned by value, so that `wp_amount(...).text` can be an argument. */
struct wp_figure {
    char text[40];
};

/* Three digits and a unit: "1.25 s", "340 MiB", "12.5 k". */
struct wp_figure wp_amount(double value, struct wp_unit unit);
/* The same with a sign. */
struct wp_figure wp_change(double value, struct wp_unit unit);
/* "12.5%", or "-" when the whole is 0. */
struct wp_figure wp_percent(double part, double whole);
/* The value with `places` (0 to 6) digits after a full stop. */
struct wp_figure wp_decimal(double value, int places);

/* Quicker than printf, for long arrays. */
void wp_put_integer(struct wp_buffer *out, int64_t value);

/* Adds to a sum, which stops at the ends of its range: a file may hold any values. */
WP_INLINE void wp_add(int64_t *sum, int64_t value) {
    if (WP_UNLIKELY(__builtin_add_overflow(*sum, value, sum)))
        *sum = value < 0 ? INT64_MIN : INT64_MAX;
}

/* For qsort: the larger magnitude first. */
WP_INLINE int wp_larger_first(double a, double b) {
    return (__builtin_fabs(a) < __builtin_fabs(b)) - (__builtin_fabs(a) > __builtin_fabs(b));
}
