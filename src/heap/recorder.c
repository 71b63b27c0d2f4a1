#include <errno.h>

#include "heap/heap.h"
#include "hook/patches.h"
#include "host/process.h"
#include "host/recorder.h"

static uint32_t unavailable(uint32_t types, bool are_named, struct wp_error *why) {
    (void)are_named;
    /* Pages have owners even where blocks cannot be seen. */
    types &= ~WICK_RESIDENT_SPACE;
    return types && !wp_heap_is_wrapped() ? wp_recorder_lacks_hook(types, "malloc", why) : 0;
}

/* resident_space runs all the same, but must not send some of the calls to another allocator. */
static bool is_out_of_reach;

/* One that has calls which do not come to us by name, or NULL. */
static const struct link_map *allocator_to_patch(void) {
    const struct link_map *rival = wp_dynamic_rival("malloc");
    /* The linker has wrapped the executable's own calls, but those of libraries go straight in. */
    if (rival)
        return wp_heap_is_wrapped() && rival == wp_modules_first() ? rival : NULL;
    const struct link_map *next = wp_dynamic_next("malloc");
    return next && !wp_dynamic_is_c_library(next) ? next : NULL;
}

static void load(void) {
    const struct link_map *allocator = allocator_to_patch();
    if (allocator)
        wp_patches_plan_allocator(allocator);
    if (allocator && !wp_hooks_are_late)
        wp_patches_install();
    is_out_of_reach = !wp_heap_is_wrapped() && !wp_hook_reaches("malloc");
}

static uint32_t hooks(uint32_t types) {
    if (is_out_of_reach)
        return 0;
    return WP_HOOKS_ALLOCATION | (types & WP_LIVE_TABLE_TYPES ? WP_HOOKS_FREE : 0);
}

static void publish_rate(uint32_t types, const struct wp_options *options) {
    if (types)
        wp_process->store->heap_rate = (uint32_t)options->heap_rate;
}

static int prepare(uint32_t types, const struct wp_options *options, struct wp_error *error) {
    publish_rate(types, options);
    if (types && !wp_heap_prepare((uint32_t)options->heap_rate))
        return wp_fail(error, ENOMEM, "there is no memory for the recorders");
    return 0;
}

static int apply(uint32_t types, const struct wp_options *options, struct wp_error *error) {
    (void)options, (void)error;
    types = is_out_of_reach ? 0 : types;
    wp_heap_set_types(types);
    wp_heap_set_notes(types);
    return 0;
}

static void restart(uint32_t types, const struct wp_options *options) {
    publish_rate(types, options);
    wp_heap_restart();
}

const struct wp_recorder wp_heap_recorder = {
    .serves = WICK_HEAP | WP_BLOCK_FOLLOWERS,
    .options = (const char *const[]){"heap_rate", NULL},
    .load = load,
    .unavailable = unavailable,
    .hooks = hooks,
    .prepare = prepare,
    .apply = apply,
    .forked = wp_heap_forked,
    .restart = restart,
};
