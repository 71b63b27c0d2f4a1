/* Stacks: whole, equal to libunwind's, and marked where they are cut. */
#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "support/recording.h"

TestSuite(stacks, .init = enter_with_programs, .fini = leave_scratch);

#define LIBUNWIND "libunwind.so.8"

/* A profile's addresses may point into the call, one byte before the return address. */
static bool has_stack(const struct wp_profile *profile, const uint64_t *callers, size_t count) {
    for (size_t i = 0; i < profile->samples.count; i++) {
        const uint32_t *frames = wp_sample_frames(profile, i) + 1;
        size_t same = 0;
        if (profile->samples.items[i].depth != count + 1)
            continue;
        while (same < count && callers[same] - profile->locations.items[frames[same]].address <= 1)
            same++;
        if (same == count)
            return true;
    }
    return false;
}

static void compare_with_libunwind(enum way way, const char *options) {
    need_library(LIBUNWIND);
    struct recording run = RECORD("library_stacks", .way = way, .options = options);
    size_t stacks = 0;
    for (char *line; (line = strsep(&run.outcome.out, "\n")) && *line; stacks++) {
        uint64_t callers[128];
        size_t count = 0;
        for (char *rest = strstr(line, " 0x"); rest && *rest;)
            callers[count++] = strtoull(rest, &rest, 16);
        cr_assert(has_stack(run.profile, callers, count), "%s lacks this %s", way_name(way), line);
    }
    cr_assert_gt(stacks, 200);
}

Test(stacks, equal_libunwinds_inside_real_libraries) {
    EACH_WAY(way) {
        compare_with_libunwind(way, "heap_rate=1");
    }
}

static void need_libunwind_back_end(void) {
    need_library(LIBUNWIND);
#ifndef HAVE_LIBUNWIND
    cr_skip_test("built without libunwind");
#endif
}

Test(stacks, the_libunwind_back_end_gives_the_same) {
    need_libunwind_back_end();
    compare_with_libunwind(RUN, "heap_rate=1 unwind=libunwind");
}

static void check_awkward_places(const char *options) {
    /* On aarch64, glibc 2.36 has wrong unwind rules for lazy binding. */
    struct wp_profile *profile =
        RECORD("env LD_BIND_NOW=1 library_cpu", .options = options).profile;
    const char *places[] = {"in_vdso", "in_plt", "in_printf", "in_handler"};
    for (size_t i = 0; i < WP_COUNT(places); i++)
        assert_sum(profile, "cpu", 170e6, 230e6, .function = places[i], .root = "_start",
                   .label = "thread=awkward");
    assert_none(profile, "cpu", .root = "[truncated]", .label = "thread=awkward");
}

Test(stacks, cpu_stacks_are_whole_in_the_vdso_the_plt_and_signal_handlers) {
    check_awkward_places("hz=250");
}

Test(stacks, so_are_those_of_the_libunwind_back_end) {
    need_libunwind_back_end();
    check_awkward_places("hz=250 unwind=libunwind");
}

Test(stacks, the_libunwind_back_end_does_not_harm_hosts) {
    need_libunwind_back_end();
    const char *hosts[] = {"dlopen_storm", "close_all_fds", "garbage_frames", "dlopen_cxx",
                           "small_stack_threads"};
    for (size_t i = 0; i < WP_COUNT(hosts); i++)
        RECORD(hosts[i], .options = "unwind=libunwind hz=1000 heap_rate=4096");
}

Test(stacks, frame_pointers_are_followed_where_code_has_them) {
    struct wp_profile *profile =
        RECORD("acts_with_fp deep=20", .options = "unwind=fp heap_rate=1").profile;
    assert_sum(profile, "alloc_objects", 100, 100, .leaf = "leak", .function = "main");
    assert_sum(profile, "cpu", 60e6, 130e6, .leaf = "hot_loop", .function = "main");
}

Test(stacks, frame_pointers_lead_back_to_code_with_unwind_tables) {
    struct wp_profile *profile = RECORD("acts_with_fp deep=20", .options = "heap_rate=1").profile;
    assert_sum(profile, "alloc_objects", 100, 100, .leaf = "leak", .function = "main",
               .root = getenv("PORT_LACKS_TABLES") ? NULL : "_start");
}

Test(stacks, following_garbage_frame_pointers_does_no_harm) {
    const char *hosts[] = {"jit_code", "garbage_frames", "coroutines"};
    for (size_t i = 0; i < WP_COUNT(hosts); i++)
        RECORD(hosts[i], .options = "unwind=fp hz=1000 heap_rate=4096");
}

static uint32_t deepest(const struct wp_profile *profile) {
    uint32_t depth = 0;
    for (size_t i = 0; i < profile->samples.count; i++)
        if (profile->samples.items[i].depth > depth)
            depth = profile->samples.items[i].depth;
    return depth;
}

Test(stacks, a_deep_stack_keeps_128_frames_and_is_marked_and_counted) {
    struct wp_profile *whole = RECORD("acts deep=115", .options = "heap_rate=1").profile;
    assert_sum(whole, "alloc_objects", 100, 100, .leaf = "leak", .root = "_start");
    cr_assert_gt(deepest(whole), 115);

    struct wp_profile *cut = RECORD("acts deep=500", .options = "heap_rate=1").profile;
    assert_sum(cut, "alloc_objects", 100, 100, .leaf = "leak", .root = "[truncated]");
    assert_some(cut, "cpu", .function = "hot_loop", .root = "[truncated]");
    cr_assert(deepest(cut) == 128 || deepest(cut) == 129, "%u frames", deepest(cut));
    cr_assert_gt(figure(comments_of(cut), "truncated_samples"), 100);
    cr_assert_gt(figure(comments_of(cut), "too_deep_samples"), 100);
}

Test(stacks, max_depth_sets_the_limit) {
    struct wp_profile *whole =
        RECORD("acts deep=1000", .options = "heap_rate=1 max_depth=1024").profile;
    assert_sum(whole, "alloc_objects", 100, 100, .leaf = "leak", .root = "_start");
    assert_some(whole, "cpu", .function = "hot_loop", .root = "_start");
    cr_assert_leq(deepest(RECORD("acts deep=50", .options = "max_depth=8").profile), 9);
}
