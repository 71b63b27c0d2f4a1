/* Who owns each resident page, against what a program knows of its own. */
#include <criterion/criterion.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <wickprof.h>

#include "support/recording.h"

TestSuite(accounts, .init = enter_with_programs, .fini = leave_scratch);

#define MIB 1048576.0
#define RESIDENT "resident_space"
#define FINE "heap_rate=4096"

static void check_total(const struct recording *run) {
    double resident = (double)figure(run->outcome.out, "resident");
    assert_sum(run->profile, RESIDENT, resident * 0.88, resident * 1.02, 0);
    assert_sum(run->profile, RESIDENT, 0, resident / 100, .label = "resident_kind=unknown");
}

static struct wp_profile *dump_of(const char *options, const char *steps) {
    pid_t pid = start("%s resident %s stay >out", PROFILED(.options = options), steps);
    wait_until("grep -q pid= out");
    shell_ok("wickprof dump %d -q -o now.pb.gz", (int)pid);
    return load_profile("now.pb.gz");
}

Test(accounts, mappings_keep_their_owners_through_cuts_and_moves) {
    struct recording run = {.profile = dump_of("", "mapped vast"), .types = WICK_ALL};
    run.outcome = shell_ok("cat out");
    assert_truth(&run, 0.12);
}

Test(accounts, an_exit_at_the_peak_is_accounted_for_in_both_ways) {
    EACH_WAY(way) {
        struct recording run = RECORD("resident stacks small", .way = way, .options = FINE);
        check_total(&run);
        assert_truth(&run, 0.25);
        /* The parts are scaled to the kernel's total, which lags a little in older kernels. */
        assert_sum(run.profile, RESIDENT, 15 * MIB, 18 * MIB, .leaf = "[thread stacks]");
        assert_some(run.profile, RESIDENT, .leaf = "[file libc.so.6]");
        assert_sum(run.profile, RESIDENT, 0.1 * MIB, 4 * MIB, .leaf = "[wickprof]");
    }
}

Test(accounts, a_handler_that_jumps_out_of_munmap_blocks_no_later_call) {
    struct recording run = RECORD("timeout -s KILL 30 resident jumps mapped", .way = RUN);
    assert_sum(run.profile, RESIDENT, 11 * MIB, 13 * MIB, .function = "enlarge");
}

Test(accounts, it_works_over_other_allocators) {
    const char *allocators[] = {"libjemalloc.so.2", "libtcmalloc_minimal.so.4"};
    for (size_t i = 0; i < WP_COUNT(allocators); i++) {
        need_library(allocators[i]);
        struct recording run =
            RECORD("resident small", .options = FINE, .allocator = allocators[i]);
        check_total(&run);
        assert_truth(&run, 0.25);
    }
}

/* 2,000 live samples put 12% at five standard deviations. */
Test(accounts, the_holes_between_blocks_are_the_allocators) {
    struct wp_profile *profile = dump_of(FINE, "holes");
    assert_sum(profile, RESIDENT, 6.9 * MIB, 8.9 * MIB, .function = "small_blocks");
    assert_sum(profile, RESIDENT, 23 * MIB, 25.5 * MIB, .leaf = "[allocator free or overhead]");
}

Test(accounts, a_child_that_allocates_nothing_knows_the_holes_that_it_inherited) {
    start("%s resident holes fork stay >out", PROFILED(.options = FINE));
    wait_until("grep -q pid= out");
    shell_ok("wickprof dump $(sed -n s/pid=//p out) -q -o now.pb.gz");
    assert_sum(load_profile("now.pb.gz"), RESIDENT, 23 * MIB, 25.5 * MIB,
               .leaf = "[allocator free or overhead]");
}

Test(accounts, a_child_that_has_grown_is_accounted_for_at_its_exit) {
    struct recording run = RECORD("resident vast fork small", .options = FINE);
    assert_sum(run.profile, RESIDENT, 24 * MIB, 33 * MIB, .function = "small_blocks");
}

Test(accounts, each_of_many_brief_processes_is_accounted_for_at_its_exit) {
    shell_ok("wickprof run -q -o p.pb.gz --heap-rate 4096 -- sh -c"
             " 'resident small small; for i in $(seq 30); do resident small; done'");
    struct wp_profile *profile = load_profile("p.pb.gz");
    assert_sum(profile, RESIDENT, 32 * 24 * MIB, 32 * 33 * MIB, .function = "small_blocks");
}

Test(accounts, a_tree_counts_shared_pages_once) {
    struct wp_profile *profile = dump_of("", "share");
    cr_assert_eq(count_label_values(profile, RESIDENT, "pid"), 4);
    assert_sum(profile, RESIDENT, 32 * MIB, 42 * MIB, 0);
}

