#include "unwind/unwind.h"

#include "unwind/rules.h"
#include "unwind/walkers.h"

static _Atomic enum wp_unwind_method chosen_method;
static _Atomic size_t chosen_depth;

bool wp_unwind_reset(wp_module_namer *namer) {
    return wp_rules_reset(namer);
}

int wp_unwind_configure(enum wp_unwind_method method, size_t max_depth, struct wp_error *error) {
    int result = method == WP_UNWIND_LIBUNWIND ? wp_libunwind_load(error) : 0;
    if (!result) {
        chosen_method = method;
        chosen_depth = WP_MIN(max_depth, (size_t)WP_MAX_DEPTH);
    }
    return result;
}

enum outcome { WHOLE, TOO_DEEP, NEEDS_MORE };

/* The part of this thread's stack that needs no probe, in registers for the length of the walk. */
struct window {
    uintptr_t low, span;
};

WP_INLINE bool read_stack(struct wp_walk *walk, struct window window, uintptr_t address,
                          uintptr_t *word) {
    const void *at = (const void *)address;
    if (WP_UNLIKELY(address - window.low >= window.span) &&
        !(at = wp_memory_probe(&walk->memory, address, sizeof *word)))
        return false;
    __builtin_memcpy(word, at, sizeof *word);
    return true;
}

/* Each frame's rule is found from the return address that the last one led to, so the speed is that
 * of this chain: two loads and a few additions. Everything else is a branch that is predicted. */
static enum outcome walk_by_cached_rules(struct wp_walk *walk) {
    const struct wp_regs *start = &walk->start;
    uintptr_t address = start->pc, sp = start->value[WP_REG_SP], fp = start->value[WP_REG_FP];
    uintptr_t link = 0;
    if (WP_REG_LINK >= 0 && (start->known & WP_REG_BIT(WP_MAX(WP_REG_LINK, 0))))
        link = start->value[WP_MAX(WP_REG_LINK, 0)];
    uintptr_t size = walk->memory.high - walk->memory.low;
    const struct window window = {walk->memory.low, size - WP_MIN(size, sizeof fp - 1)};
    const struct wp_cached_site *cache = wp_site_cache;
    const uint64_t epoch = walk->epoch;
    wp_frame *frame = walk->frames, *end = frame + walk->max_depth;
    enum outcome outcome = WHOLE;
    for (;;) {
        struct wp_unwind_site site;
        if (WP_UNLIKELY(!wp_site_cached(cache, epoch, address, &site)))
            site = wp_site_decode(walk, address, true);
        if (WP_LIKELY(!site.rule.ours)) {
            if (WP_UNLIKELY(frame == end)) {
                outcome = TOO_DEEP;
                break;
            }
            *frame++ = site.frame;
        }
        if (WP_LIKELY(site.rule.kind == WP_RULE_FROM_SP)) {
            sp += site.rule.cfa_offset;
        } else if (site.rule.kind == WP_RULE_FROM_FP && fp + site.rule.cfa_offset > sp) {
            sp = fp + site.rule.cfa_offset;
        } else {
            outcome = site.rule.kind == WP_RULE_LAST ? WHOLE : NEEDS_MORE;
            break;
        }
        uintptr_t saved_return = link;
        if (WP_REG_LINK < 0 || WP_LIKELY(site.rule.return_offset)) {
            if (!read_stack(walk, window, sp + (uintptr_t)site.rule.return_offset, &saved_return))
                return NEEDS_MORE;
        } else if (!link) {
            return NEEDS_MORE;
        }
        if (site.rule.fp_offset &&
            !read_stack(walk, window, sp + (uintptr_t)site.rule.fp_offset, &fp))
            return NEEDS_MORE;
        if (WP_UNLIKELY(!saved_return))
            break;
        address = wp_code_address(saved_return) - 1;
        link = 0;
    }
    walk->depth = (size_t)(frame - walk->frames);
    return outcome;
}

static bool walk_by_rules(struct wp_walk *walk) {
    enum outcome outcome = walk->foreign ? NEEDS_MORE : walk_by_cached_rules(walk);
    if (outcome != NEEDS_MORE)
        return outcome == WHOLE;
    walk->depth = 0;
    return wp_walk_thoroughly(walk, false);
}

void wp_unwind(struct wp_walk *walk) {
    enum wp_unwind_method method = atomic_load_explicit(&chosen_method, memory_order_relaxed);
    walk->max_depth = atomic_load_explicit(&chosen_depth, memory_order_relaxed);
    walk->epoch = wp_modules_epoch + walk->numbering * WP_HASH_MULTIPLIER * WP_EPOCH_STEP;
    walk->depth = 0;
    if (method == WP_UNWIND_FP)
        walk->truncated = !wp_walk_thoroughly(walk, true);
    else if (method == WP_UNWIND_LIBUNWIND && !walk->foreign)
        walk->truncated = !wp_walk_with_libunwind(walk);
    else
        walk->truncated = !walk_by_rules(walk);
    if (walk->truncated)
        walk->frames[walk->depth++] = WP_MARK_TRUNCATED;
    else if (!walk->depth)
        walk->frames[walk->depth++] = WP_MARK_UNKNOWN;
}

wp_frame wp_unwind_data_frame(struct wp_walk *walk, uintptr_t address) {
    /* After an unlock, the lock's module may be on its way out. */
    if (!wp_modules_pin())
        return address;
    wp_frame frame =
        wp_module_find(address, &walk->module) ? wp_site_frame(walk, address) : address;
    wp_modules_unpin();
    return frame;
}
