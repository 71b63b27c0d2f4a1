/* Every host, in both ways: it must behave as it does alone, and be profiled all the same.
 *
 * They run at hz=1000 and heap_rate=4096. With FULL_MATRIX=1 in the environment they also run at
 * the default rates, and without wickprof. */
#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/recording.h"

TestSuite(matrix, .init = enter_with_programs, .fini = leave_scratch);

enum {
    NEEDS_ROOT = 1,
    /* Its children spend most of their time being started and ended, where no timer runs. */
    BRIEF_CHILDREN = 2,
};

static const struct rates {
    const char *options;
    double period; /* no shorter than a kernel tick */
} hard = {"hz=1000 heap_rate=4096", 4e6}, usual = {"", 10e6};

/* `least` is the key, in measure's output, of the time that `cpu` must account for. */
static void check_cpu(const struct wp_profile *profile, int64_t cpu, const char *least,
                      const struct rates *rates, const char *what) {
    const char *usage = shell_ok("cat usage").out;
    double all = (double)figure(usage, "all"), error = 2 * sqrt(all * rates->period);
    double low = 0.8 * (double)figure(usage, least) - error, high = 1.2 * all + error;
    cr_assert((double)cpu >= low && (double)cpu <= high,
              "%s: %.0f ms of CPU time in the profile, not %.0f to %.0f%s", what, (double)cpu / 1e6,
              low / 1e6, high / 1e6, heaviest(profile, "cpu"));
}

static void check_host(const char *command, unsigned traits, enum way way,
                       const struct rates *rates) {
    char what[256];
    /* Only the host is measured: the collector's CPU time is not in its profile. */
    const char *prefix = PROFILED(.way = way, .options = rates->options);
    struct outcome outcome = way == RUN ? shell("%s measure usage %s", prefix, command)
                                        : shell("measure usage %s %s", prefix, command);
    bool behaved = !outcome.status && !strcmp(outcome.out, "ok\n");
    snprintf(what, sizeof what, "%s under %s %s", command, way_name(way), rates->options);
    cr_expect(behaved, "%s: status %d\n%s%s", what, outcome.status, outcome.out, outcome.err);
    struct wp_profile *profile = take_profile();
    if (!behaved)
        return;

    assert_some(profile, "alloc_space", .leaf = "host_allocate");
    /* What `run` adds from rusage has no pid, and must not cover for a recorder that is off. */
    check_cpu(profile, SUM(profile, "cpu", .label = "pid=*"),
              traits & BRIEF_CHILDREN ? "own" : "all", rates, what);
    if (way == RUN)
        check_cpu(profile, sum_all(profile, "cpu"), "all", rates, what);
}

static void check_everywhere(const char *command, unsigned traits) {
    bool full = getenv("FULL_MATRIX");
    if (traits & NEEDS_ROOT)
        need_root();
    if (full)
        cr_assert_str_eq(shell_ok("%s", command).out, "ok\n");
    EACH_WAY(way) {
        check_host(command, traits, way, &hard);
        if (full)
            check_host(command, traits, way, &usual);
    }
}

#define VARIANT(name, command, traits)                                                             \
    Test(matrix, name) {                                                                           \
        check_everywhere(command, traits);                                                         \
    }
#define HOST(name, traits) VARIANT(name, #name, traits)

/* The loader */
HOST(dlopen_cxx, 0)
HOST(dlopen_same_address, 0)
HOST(dlopen_scopes, 0)
HOST(dlopen_storm, 0)

/* Stacks */
HOST(coroutines, 0)
HOST(garbage_frames, 0)
HOST(jit_code, 0)
HOST(jit_registered, 0)
HOST(own_altstack, 0)
HOST(own_thread_stacks, 0)
HOST(small_stack_threads, 0)
HOST(throw_storm, 0)

/* Processes */
HOST(close_all_fds, 0)
HOST(closed_stdio, 0)
HOST(daemon, 0)
HOST(exec_chain, 0)
HOST(exec_from_handler, 0)
HOST(exec_inherits, 0)
HOST(fork_in_thread, 0)
HOST(fork_large, 0)
HOST(fork_under_load, BRIEF_CHILDREN)
HOST(fork_without_handlers, 0)
HOST(process_state, 0)
HOST(sandboxed, 0)
HOST(tight_limits, 0)
HOST(unshare_single_thread, 0)
HOST(vfork_child, 0)
VARIANT(drops_privileges, "confined user", NEEDS_ROOT)
VARIANT(chroots, "confined root", NEEDS_ROOT)
VARIANT(chroots_and_drops_privileges, "confined both", NEEDS_ROOT)