/* A checkpoint shows that the collector has seen the spike. */
#define SPIKE(options, file)                                                                       \
    start("%s sh -c 'echo $$ >pid; exec resident spike retitle <go'", options);                    \
    FILE *go = fopen("go", "w");                                                                   \
    wait_until("wickprof convert " file " -t resident_space -o - --format folded |"                \
               " awk '/spike/ && $NF > 80e6 { found = 1 } END { exit !found }'")

Test(accounts, a_peak_that_is_gone_by_the_end_is_kept) {
    shell_ok("mkfifo go");
    pid_t run = SPIKE("wickprof run -q -o p.pb.gz --", "p.pb.gz");
    cr_assert(go && fputs("\n", go) >= 0 && !fclose(go));
    cr_assert_eq(finish(run).status, 0);
    struct wp_profile *profile = load_profile("p.pb.gz");
    assert_sum(profile, RESIDENT, 80e6, 97 * MIB, .function = "spike", .label = "ended=exit");
    assert_sum(profile, RESIDENT, 80e6, 97 * MIB, .function = "spike",
               .label = "process_title=worker");
    assert_lacks(comments_of(profile), "no later profile");
}

Test(accounts, the_last_account_survives_a_kill_of_the_host_or_of_everything) {
    shell_ok("mkfifo go");
    pid_t run = SPIKE("wickprof run -q --delta -o p.pb.gz --", "wickprof-growing.*");
    shell_ok("cp wickprof-growing.* left.pb.gz && kill -9 $(cat pid)");
    cr_assert_eq(finish(run).status, 128 + SIGKILL);
    cr_assert(go && !fclose(go));
    assert_contains(shell_ok("wickprof report left.pb.gz").out, "killed");
    assert_sum(load_profile("p.1.pb.gz"), RESIDENT, 80e6, 97 * MIB, .function = "spike",
               .label = "ended=SIGKILL");
    assert_lacks(shell_ok("ls").out, "growing");
}

#define GROW_ON_REQUEST "sh -c 'touch ready; read _; exec resident spike' <go"

static void ask_for_dump(pid_t run, const char *file) {
    wait_until("test -e ready");
    cr_assert(!kill(run, SIGUSR2));
    wait_until("test -s %s", file);
}

Test(accounts, a_checkpoint_leaves_a_dump_as_it_was) {
    shell_ok("mkfifo go");
    pid_t run = start("wickprof run -q -o p.pb.gz -- " GROW_ON_REQUEST);
    FILE *go = fopen("go", "w");
    ask_for_dump(run, "p.pb.gz");
    shell_ok("cp p.pb.gz asked.pb.gz && echo >go");
    wait_until("test -s wickprof-growing.*");
    shell_ok("cmp p.pb.gz asked.pb.gz && echo >go");
    cr_assert_eq(finish(run).status, 0);
    cr_assert(go && !fclose(go));
    assert_lacks(shell_ok("ls").out, "growing");
}

Test(accounts, a_delta_replaces_its_checkpoint_though_another_output_fails) {
    shell_ok("mkfifo go && mkdir gone");
    pid_t run =
        SPIKE("wickprof run -q --delta -o p.pb.gz -o gone/p.pb.gz --", "wickprof-growing.*");
    shell_ok("rmdir gone && echo >go");
    finish(run);
    cr_assert(go && !fclose(go));
    assert_some(load_profile("p.1.pb.gz"), RESIDENT, .function = "spike");
    assert_lacks(shell_ok("ls").out, "growing");
}

Test(accounts, the_total_holds_when_the_pages_or_the_mappings_cannot_be_had) {
    struct recording run = RECORD("resident mapped", .options = "max_memory=256K");
    double resident = (double)figure(run.outcome.out, "resident");
    assert_sum(run.profile, RESIDENT, resident * 0.88, resident * 1.02, 0);
    assert_contains(comments_of(run.profile), "raise --max-memory");

    need_root();
    shell_ok("chmod 777 . && cp $(command -v resident) unreadable && chmod 111 unreadable");
    struct outcome outcome = shell_ok("cp -r $STAGE stage && " AS_NOBODY
                                      "stage/bin/wickprof run -q -o p.pb.gz -- ./unreadable small");
    resident = (double)figure(outcome.out, "resident");
    struct wp_profile *profile = load_profile("p.pb.gz");
    assert_sum(profile, RESIDENT, resident * 0.8, resident * 1.02, .leaf = "[not examined]");
    assert_contains(comments_of(profile), "pagemap cannot be read");
}
