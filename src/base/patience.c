#include "base/patience.h"

#include "base/clock.h"

_Atomic uint64_t wp_patience = UINT64_MAX;

void wp_lose_patience(void) {
    uint64_t half = wp_patience / 2;
    wp_patience = WP_MIN(half, WP_SECOND / 2);
}