/* Signals */
HOST(block_all_signals, 0)
HOST(default_actions, 0)
HOST(errno_kept, 0)
HOST(longjmp_from_handler, 0)
HOST(own_masks, 0)
HOST(own_sigprof, 0)
HOST(own_sigusr2, 0)
HOST(own_timers, 0)
HOST(reset_signals, 0)
HOST(sleep_not_interrupted, 0)
HOST(stop_the_world, 0)
HOST(write_barrier, 0)
VARIANT(own_sigvtalrm, "own_sigprof virtual", 0)
VARIANT(own_sigprof_and_sigvtalrm, "own_sigprof both", 0)

/* Threads, locks and the allocator */
HOST(cancellation, 0)
HOST(early_and_late, 0)
HOST(exit_while_busy, 0)
HOST(lock_types, 0)
HOST(lock_unmapped, 0)
HOST(main_exits_first, 0)
HOST(malloc_edge_cases, 0)
HOST(many_threads, 0)
HOST(old_conditions, 0)
HOST(robust_mutex, 0)
HOST(thread_churn, 0)

Test(matrix, a_child_inherits_no_descriptor_of_a_clock) {
    cr_assert_str_eq(
        RECORD("fork_beside_new_threads", .options = "types=cpu clock=perf").outcome.out, "ok\n");
}

Test(matrix, libraries_that_shared_an_address_keep_their_own_names_and_stacks) {
    EACH_WAY(way) {
        struct wp_profile *profile =
            RECORD("dlopen_same_address", .way = way, .options = "hz=250 heap_rate=1").profile;
        assert_sum(profile, "alloc_objects", 400, 400, .leaf = "first_work", .module = "first.so",
                   .function = "main");
        assert_sum(profile, "alloc_objects", 400, 400, .leaf = "second_work", .module = "second.so",
                   .function = "main");
        assert_sum(profile, "cpu", 60e6, 150e6, .function = "first_work", .root = "_start");
        assert_sum(profile, "cpu", 250e6, 360e6, .function = "second_work", .root = "_start");
    }
}

Test(matrix, hosts_are_unharmed_over_other_allocators) {
    const char *allocators[] = {"libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so.2"};
    const char *hosts[] = {"fork_in_thread", "thread_churn", "early_and_late"};
    for (size_t i = 0; i < WP_COUNT(allocators); i++) {
        need_library(allocators[i]);
        size_t compared = 0;
        for (size_t j = 0; j < WP_COUNT(hosts); j++) {
            /* Some allocators fail a host by themselves. */
            if (shell("env LD_PRELOAD=%s timeout 10 %s", allocators[i], hosts[j]).status)
                continue;
            struct recording run = RECORD(hosts[j], .way = (i + j) % WAYS, .options = hard.options,
                                          .allocator = allocators[i]);
            cr_assert_str_eq(run.outcome.out, "ok\n");
            assert_some(run.profile, "alloc_space", .function = "host_allocate");
            compared++;
        }
        cr_assert(compared, "no host runs over %s", allocators[i]);
    }
}

Test(matrix, hosts_are_unharmed_by_starts_stops_and_dumps_that_race_with_them) {
    const char *hosts[] = {"dlopen_storm",    "throw_storm",       "fork_under_load",
                           "fork_in_thread",  "exec_chain",        "cancellation",
                           "lock_types",      "many_threads",      "thread_churn",
                           "exit_while_busy", "block_all_signals", "sleep_not_interrupted",
                           "reset_signals",   "own_thread_stacks"};
    for (size_t i = 0; i < WP_COUNT(hosts); i++) {
        struct outcome outcome = shell("%s %s",
                                       PROFILED(.way = PRELOAD, .options = hard.options,
                                                .allocator = "$BUILD/tests/host/programs/racer.so"),
                                       hosts[i]);
        cr_expect(!outcome.status && !strcmp(outcome.out, "ok\n"), "%s: status %d\n%s%s", hosts[i],
                  outcome.status, outcome.out, outcome.err);
    }
    load_profile("raced.pb.gz");
}
