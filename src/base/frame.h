/* A stack frame in 64 bits, as the unwinder gives it and the store keeps it. Signal-safe.
 *
 * Code in a file is named by module and link-time address, so it keeps its meaning after dlclose
 * and is the same wherever the file is loaded. Other code is its bare address. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/compiler.h"

typedef uint64_t wp_frame;

/* Values too small to be addresses. */
enum wp_marker_frame {
    WP_MARK_UNKNOWN,
    WP_MARK_TRUNCATED,
    WP_MARK_OVERFLOW,
    WP_MARK_UNKNOWN_HOLDER,
    WP_MARK_EARLY,
    WP_MARK_NO_CORE,
    WP_MARK_COUNT
};

enum { WP_FRAME_ADDRESS_BITS = 36 };

/* `module` is a multiple of 8 below 1 GiB. */
WP_INLINE wp_frame wp_frame_in_module(uint32_t module, uint64_t address) {
    return UINT64_C(1) << 63 | (uint64_t)(module / 8) << WP_FRAME_ADDRESS_BITS | address;
}

/* 0 for a bare address or a marker. */
WP_INLINE uint32_t wp_frame_module(wp_frame frame) {
    return frame >> 63 ? (uint32_t)(frame << 1 >> (WP_FRAME_ADDRESS_BITS + 1)) * 8 : 0;
}

WP_INLINE uint64_t wp_frame_address(wp_frame frame) {
    return frame >> 63 ? frame & ((UINT64_C(1) << WP_FRAME_ADDRESS_BITS) - 1) : frame;
}

/* gVisor links its vDSO at the very top of the address space. Any base serves as well. */
WP_INLINE uint64_t wp_link_address(uint64_t address) {
    return address >> 32 == UINT32_MAX ? (uint32_t)address : address;
}
