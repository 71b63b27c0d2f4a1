#include "reader/formats/fuzz_target.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "pprof/codec.h"
#include "pprof/merge.h"
#include "reader/formats/folded.h"
#include "reader/formats/heap.h"
#include "reader/formats/input.h"
#include "reader/formats/readers.h"

size_t fuzz_accepted;

static void require(bool holds, const char *what) {
    if (holds)
        return;
    fprintf(stderr, "not true: %s\n", what);
    abort();
}

static int64_t total(const struct wp_profile *profile) {
    int64_t sum = 0;
    for (size_t i = 0; i < profile->samples.count; i++)
        sum += wp_sample_values(profile, i)[0];
    return sum;
}

static void check(const struct wp_profile *profile) {
    struct wp_buffer bytes = {0};
    struct wp_profile *copy;
    require(!wp_profile_encode(profile, false, &bytes, NULL), "it encodes");
    require(!wp_profile_decode(bytes.data, bytes.size, &copy, NULL), "it decodes again");
    require(!wp_heap_drop_allocator_frames(&copy, NULL), "its stacks can be cut");
    require(total(copy) == total(profile), "the copy has the same total");
    int result = wp_folded_write(profile, 0, &bytes, NULL);
    require(!result || result == -EFBIG, "it folds");
    struct wp_merge merge = {0};
    result = wp_merge_add(&merge, profile, NULL);
    if (!result && !wp_merge_add(&merge, profile, NULL))
        require(total(merge.sum) == 2 * total(profile), "merging doubles it");
    wp_merge_free(&merge);
    wp_profile_free(copy);
    wp_buffer_free(&bytes);
}

/* No content leads to this reader: only its driver uses it. */
static void read_as_py_spy(const uint8_t *bytes, size_t size) {
    struct wp_parser parser;
    struct wp_profile *profile;
    wp_parser_begin(&parser, bytes, size, NULL);
    wp_read_py_spy(&parser);
    if (!wp_parser_end(&parser, &profile) && profile->samples.count)
        check(profile);
    wp_profile_free(profile);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    read_as_py_spy(bytes, size);
    struct wp_profile *profile;
    struct wp_error error = {""};
    if (wp_input_parse(bytes, size, NULL, &profile, &error)) {
        require(*error.text && !profile, "a refusal has a message and no profile");
        return 0;
    }
    fuzz_accepted++;
    check(profile);
    wp_profile_free(profile);
    return 0;
}
