#include "reader/text/times.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

struct parts {
    char date[16], clock[16], zone[16];
};

static struct parts parts_of(int64_t instant) {
    struct parts parts = {0};
    struct tm local;
    if (localtime_r(&(time_t){(time_t)(instant / 1000000000)}, &local)) {
        strftime(parts.date, sizeof parts.date, "%Y-%m-%d", &local);
        strftime(parts.clock, sizeof parts.clock, "%H:%M:%S", &local);
        strftime(parts.zone, sizeof parts.zone, "%Z", &local);
    }
    return parts;
}

struct wp_time_text wp_instant_text(int64_t instant) {
    return wp_span_text(instant, instant);
}

struct wp_time_text wp_precise_instant_text(int64_t instant) {
    struct parts parts = parts_of(instant);
    struct wp_time_text time;
    snprintf(time.text, sizeof time.text, "%s %s.%03u %s", parts.date, parts.clock,
             (unsigned)((uint64_t)instant / 1000000 % 1000), parts.zone);
    return time;
}

struct wp_time_text wp_span_text(int64_t start, int64_t end) {
    struct parts first = parts_of(start), last = parts_of(end);
    struct wp_time_text span;
    bool same_date = !strcmp(first.date, last.date), same_zone = !strcmp(first.zone, last.zone);
    if (same_date && same_zone && !strcmp(first.clock, last.clock))
        snprintf(span.text, sizeof span.text, "%s %s %s", first.date, first.clock, first.zone);
    else
        snprintf(span.text, sizeof span.text, "%s %.8s%s%s to %s%s%.8s %s", first.date, first.clock,
                 same_zone ? "" : " ", same_zone ? "" : first.zone, same_date ? "" : last.date,
                 same_date ? "" : " ", last.clock, last.zone);
    return span;
}
