/* The values of the label WP_LABEL_HEAP_AGE. Ordinary code. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/compiler.h"

enum { WP_AGE_NONE, WP_AGE_INHERITED = 7, WP_AGES };

WP_INLINE const char *wp_age_text(unsigned age) {
    static const char *const texts[WP_AGES] = {"",      "0-1s",   "1-10s",   "10s-1m",
                                               "1-10m", "10m-1h", "over-1h", "inherited"};
    return texts[age];
}

WP_INLINE uint8_t wp_age_of(uint64_t seconds) {
    return (uint8_t)(1 + (seconds >= 1) + (seconds >= 10) + (seconds >= 60) + (seconds >= 600) +
                     (seconds >= 3600));
}

/* A user's own label may have the same key. */
WP_INLINE bool wp_is_age_text(const char *text) {
    for (unsigned age = WP_AGE_NONE + 1; age < WP_AGES; age++)
        if (!strcmp(text, wp_age_text(age)))
            return true;
    return false;
}
