/* A store has a size, and what happens at that size is right and is said. */
#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "support/recording.h"

TestSuite(bounds, .init = enter_with_programs, .fini = leave_scratch);

Test(bounds, totals_stay_right_under_an_overflow_frame) {
    EACH_WAY(way) {
        struct wp_profile *profile =
            RECORD("acts stacks=50000 burn=200", .way = way,
                   .options = "types=cpu,alloc_objects,alloc_space heap_rate=1 max_memory=256K")
                .profile;
        assert_some(profile, "alloc_objects", .function = "branch");
        assert_some(profile, "alloc_objects", .function = "[overflow]");
        assert_sum(profile, "alloc_objects", 50000, 50000, 0);
        assert_sum(profile, "alloc_space", 50e6, 50e6, 0);
        assert_sum(profile, "cpu", 170e6, 1e12, 0);
        cr_assert_geq(figure(comments_of(profile), "overflowed_samples"),
                      SUM(profile, "alloc_objects", .function = "[overflow]"));
    }
}

Test(bounds, the_summary_says_so) {
    struct outcome outcome =
        shell_ok("wickprof run --symbols names --heap-rate 1 --max-memory 256K acts stacks=50000");
    assert_contains(outcome.err, "overflow");
    assert_contains(outcome.err, "max");
}

Test(bounds, a_full_live_table_thins_and_reweights_its_samples) {
    /* 1.4 million live blocks cannot fit, yet the many small ones must add up. */
    struct recording run = RECORD("heap_sites 4096 10000", .options = "heap_rate=1 max_memory=8M");
    double small = 257 * 5000, medium = 21 * 5000;
    assert_sum(run.profile, "alloc_objects", 2 * small, 2 * small, .function = "site_16");
    assert_sum(run.profile, "inuse_objects", 0.85 * small, 1.15 * small, .function = "site_16");
    assert_sum(run.profile, "inuse_objects", 0.8 * medium, 1.2 * medium, .function = "site_200");
    assert_none(run.profile, "inuse_space", .function = "frees_everything");
}

Test(bounds, thread_and_lock_churn_do_not_fill_a_small_store) {
    const char *options = "max_memory=1M max_labels=32 heap_rate=4096";
    struct wp_profile *threads = RECORD("thread_churn", .options = options).profile;
    assert_none(threads, "alloc_space", .function = "[overflow]");
    cr_assert_leq(count_label_values(threads, "alloc_space", "tid"), 33);
    struct wp_profile *locks = RECORD("acts locks=1500", .options = options).profile;
    assert_none(locks, "block_count", .function = "[overflow]");
    assert_sum(locks, "mutex_count", 1200, 1800, .function = "hold");
}

Test(bounds, the_store_is_touched_only_as_it_fills) {
    EACH_WAY(way) {
        const char *resident = "awk '/^VmRSS/ { print \"kib=\" $2 }' /proc/self/status";
        char *out = RECORD(resident, .way = way, .options = "max_memory=1G").outcome.out;
        cr_assert_lt(figure(out, "kib"), figure(shell_ok("%s", resident).out, "kib") + (4 << 10),
                     "%s", out);
    }
}

Test(bounds, a_backlog_of_ended_processes_does_not_use_up_descriptors) {
    if (geteuid())
        cr_skip_test("only root may have more descriptors in flight than its limit");
    shell_ok("ulimit -n 64; %s sh -c 'kill -STOP $PPID; for i in $(seq 100); do acts leak; done; "
             "kill -CONT $PPID'",
             PROFILED(.options = "heap_rate=1"));
    assert_sum(take_profile(), "alloc_objects", 10000, 10000, .function = "leak");
}

Test(bounds, the_collector_lets_go_of_ended_processes) {
    /* With a descriptor for each of them, it would run out. */
    struct outcome outcome = shell_ok("ulimit -n 64; %s sh -c 'for i in $(seq 400); do acts leak; "
                                      "done; echo stores=$(grep -c memfd /proc/$PPID/maps)'",
                                      PROFILED(.options = "heap_rate=1 max_labels=20"));
    cr_assert_lt(figure(outcome.out, "stores"), 100);
    struct wp_profile *profile = take_profile();
    assert_sum(profile, "alloc_objects", 40000, 40000, .function = "leak");
    cr_assert_leq(count_label_values(profile, "alloc_objects", "pid"), 21);
}
