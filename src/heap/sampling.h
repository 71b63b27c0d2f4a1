/* What the allocation hooks share. Hook-safe; errno is kept. */
#pragma once

#include "heap/filter.h"
#include "hook/hook.h"
#include "host/tls.h"
#include "store/live.h"

/* Counts an allocation down. When it returns true, call wp_heap_draw before anything else. */
WP_INLINE bool wp_heap_due(size_t size) {
    bool due;
#ifdef __x86_64__
    __asm__("sub %2, %0" : "+m"(wp_tls.heap_countdown), "=@ccbe"(due) : "r"(size));
#else
    due = wp_tls.heap_countdown <= size;
    wp_tls.heap_countdown -= size;
#endif
    return WP_UNLIKELY(due);
}

/* Starts the next countdown, and says whether this allocation is a sample. It comes before the real
 * call, which may throw. */
bool wp_heap_draw(size_t size);

/* Records a sampled allocation, unless it failed, and returns the block. */
void *wp_heap_record(void *block, size_t size);

/* Drops a block that is about to be freed from the live table, if it is there. */
bool wp_heap_forget(void *block, struct wp_live_sample *sample);

/* The same for a free, which may show that the block was temporary. */
bool wp_heap_freeing(void *block);

/* A reallocation is a free and an allocation, unless it fails. */
struct wp_resize {
    struct wp_live_sample old;
    bool was_live, was_latest, sampled;
};

/* `due` is what wp_heap_due said. `freed` says that the old block is gone, though `now` may be
 * NULL. */
void wp_resize_begin(struct wp_resize *resize, void *block, size_t size, bool due);
void wp_resize_end(const struct wp_resize *resize, void *block, void *now, size_t size, bool freed);

#ifndef WP_FORWARD_ALLOCATION
#define WP_FORWARD_ALLOCATION(function, arguments) WP_REAL(function) arguments
#endif

/* Each WP_*_HOOK below defines a hook whose fast path is a test and a jump to the real
 * function: no frame, no saved register, nothing shared written. */

#define WP_ALLOCATION_BODY(function, parameters, arguments, bytes)                                 \
    {                                                                                              \
        if (wp_heap_due(bytes))                                                                    \
            return function##_due arguments;                                                       \
        return WP_FORWARD_ALLOCATION(function, arguments);                                         \
    }                                                                                              \
    static WP_NOINLINE void *function##_due parameters {                                           \
        bool sampled = wp_heap_draw(bytes);                                                        \
        void *fresh = WP_FORWARD_ALLOCATION(function, arguments);                                  \
        return sampled ? wp_heap_record(fresh, bytes) : fresh;                                     \
    }

#define WP_FREE_BODY(function, parameters, arguments)                                              \
    {                                                                                              \
        if (WP_UNLIKELY(wp_filter_may_hold(block)))                                                \
            return function##_maybe_live arguments;                                                \
        return WP_REAL(function) arguments;                                                        \
    }                                                                                              \
    static WP_NOINLINE void function##_maybe_live parameters {                                     \
        wp_heap_freeing(block);                                                                    \
        return WP_REAL(function) arguments;                                                        \
    }

#define WP_ALLOCATION_HOOK(function, parameters, arguments, bytes)                                 \
    static void *function##_due parameters;                                                        \
    WP_HOOK(WP_HOOKS_ALLOCATION, void *, function, parameters, arguments)                          \
    WP_ALLOCATION_BODY(function, parameters, arguments, bytes)

#define WP_PATCHED_ALLOCATION_HOOK(symbol, function, parameters, arguments, bytes)                 \
    static void *function##_due parameters;                                                        \
    WP_HOOK_PATCHED(symbol, WP_HOOKS_ALLOCATION, void *, function, parameters, arguments)          \
    WP_ALLOCATION_BODY(function, parameters, arguments, bytes)

#define WP_PATCHED_FREE_HOOK(symbol, function, parameters, arguments)                              \
    static void function##_maybe_live parameters;                                                  \
    WP_HOOK_PATCHED(symbol, WP_HOOKS_FREE, void, function, parameters, arguments)                  \
    WP_FREE_BODY(function, parameters, arguments)
