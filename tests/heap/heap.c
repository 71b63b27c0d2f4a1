/* Allocated and live memory, against what programs count themselves, over each allocator. */
#include <criterion/criterion.h>
#include <string.h>

#include "support/recording.h"

TestSuite(heap, .init = enter_with_programs, .fini = leave_scratch);

#define JEMALLOC "libjemalloc.so.2"

static void check_sampled_sites(const char *allocator) {
    /* 10,000 live samples a site put 5% at five standard deviations. */
    struct recording run =
        RECORD("heap_sites 4096 20000", .options = "heap_rate=4096", .allocator = allocator);
    assert_truth(&run, 0.05);
}

Test(heap, sampled_sites_are_within_5_percent_on_the_c_library) {
    check_sampled_sites(NULL);
}

Test(heap, sampled_sites_are_within_5_percent_on_jemalloc) {
    need_library(JEMALLOC);
    check_sampled_sites(JEMALLOC);
}

Test(heap, the_default_rate_is_within_5_percent) {
    struct recording preload = RECORD("heap_sites 524288 10000 0", .way = last_way());
    assert_truth(&preload, 0.05);
    cr_assert_eq(figure(comments_of(preload.profile), "heap_rate"), 512 << 10);
}

static void check_exact(const char *command, const char *allocator) {
    if (allocator)
        need_library(allocator);
    EACH_WAY(way) {
        struct recording run =
            RECORD(command, .way = way, .options = "heap_rate=1", .allocator = allocator);
        assert_truth(&run, 0);
        /* An allocator that makes one call of another must not have the block counted again. */
        assert_none(run.profile, "alloc_objects", .leaf = "calloc");
        assert_none(run.profile, "alloc_objects", .leaf = "posix_memalign");
    }
}

static void check_every_call(const char *heap_calls, const char *allocator) {
    check_exact(heap_calls, allocator);
    if (!getenv("PORT_LACKS_CXX"))
        check_exact("heap_new", allocator);
    check_exact("heap_sites 4096 300", allocator);
}

Test(heap, every_call_is_exact_over_the_c_library) {
    check_every_call("heap_calls", NULL);
}

Test(heap, every_call_is_exact_over_jemalloc) {
    check_every_call("heap_calls 0", JEMALLOC);
}

Test(heap, every_call_is_exact_over_tcmalloc) {
    check_every_call("heap_calls", "libtcmalloc_minimal.so.4");
}

Test(heap, every_call_is_exact_over_mimalloc) {
    check_every_call("heap_calls", "libmimalloc.so.2");
}

Test(heap, the_extended_calls_of_jemalloc_are_exact) {
    check_exact("heap_mallocx", JEMALLOC);
}

Test(heap, a_probe_for_jemalloc_is_not_fooled) {
    EACH_WAY(way) {
        cr_assert_str_eq(RECORD("heap_mallocx", .way = way).outcome.out, "no jemalloc\n");
    }
}

Test(heap, the_leaf_is_the_caller_of_the_allocator) {
    struct wp_profile *c = RECORD("acts leak", .options = "heap_rate=1").profile;
    assert_sum(c, "alloc_objects", 100, 100, .leaf = "leak", .function = "main");
    /* The C++ library's operator new is such a caller, but is not what the user wants to see. */
    char *summary = shell_ok("wickprof run -t heap --symbols names --heap-rate 1 heap_new").err;
    assert_contains(summary, "by_array");
    assert_lacks(summary, "operator new");
}

Test(heap, the_profilers_own_memory_is_not_in_the_profile) {
    EACH_WAY(way) {
        struct recording run =
            RECORD("acts leak nap=200", .way = way,
                   .options = "heap_rate=1 interval=20ms signal=none", .output = "out.%n.pb.gz");
        assert_none(run.profile, "alloc_space", .without = "main");
    }
}

Test(heap, a_sample_has_its_threads_present_name) {
    EACH_WAY(way) {
        struct wp_profile *profile =
            RECORD("renames", .way = way, .options = "heap_rate=1").profile;
        const char *const labels[] = {"thread=self", "thread=prctl", "thread=syscall",
                                      "thread=other"};
        for (size_t i = 0; i < WP_COUNT(labels); i++)
            assert_sum(profile, "alloc_objects", 200, 200, .leaf = "allocate", .label = labels[i]);
        assert_sum(profile, "alloc_objects", 1, 1, .leaf = "allocate", .label = "thread=file");
    }
}
