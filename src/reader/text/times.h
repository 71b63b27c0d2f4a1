/* Instants as people read them, in the local time zone. Ordinary code.
 *
 * An instant is in nanoseconds since the epoch. */
#pragma once

#include <stdint.h>

struct wp_time_text {
    char text[96];
};

/* "2026-03-14 09:26:53 CET". */
struct wp_time_text wp_instant_text(int64_t instant);
/* "2026-03-14 09:26:53.589 CET". */
struct wp_time_text wp_precise_instant_text(int64_t instant);
/* "2026-03-14 09:00:00 to 10:00:00 CET", with what changes in between given twice. */
struct wp_time_text wp_span_text(int64_t start, int64_t end);
