/* When profiles are written, and under which names. */
#include <criterion/criterion.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "support/recording.h"

TestSuite(dumps, .init = enter_with_programs, .fini = leave_scratch);

#define TWO_STEPS "acts leak mark=first await=go leak leak mark=second await=end leak"

static struct wp_profile *dump_by_signal(pid_t pid, int number, const char *file) {
    cr_assert(!kill(pid, number));
    wait_until("test -e %s", file);
    return load_profile("%s", file);
}

static void assert_leaks(const struct wp_profile *profile, int made, int live) {
    assert_sum(profile, "alloc_objects", made, made, .function = "leak");
    assert_sum(profile, "inuse_objects", live, live, .function = "leak");
}

/* The first signal goes to the program; the second to the command, where there is one. */
static void check_three_dumps(struct setup setup, const char *stem, const int made[3]) {
    char file[3][64];
    for (int i = 0; i < 3; i++)
        snprintf(file[i], sizeof file[i], "%s.%d.pb.gz", stem, i + 1);
    pid_t outer = start("%s " TWO_STEPS, profiled(&setup));
    assert_leaks(dump_by_signal(marked_pid("first"), SIGUSR2, file[0]), made[0], 100);
    shell_ok("touch go");
    marked_pid("second");
    assert_leaks(dump_by_signal(outer, SIGUSR2, file[1]), made[1], 300);
    shell_ok("touch end");
    cr_assert_eq(finish(outer).status, 0);
    assert_leaks(load_profile("%s", file[2]), made[2], 400);
    cr_assert_eq(count_lines(shell_ok("rm first go second end; ls -A; rm *").out), 3);
}

Test(dumps, sigusr2_dumps_and_the_program_goes_on) {
    EACH_WAY(way) {
        check_three_dumps((struct setup){way, .options = "heap_rate=1", .output = "d.%n.pb.gz"},
                          "d", (int[]){100, 300, 400});
    }
}

Test(dumps, deltas_get_numbered_files_and_leave_gauges_whole) {
    EACH_WAY(way) {
        check_three_dumps(
            (struct setup){way, .options = "heap_rate=1 delta=1", .output = "d.pb.gz"}, "d",
            (int[]){100, 200, 100});
    }
}

Test(dumps, another_signal_can_be_chosen_or_none) {
    EACH_WAY(way) {
        pid_t pid = start("%s acts leak mark=up await=never",
                          PROFILED(.way = way, .options = "heap_rate=1 signal=USR1"));
        assert_leaks(dump_by_signal(marked_pid("up"), SIGUSR1, "out.pb.gz"), 100, 100);
        kill(marked_pid("up"), SIGUSR2);
        cr_assert_eq(finish(pid).status, 128 + SIGUSR2);
        cr_assert_eq(shell("rm up out.pb.gz; %s acts raise=%d",
                           PROFILED(.way = way, .options = "signal=none"), SIGUSR2)
                         .status,
                     128 + SIGUSR2);
        shell_ok("rm -f out.pb.gz");
    }
}

Test(dumps, timed_deltas_add_up_exactly) {
    EACH_WAY(way) {
        pid_t pid =
            start("%s sh -c 'until [ -e out.1.pb.gz ]; do :; done; exec true'",
                  PROFILED(.way = way, .options = "interval=50ms", .output = "out.%n.pb.gz"));
        cr_assert_eq(finish(pid).status, 0);
        take_profile();

        struct recording run =
            RECORD("heap_sites 4096 2000", .way = way,
                   .options = "types=alloc_objects,alloc_space heap_rate=1 interval=20ms delta=1");
        assert_truth(&run, 0);
    }
}

Test(dumps, a_file_is_never_seen_half_written) {
    EACH_WAY(way) {
        pid_t pid = start("%s acts stacks=5000 await=end",
                          PROFILED(.way = way, .options = "heap_rate=1 interval=1ms"));
        wait_until("test -e out.pb.gz");
        for (int i = 0; i < 40; i++)
            load_profile("out.pb.gz");
        shell_ok("touch end");
        cr_assert_eq(finish(pid).status, 0);
        cr_assert_str_eq(shell_ok("rm end; ls -A; rm out.pb.gz").out, "out.pb.gz\n");
    }
}

Test(dumps, patterns_and_suffixes_pick_names_and_formats) {
    shell_ok("env LD_PRELOAD=$LIB WICKPROF_OUTPUT=%%e-%%p-%%n-%%t.folded acts burn=100 mark=up");
    assert_contains(shell_ok("cat acts-%d-1-[0-9]*.folded", marked_pid("up")).out, "main;hot_loop");
    shell_ok("wickprof run --symbols names -o %%e.svg -o %%e.pb.gz -- acts burn=100");
    assert_contains(shell_ok("cat acts.svg").out, "hot_loop");
    assert_some(load_profile("acts.pb.gz"), "cpu", .function = "hot_loop");
}

Test(dumps, plain_preload_needs_no_option_and_ignores_chdir) {
    struct outcome outcome = shell_ok("mkdir away; env LD_PRELOAD=$LIB acts chdir=away burn=100");
    cr_assert_str_empty(outcome.out);
    assert_some(load_profile("wickprof.pb.gz"), "cpu", .function = "hot_loop");
}

Test(dumps, a_child_starts_from_zero_and_never_overwrites_its_parent) {
    const char *commands[] = {"acts leak burn=200 fork leak leak mark=child",
                              "acts leak burn=200 fork exec leak leak mark=child"};
    for (size_t i = 0; i < WP_COUNT(commands); i++) {
        shell_ok("%s %s", PROFILED(.way = PRELOAD, .options = "heap_rate=1"), commands[i]);
        assert_leaks(load_profile("out.pb.gz"), 100, 100);
        struct wp_profile *child = load_profile("out.%d.pb.gz", marked_pid("child"));
        assert_leaks(child, 200, i ? 200 : 300); /* it keeps what it inherits, until an exec */
        assert_none(child, "cpu", .function = "hot_loop");
    }
}

Test(dumps, a_forked_child_dumps_on_its_own_signal) {
    pid_t pid = start("%s acts fork leak mark=child await=end",
                      PROFILED(.way = PRELOAD, .options = "heap_rate=1"));
    char file[64];
    snprintf(file, sizeof file, "out.%d.pb.gz", marked_pid("child"));
    assert_leaks(dump_by_signal(marked_pid("child"), SIGUSR2, file), 100, 100);
    shell_ok("touch end");
    cr_assert_eq(finish(pid).status, 0);
}

Test(dumps, a_child_that_frees_inherited_blocks_takes_nothing_from_its_parent) {
    EACH_WAY(way) {
        assert_leaks(RECORD("acts leak fork free", .way = way, .options = "heap_rate=1").profile,
                     100, 100);
    }
}
