#include <errno.h>
#include <stdlib.h>

#include "pprof/copy.h"
#include "reader/formats/heap.h"
#include "reader/formats/scan.h"

static bool is_allocator_name(const char *text) {
    static const char *const prefixes[] = {"_rjem_", "je_", "tc_"};
    /* With the functions that malloc jumps to, which take its place in the stack. */
    static const char *const names[] = {
        "malloc",           "calloc",          "realloc",
        "memalign",         "posix_memalign",  "valloc",
        "aligned_alloc",    "mallocx",         "rallocx",
        "do_rallocx",       "malloc_default",  "imalloc",
        "imalloc_body",     "prof_backtrace",  "prof_backtrace_impl",
        "prof_tctx_create", "prof_alloc_prep", "operator new",
        "operator new[]",   "newImpl",         "fallback_impl"};
    struct wp_scan name = wp_scan_of(text);
    wp_scan_take(&name, "void* ");
    for (size_t i = 0; i < WP_COUNT(prefixes); i++)
        wp_scan_take(&name, prefixes[i]);
    name.end = name.at + strcspn(name.at, "(<.");
    for (size_t i = 0; i < WP_COUNT(names); i++)
        if (wp_scan_is(name, names[i]))
            return true;
    return wp_scan_starts(wp_scan_of(text), "tcmalloc::");
}

static bool is_allocator(const struct wp_profile *profile, uint32_t id) {
    const struct wp_location *location = &profile->locations.items[id];
    struct wp_scan file = wp_scan_of(
        basename(wp_profile_string(profile, profile->mappings.items[location->mapping].file)));
    if (wp_scan_starts(file, "libjemalloc") || wp_scan_starts(file, "libtcmalloc"))
        return true;
    if (!location->line_count)
        return false;
    uint32_t outermost = wp_location_lines(profile, id)[location->line_count - 1].function;
    return is_allocator_name(wp_profile_string(profile, profile->functions.items[outermost].name));
}

static void copy_callers(struct wp_copy *copy, const bool *in_allocator, size_t sample) {
    const struct wp_profile *from = copy->from;
    const uint32_t *frames = wp_sample_frames(from, sample);
    size_t cut = from->samples.items[sample].depth;
    while (cut && !in_allocator[frames[cut - 1]])
        cut--;
    wp_copy_load(copy, sample);
    /* A stack with no caller at all is the allocator's own memory, and stays. */
    if (cut && cut < copy->frames.count) {
        copy->frames.count -= cut;
        memmove(copy->frames.items, copy->frames.items + cut, copy->frames.count * sizeof *frames);
    }
    wp_copy_values(copy, sample, wp_copy_store(copy));
}

int wp_heap_drop_allocator_frames(struct wp_profile **profile, struct wp_error *error) {
    const struct wp_profile *from = *profile;
    struct wp_profile *to = wp_profile_new();
    bool *in_allocator = calloc(from->locations.count, sizeof *in_allocator);
    struct wp_copy copy = {0};
    bool done = to && in_allocator && wp_copy_begin(&copy, from, to);
    if (done) {
        wp_copy_header(&copy);
        for (size_t i = 0; i < from->column_count; i++)
            wp_column_add_like(to, from, i);
        for (uint32_t id = 1; id < from->locations.count; id++)
            in_allocator[id] = is_allocator(from, id);
        for (size_t i = 0; i < from->samples.count; i++)
            copy_callers(&copy, in_allocator, i);
        done = !to->failed;
    }
    wp_copy_end(&copy);
    free(in_allocator);
    wp_profile_free(done ? *profile : to);
    if (!done)
        return wp_fail(error, ENOMEM, "out of memory");
    *profile = to;
    return 0;
}
