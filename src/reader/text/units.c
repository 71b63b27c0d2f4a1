#include "reader/text/units.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

struct wp_unit wp_unit_named(const char *name) {
    static const struct {
        const char *name;
        struct wp_unit unit;
    } known[] = {
        {"nanoseconds", {WP_UNIT_TIME, 1}},    {"ns", {WP_UNIT_TIME, 1}},
        {"microseconds", {WP_UNIT_TIME, 1e3}}, {"us", {WP_UNIT_TIME, 1e3}},
        {"milliseconds", {WP_UNIT_TIME, 1e6}}, {"ms", {WP_UNIT_TIME, 1e6}},
        {"seconds", {WP_UNIT_TIME, 1e9}},      {"s", {WP_UNIT_TIME, 1e9}},
        {"bytes", {WP_UNIT_BYTES, 1}},         {"kilobytes", {WP_UNIT_BYTES, 0x1p10}},
        {"millionths", {WP_UNIT_COUNT, 1e-6}}, {"megabytes", {WP_UNIT_BYTES, 0x1p20}},
    };
    for (size_t i = 0; i < WP_COUNT(known); i++)
        if (!strcmp(name, known[i].name))
            return known[i].unit;
    return WP_COUNTS;
}

static struct wp_figure joined(const char *first, const char *second) {
    struct wp_figure figure;
    snprintf(figure.text, sizeof figure.text, "%.19s%.19s", first, second);
    return figure;
}

/* "%.0f" prints no decimal point, so the locale has no say. */
struct wp_figure wp_decimal(double value, int places) {
    struct wp_figure figure;
    double power = pow(10, places), scaled = round(fabs(value) * power);
    const char *sign = value < 0 && scaled > 0 ? "-" : "";
    snprintf(figure.text, sizeof figure.text, places ? "%s%.0f.%0*d" : "%s%.0f", sign,
             floor(scaled / power), places, (int)fmod(scaled, power));
    return figure;
}

struct wp_figure wp_amount(double value, struct wp_unit unit) {
    static const struct step {
        const char *suffix;
        double size, limit; /* the next step takes over at `limit` of this one */
    } steps[][7] = {
        [WP_UNIT_COUNT] = {{"", 1, 9999.5},
                           {" k", 1e3, 999.5},
                           {" M", 1e6, 999.5},
                           {" G", 1e9, 999.5},
                           {" T", 1e12, INFINITY}},
        [WP_UNIT_TIME] = {{" ns", 1, 999.5},
                          {" us", 1e3, 999.5},
                          {" ms", 1e6, 999.5},
                          {" s", 1e9, 999.5},
                          {" min", 60e9, 599.5},
                          {" h", 3600e9, INFINITY}},
        [WP_UNIT_BYTES] = {{" B", 1, 1023.5},
                           {" KiB", 0x1p10, 1023.5},
                           {" MiB", 0x1p20, 1023.5},
                           {" GiB", 0x1p30, 1023.5},
                           {" TiB", 0x1p40, 1023.5},
                           {" PiB", 0x1p50, INFINITY}},
    };
    if (value == 0)
        return joined("0", "");
    const struct step *step = steps[unit.kind];
    while (fabs(value * unit.scale / step->size) >= step->limit && isfinite(step->limit))
        step++;
    value *= unit.scale / step->size;
    bool has_fractions = step->size > 1 || unit.scale < 1;
    if (unit.scale < 1 && fabs(value) < 0.0995)
        return wp_decimal(value, fabs(value) < 0.00095 ? 6 : 4);
    int places = !has_fractions || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    return joined(wp_decimal(value, places).text, step->suffix);
}

struct wp_figure wp_change(double value, struct wp_unit unit) {
    return joined(value > 0 ? "+" : "", wp_amount(value, unit).text);
}

struct wp_figure wp_percent(double part, double whole) {
    if (whole == 0)
        return joined("-", "");
    double percent = 100 * part / fabs(whole);
    return joined(wp_decimal(percent, fabs(percent) < 99.95).text, "%");
}

void wp_put_integer(struct wp_buffer *out, int64_t value) {
    char digits[24], *end = digits + sizeof digits, *at = end;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do
        *--at = (char)('0' + rest % 10);
    while (rest /= 10);
    if (value < 0)
        *--at = '-';
    wp_buffer_append(out, at, (size_t)(end - at));
}
