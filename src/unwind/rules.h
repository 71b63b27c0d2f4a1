/* What is known about each code address, behind a cache that takes no lock. Signal-safe. */
#pragma once

#include "base/hash.h"
#include "unwind/unwind.h"

enum wp_rule_kind {
    WP_RULE_FROM_SP, /* the CFA is sp + cfa_offset */
    WP_RULE_FROM_FP,
    WP_RULE_LAST,  /* the outermost frame */
    WP_RULE_OTHER, /* no entry, or one that needs more than these fields */
};

/* How to leave a frame, in the form that nearly all compiled code needs. */
union wp_rule {
    struct {
        uint32_t kind : 2, ours : 1, cfa_offset : 29;
        int16_t return_offset; /* from the CFA; 0 when it is still in the link register */
        int16_t fp_offset;     /* from the CFA; 0 when unchanged */
    };
    uint64_t bits;
};

struct wp_unwind_site {
    union wp_rule rule;
    wp_frame frame;
};

/* A reader sees whole words, maybe of different writers. Then `check` does not match. */
struct wp_cached_site {
    _Atomic uint64_t check, rule, frame;
};

enum { WP_SITE_CACHE_BITS = 13 };

extern WP_HIDDEN struct wp_cached_site *wp_site_cache;

bool wp_rules_reset(wp_module_namer *namer);

/* Decodes and caches. `trusted` says that the address is on the caller's own stack, so that its
 * module cannot go away. */
struct wp_unwind_site wp_site_decode(struct wp_walk *walk, uintptr_t address, bool trusted);

/* The frame for an address in walk->module. */
wp_frame wp_site_frame(struct wp_walk *walk, uintptr_t address);

/* The low bits of return addresses are as good as a hash, and quicker. */
WP_INLINE size_t wp_site_slot(uintptr_t address) {
    enum { ALIGNMENT_BITS = WP_REG_LINK < 0 ? 0 : 1 };
    return address >> ALIGNMENT_BITS & ((1 << WP_SITE_CACHE_BITS) - 1);
}

WP_INLINE uint64_t wp_site_check(uint64_t epoch, uintptr_t address, struct wp_unwind_site site) {
    return (site.rule.bits + epoch) * WP_HASH_MULTIPLIER ^ site.frame * 9 ^ address;
}

WP_INLINE bool wp_site_cached(const struct wp_cached_site *cache, uint64_t epoch, uintptr_t address,
                              struct wp_unwind_site *site) {
    const struct wp_cached_site *slot = &cache[wp_site_slot(address)];
    site->rule.bits = atomic_load_explicit(&slot->rule, memory_order_relaxed);
    site->frame = atomic_load_explicit(&slot->frame, memory_order_relaxed);
    return atomic_load_explicit(&slot->check, memory_order_relaxed) ==
           wp_site_check(epoch, address, *site);
}

struct wp_unwind_site wp_site_at(struct wp_walk *walk, uintptr_t address, bool trusted);

/* Adds a frame unless it is ours. False when the stack is as deep as allowed. */
WP_INLINE bool wp_walk_add(struct wp_walk *walk, struct wp_unwind_site site) {
    if (site.rule.ours)
        return true;
    if (walk->depth == walk->max_depth)
        return false;
    walk->frames[walk->depth++] = site.frame;
    return true;
}
