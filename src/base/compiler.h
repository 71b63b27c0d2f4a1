/* Attributes and small macros that every folder uses. */
#pragma once

#include "base/glibc_only.h"

#define WP_LIKELY(x) __builtin_expect(!!(x), 1)
#define WP_UNLIKELY(x) __builtin_expect(!!(x), 0)
#define WP_INLINE static inline __attribute__((always_inline, unused))
#define WP_NOINLINE __attribute__((noinline))
#define WP_EXPORT __attribute__((visibility("default")))
/* On a declaration, it lets other files reach a variable without going through the GOT. */
#define WP_HIDDEN __attribute__((visibility("hidden")))
#define WP_PRINTF(format_index) __attribute__((format(printf, format_index, format_index + 1)))

#define WP_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define WP_MIN(a, b) ((a) < (b) ? (a) : (b))
#define WP_MAX(a, b) ((a) > (b) ? (a) : (b))
