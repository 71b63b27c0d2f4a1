/* Fails each allocation in turn. The linker sends our own calls to these wrappers. */
#include <errno.h>
#include <string.h>

#include "pprof/codec.h"
#include "pprof/merge.h"
#include "reader/formats/folded.h"
#include "reader/formats/heap.h"
#include "reader/formats/input.h"
#include "reader/formats/reading.h"

void *__real_malloc(size_t size), *__wrap_malloc(size_t size);
void *__real_calloc(size_t count, size_t size), *__wrap_calloc(size_t count, size_t size);
void *__real_realloc(void *block, size_t size), *__wrap_realloc(void *block, size_t size);

static long countdown;

static bool granted(void) {
    return --countdown != 0;
}

void *__wrap_malloc(size_t size) {
    return granted() ? __real_malloc(size) : NULL;
}

void *__wrap_calloc(size_t count, size_t size) {
    return granted() ? __real_calloc(count, size) : NULL;
}

void *__wrap_realloc(void *block, size_t size) {
    return granted() ? __real_realloc(block, size) : NULL;
}

TestSuite(memory, .fini = forget_all);

static int pass_through_everything(const char *text, struct wp_buffer *out) {
    struct wp_profile *first = NULL, *second = NULL;
    struct wp_buffer encoded = {0};
    struct wp_merge merge = {0};
    int result = wp_input_parse(text, strlen(text), NULL, &first, NULL);
    result = result ? result : wp_profile_encode(first, true, &encoded, NULL);
    result = result ? result : wp_input_parse(encoded.data, encoded.size, NULL, &second, NULL);
    result = result ? result : wp_heap_drop_allocator_frames(&second, NULL);
    result = result ? result : wp_merge_add(&merge, first, NULL);
    result = result ? result : wp_merge_add(&merge, second, NULL);
    result = result ? result : wp_folded_write(merge.sum, 0, out, NULL);
    wp_merge_free(&merge);
    wp_buffer_free(&encoded);
    wp_profile_free(first);
    wp_profile_free(second);
    return result;
}

Test(memory, a_failed_allocation_is_reported_or_harmless) {
    for (const char *const *name = sample_names; *name; name++) {
        struct wp_buffer expected = {0};
        countdown = 0;
        const char *text = sample(*name);
        cr_assert(!pass_through_everything(text, &expected));
        long allocations = -countdown;
        cr_assert_gt(allocations, 50);
        for (long failing = 1; failing <= allocations; failing++) {
            struct wp_buffer out = {0};
            countdown = failing;
            int result = pass_through_everything(text, &out);
            cr_assert(result ? result == -ENOMEM : !strcmp(out.data, expected.data),
                      "%s gave %d when allocation %ld failed", *name, result, failing);
            wp_buffer_free(&out);
        }
        wp_buffer_free(&expected);
    }
}
