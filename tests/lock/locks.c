/* Waiting and blame, against the waits that programs time themselves. */
#include <criterion/criterion.h>
#include <string.h>

#include "support/recording.h"

TestSuite(locks, .init = enter_with_programs, .fini = leave_scratch);

Test(locks, holder_and_waiter_get_the_time_for_every_kind_of_lock) {
    EACH_WAY(way) {
        struct recording run = RECORD("lock_kinds", .way = way);
        assert_truth(&run, 0.05);
        assert_sum(run.profile, "block_count", 6, 6, .function = "waiter", .label = "wait=rwlock");
        assert_sum(run.profile, "block_count", 11, 11, .function = "waiter", .label = "wait=mutex");
    }
}

Test(locks, two_holders_share_the_blame_for_four_waiters_at_1_to_3) {
    EACH_WAY(way) {
        struct recording run = RECORD("lock_shares", .way = way);
        assert_truth(&run, 0.1);
    }
}

Test(locks, each_type_is_right_without_the_others) {
    const char *types[] = {"types=mutex_count", "types=mutex_duration", "types=block_count",
                           "types=block_duration"};
    for (size_t i = 0; i < WP_COUNT(types); i++) {
        struct recording run = RECORD("lock_kinds", .options = types[i]);
        assert_truth(&run, 0.05);
    }
}

Test(locks, every_other_wait_is_blamed_on_the_waiter_alone) {
    EACH_WAY(way) {
        struct recording run = RECORD("wait_kinds", .way = way);
        assert_truth(&run, 0.05);
        assert_sum(run.profile, "mutex_duration", 0, 100e6, 0);
    }
}

Test(locks, a_holder_in_another_process_is_unknown_and_its_wait_is_not_lost) {
    struct wp_profile *profile = RECORD("acts foreign", .way = RUN).profile;
    double waited = (double)SUM(profile, "block_duration", .function = "kept_out");
    cr_assert_geq(waited, 50e6);
    assert_sum(profile, "mutex_count", 1, 1, .leaf = "[unknown holder]");
    assert_sum(profile, "mutex_duration", 0.99 * waited, 1.01 * waited, .leaf = "[unknown holder]");
}

Test(locks, the_waits_of_cxx20_show) {
    struct recording run = RECORD("cxx_waits");
    assert_truth(&run, 0.05);
}

Test(locks, the_waits_of_rust_show_under_both_manglings) {
    need_program("rustc");
    const char *flags[] = {"", "-C symbol-mangling-version=v0"};
    for (size_t i = 0; i < WP_COUNT(flags); i++) {
        shell_ok("rustc -O %s $SOURCE/tests/programs/rust_waits.rs", flags[i]);
        struct recording run = RECORD("./rust_waits", .options = "heap_rate=1");
        assert_truth(&run, 0.1);
        /* The other waits last 600 ms each. Threads do meet at stdout's and the barrier's locks. */
        assert_sum(run.profile, "mutex_duration", 0, 150e6, .without = "rust_waits::release*");
    }
}

Test(locks, mutex_rate_is_unbiased) {
    struct recording run = RECORD("short_waits mutex 4000 10", .options = "mutex_rate=10");
    assert_truth(&run, 0.1);
    const char *comments = comments_of(run.profile);
    cr_assert(figure(comments, "mutex_samples") < 1000, "few waits were skipped:\n%s", comments);
}

Test(locks, block_rate_is_unbiased) {
    /* The shortest of these waits are kept one time in twenty. */
    struct recording run = RECORD("short_waits semaphore 4000 20", .options = "block_rate=2ms");
    assert_truth(&run, 0.1);
    const char *comments = comments_of(run.profile);
    cr_assert(figure(comments, "block_samples") < sum_all(run.profile, "block_count") / 2, "%s",
              comments);
}

Test(locks, the_adaptive_rates_are_unbiased) {
    const char *kinds[][2] = {{"short_waits mutex 30000 8 1", "mutex_samples"},
                              {"short_waits semaphore 30000 8 1", "block_samples"}};
    for (size_t i = 0; i < WP_COUNT(kinds); i++) {
        struct recording run = RECORD(kinds[i][0], 0);
        assert_truth(&run, 0.1);
        /* A thread's first 4,000 waits are recorded, and then 2,000 a second. */
        double allowed =
            (double)(1 + i) * (4100 + 2000 * (double)run.profile->duration_nanos / 1e9);
        cr_assert_lt((double)figure(comments_of(run.profile), kinds[i][1]), 1.5 * allowed, "%s",
                     comments_of(run.profile));
    }
}

Test(locks, the_total_holds_in_a_storm_of_sampled_waits) {
    struct recording run = RECORD("lock_storm", 0);
    assert_truth(&run, 0.15);
}

Test(locks, a_lock_is_labelled_with_its_symbol_or_else_its_address) {
    EACH_WAY(way) {
        struct wp_profile *profile = RECORD("acts contend locks=3", .way = way).profile;
        assert_sum(profile, "mutex_count", 1, 1, .leaf = "hold", .label = "lock=account+0x28");
        assert_sum(profile, "block_count", 1, 1, .leaf = "kept_out", .label = "lock=account+0x28");
        assert_sum(profile, "mutex_count", 3, 3, .label = "lock=0x*");
        cr_assert_eq(count_label_values(profile, "mutex_count", "lock"), 4);
    }
}

Test(locks, only_so_many_locks_are_kept_apart) {
    struct wp_profile *profile =
        RECORD("acts locks=100", .options = "max_labels=10 mutex_rate=1").profile;
    cr_assert_leq(count_label_values(profile, "mutex_count", "lock"), 11);
    assert_sum(profile, "mutex_count", 90, 90, .label = "lock=[other]");
    assert_sum(profile, "mutex_count", 100, 100, .function = "hold");
}
