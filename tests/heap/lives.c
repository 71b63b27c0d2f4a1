/* What becomes of blocks: the peak, temporary ones, and those that a child inherits. */
#include <criterion/criterion.h>
#include <stdio.h>

#include "support/recording.h"

TestSuite(lives, .init = enter_with_programs, .fini = leave_scratch);

enum { MIB = 1 << 20, INDEX = 300 * 100000 };

Test(lives, the_peak_holds_what_was_live_then) {
    EACH_WAY(way) {
        struct recording run = RECORD("heap_lives peak", .way = way, .options = "heap_rate=1");
        assert_truth(&run, 0);
    }
}

Test(lives, the_peak_survives_sigkill) {
    shell("%s heap_lives peak kill", PROFILED(.options = "heap_rate=1"));
    assert_sum(take_profile(), "peak_space", INDEX, INDEX, .leaf = "build_index",
               .label = "ended=SIGKILL");
}

Test(lives, temporary_blocks_are_exact_when_all_are_recorded) {
    EACH_WAY(way) {
        struct recording run = RECORD("heap_lives temporary 1000", .way = way,
                                      .options = "types=temporary_objects heap_rate=1");
        assert_truth(&run, 0);
    }
}

Test(lives, sampled_temporary_blocks_are_within_5_percent) {
    /* At least 10,000 samples a site put 5% at five standard deviations. */
    struct recording run =
        RECORD("heap_lives temporary 700000", .options = "types=temporary_objects heap_rate=4096");
    assert_truth(&run, 0.05);
}

static const char *label_of(const char *mark) {
    static char label[32];
    snprintf(label, sizeof label, "pid=%d", marked_pid(mark));
    return label;
}

Test(lives, a_daemon_keeps_the_heap_that_it_inherits) {
    EACH_WAY(way) {
        /* cat ends when the daemon does. */
        shell_ok("%s heap_lives daemon | cat", PROFILED(.way = way, .options = "heap_rate=1"));
        const char *daemon = label_of("daemon");
        struct wp_profile *profile = take_profile();
        assert_sum(profile, "inuse_space", INDEX, INDEX, .leaf = "build_index", .function = "main",
                   .label = daemon, .and_label = "heap_age=inherited");
        assert_sum(profile, "inuse_space", 15 * MIB, 15 * MIB, .leaf = "serve", .label = daemon);
        assert_none(profile, "inuse_space", .leaf = "read_config", .label = daemon);
        assert_none(profile, "alloc_space", .leaf = "build_index", .label = daemon);
        assert_sum(profile, "peak_space", 40 * MIB, 40 * MIB, .leaf = "read_config",
                   .label = daemon);
        assert_sum(profile, "resident_space", 18 * MIB, 22 * MIB, .leaf = "map_table",
                   .label = daemon);
        shell_ok("rm daemon");
    }
}

Test(lives, a_tree_counts_an_inherited_block_once) {
    pid_t pid = start("%s heap_lives workers", PROFILED(.options = "heap_rate=1"));
    shell_ok("wickprof dump %d -o tree.pprof", marked_pid("ready"));
    shell_ok("wickprof dump %d -o worker.pprof", marked_pid("second"));
    shell_ok("touch go");
    cr_assert_eq(finish(pid).status, 0);
    struct wp_profile *tree = load_profile("tree.pprof"), *worker = load_profile("worker.pprof");
    const char *const columns[] = {"inuse_space", "peak_space"};
    for (size_t i = 0; i < WP_COUNT(columns); i++) {
        assert_sum(tree, columns[i], INDEX, INDEX, .leaf = "build_index");
        assert_sum(tree, columns[i], 40 * MIB, 40 * MIB, .leaf = "read_config");
        assert_sum(tree, columns[i], 30 * MIB, 30 * MIB, .leaf = "serve");
        assert_sum(worker, columns[i], INDEX, INDEX, .leaf = "build_index");
    }
    assert_some(tree, "inuse_space", .leaf = "build_index", .label = label_of("ready"));
    assert_some(tree, "inuse_space", .leaf = "read_config", .label = label_of("first"));
}

Test(lives, a_child_that_starts_a_program_does_not_repeat_its_parents_heap) {
    EACH_WAY(way) {
        struct recording run = RECORD("heap_lives starter", .way = way, .options = "heap_rate=1");
        assert_truth(&run, 0);
    }
}
