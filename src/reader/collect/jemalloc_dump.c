#include "reader/collect/jemalloc_dump.h"

#include <errno.h>
#include <string.h>

#include "reader/formats/heap.h"
#include "reader/symbol/symbolizer.h"

enum { MAX_DEPTH = 1024 };

static bool is_ours(const struct wp_profile *profile, const struct wp_location *location) {
    const char *file = wp_profile_string(profile, profile->mappings.items[location->mapping].file);
    return strstr(file, "/wickprof/reader.so");
}

static bool is_hook(const struct wp_profile *profile, const struct wp_location *location) {
    const char *file = wp_profile_string(profile, profile->mappings.items[location->mapping].file);
    return strstr(file, "/libwickprof.so");
}

static bool read_stack(const struct wp_profile *profile, size_t sample, uint64_t *addresses,
                       struct wp_jemalloc_stack *stack) {
    *stack = (struct wp_jemalloc_stack){.addresses = addresses};
    for (size_t i = 0; i < profile->samples.items[sample].depth; i++) {
        const struct wp_location *at =
            &profile->locations.items[wp_sample_frames(profile, sample)[i]];
        if (is_ours(profile, at) || (!i && is_hook(profile, at)))
            return false;
        if (!is_hook(profile, at) && stack->depth < MAX_DEPTH)
            addresses[stack->depth++] = at->address;
    }
    for (size_t type = WP_ALLOC_OBJECTS; type <= WP_INUSE_SPACE; type++) {
        int column = wp_profile_find_column(profile, wp_type_info[type].name);
        stack->values[type] = column < 0 ? 0 : wp_sample_values(profile, sample)[column];
    }
    return stack->depth;
}

int wp_jemalloc_dump_walk(const void *bytes, size_t size,
                          void (*visit)(const struct wp_jemalloc_stack *stack, void *context),
                          void *context, struct wp_error *error) {
    /* The allocator's frames are in the executable, where only their names give them away. */
    static struct wp_symbolizer *symbolizer;
    if (!symbolizer && !(symbolizer = wp_symbolizer_new(WP_SYMBOLS_NAMES, NULL)))
        return wp_fail(error, ENOMEM, "there is not enough memory");
    struct wp_profile *profile = NULL;
    int result = wp_jemalloc_heap_parse(bytes, size, &profile, error);
    if (!result && (result = wp_symbolize(symbolizer, profile, 1)))
        wp_fail(error, ENOMEM, "there is not enough memory");
    result = result ?: wp_heap_drop_allocator_frames(&profile, error);
    for (size_t i = 0; !result && i < profile->samples.count; i++) {
        uint64_t addresses[MAX_DEPTH];
        struct wp_jemalloc_stack stack;
        if (read_stack(profile, i, addresses, &stack))
            visit(&stack, context);
    }
    wp_profile_free(profile);
    return result;
}
