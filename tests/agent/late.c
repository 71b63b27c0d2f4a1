/* wick_start after a plain dlopen. */
#include <criterion/criterion.h>

#include "support/profiles.h"
#include "support/recording.h"
#include "support/shell.h"

TestSuite(late, .init = enter_with_programs, .fini = leave_scratch);

static void check_every_type(const char *environment) {
    shell_ok("%s loads_wickprof $LIB", environment);
    struct wp_profile *profile = load_profile("late.pb.gz");
    assert_sum(profile, "cpu", 170e6, 230e6, .function = "hot_loop");
    assert_sum(profile, "alloc_space", 100000, 100000, .function = "allocate");
    assert_sum(profile, "inuse_space", 1000, 1000, .function = "allocate");
    assert_sum(profile, "inuse_space", 10, 10, .function = "allocate_in_c_library");
    assert_sum(profile, "mutex_count", 1, 1, .function = "hold_lock");
}

Test(late, hooks_are_patched_in) {
    check_every_type("");
}

Test(late, blocks_go_on_coming_from_the_allocator_that_the_host_has) {
    need_library("libjemalloc.so.2");
    check_every_type("LD_PRELOAD=libjemalloc.so.2");
}
