/* No profile is lost to another that wants its name, or to a write that fails. */
#include <criterion/criterion.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>

#include "base/output_file.h"
#include "support/recording.h"

TestSuite(names, .init = enter_with_programs, .fini = leave_scratch);

/* A program that is linked with the library and has no collector. */
#define OWN_FILES WAYS
#define EACH_WRITER(way) for (int way = RUN; way <= OWN_FILES; way++)

static void build_writer(void) {
    shell_ok("echo 'int wick_start(unsigned); "
             "__attribute__((constructor)) static void go(void) { wick_start(0); }' >go.c && "
             "cc -shared -fPIC go.c -o libgo.so \"$LIB\" -Wl,-rpath,\"$STAGE/lib\" && "
             "ln -s \"$LIB\" libapi.so && mkdir d");
}

/* The library starts by itself only if LD_PRELOAD has its own name. */
static const char *writer(int way, const char *output, const char *options) {
    static char line[1024];
    char all[128];
    snprintf(all, sizeof all, "heap_rate=1%s%s", *options ? " " : "", options);
    const char *usual =
        PROFILED(.way = way == RUN ? RUN : PRELOAD, .options = all, .output = output);
    snprintf(line, sizeof line, "%s %s", usual,
             way == OWN_FILES ? "LD_PRELOAD=\"$PWD/libapi.so $PWD/libgo.so\"" : "");
    return line;
}

static void assert_leaked(const char *files, int count) {
    assert_sum(load_profiles(files), "alloc_objects", count, count, .function = "leak");
}

static void assert_files(const char *names) {
    cr_assert_str_eq(shell_ok("cd d; LC_ALL=C ls -A | xargs; rm -f *").out, names);
}

Test(names, numbers_go_on_after_an_earlier_runs_highest) {
    build_writer();
    EACH_WRITER(way) {
        shell_ok("echo 7 >d/p.7.pb.gz; touch d/p.9.txt d/p.09.pb.gz");
        shell_ok("%s acts leak", writer(way, "d/p.%n.pb.gz", ""));
        shell_ok("%s acts leak leak", writer(way, "d/p.pb.gz", "delta=1"));
        assert_leaked("d/p.8.pb.gz", 100);
        assert_leaked("d/p.9.pb.gz", 200);
        assert_files("p.09.pb.gz p.7.pb.gz p.8.pb.gz p.9.pb.gz p.9.txt\n");
    }
    shell_ok("touch d/p.4.txt; wickprof run -q -o d/p.%%n.folded -o d/p.%%n.txt true");
    assert_files("p.4.txt p.5.folded p.5.txt\n");
}

Test(names, deltas_of_one_second_all_stay) {
    build_writer();
    EACH_WRITER(way) {
        shell_ok("%s acts leak nap=20 leak nap=20 leak nap=20 leak",
                 writer(way, "d/%t.pb.gz", "delta=1 interval=5ms"));
        assert_leaked("d/*", 400);
        shell_ok("rm d/*");
    }
}

Test(names, an_exec_keeps_the_dumps_before_it) {
    build_writer();
    EACH_WRITER(way) {
        shell_ok(
            "%s acts leak await=d/p.2.pb.gz await=d/p.4.pb.gz mark=up await=go exec leak leak &"
            "until [ -e up ]; do sleep 0.01; done; n=$(($(ls d | wc -l) + 2));"
            "until [ -e d/p.$n.pb.gz ]; do sleep 0.01; done; touch go; wait; rm up go",
            writer(way, "d/p.pb.gz", "delta=1 interval=10ms"));
        assert_leaked("d/*", 300);
        shell_ok("rm d/*");
    }
}

Test(names, a_pid_that_comes_again_gets_another_name) {
    build_writer();
    EACH_WRITER(way) {
        pid_t pid = start("%s acts leak mark=up await=go", writer(way, "d/p.%p.pb.gz", ""));
        pid_t program = marked_pid("up");
        shell_ok("echo earlier >d/p.%d.pb.gz; touch go", program);
        cr_assert_eq(finish(pid).status, 0);
        assert_leaked("d/p.*-2.pb.gz", 100);
        shell_ok("grep earlier d/p.%d.pb.gz && rm up go d/*", program);
    }
}

Test(names, the_default_file_is_moved_aside_once) {
    const char *ways[] = {"wickprof run -q --heap-rate 1 --symbols names --interval 5ms",
                          "env LD_PRELOAD=$LIB WICKPROF_HEAP_RATE=1 WICKPROF_INTERVAL=5ms"};
    for (size_t i = 0; i < WP_COUNT(ways); i++) {
        shell_ok("mkdir -p d; cd d; %s acts leak; %s acts leak leak nap=50", ways[i], ways[i]);
        assert_leaked("d/wickprof.pb.gz.old", 100);
        assert_leaked("d/wickprof.pb.gz", 200);
        assert_files("wickprof.pb.gz wickprof.pb.gz.old\n");
    }
}

Test(names, the_dump_command_follows_the_same_rules) {
    shell_ok("mkdir d; echo earlier >d/wickprof.pb.gz");
    pid_t pid = start("%s acts leak mark=up await=go", writer(RUN, "d/p.%n.pb.gz", "keep=1K"));
    marked_pid("up");
    shell_ok("cd d; wickprof dump %d && grep earlier wickprof.pb.gz.old && for i in 1 2; do "
             "wickprof dump -o p.%%n.pb.gz -o %%p.txt %d || exit; done; rm %d.txt %d-2.txt",
             pid, pid, pid, pid);
    struct outcome outcome = shell("wickprof dump -o /dev/full --format pprof %d", pid);
    cr_assert_eq(outcome.status, 1);
    assert_contains(outcome.err, "the profile is in wickprof-saved.");
    assert_leaked("wickprof-saved.*.pb.gz", 100);
    shell_ok("touch go");
    cr_assert_eq(finish(pid).status, 0);
    assert_leaked("d/p.1.pb.gz", 100); /* `keep` has left it alone */
    assert_files("p.1.pb.gz p.2.pb.gz p.3.pb.gz wickprof.pb.gz wickprof.pb.gz.old\n");
}

Test(names, a_typed_name_replaces_an_earlier_run_but_not_one_that_ended_meanwhile) {
    build_writer();
    EACH_WRITER(way) {
        shell_ok("echo earlier >d/p.pb.gz");
        pid_t slow = start("%s acts leak mark=up await=go", writer(way, "d/p.pb.gz", ""));
        marked_pid("up");
        shell_ok("%s acts nap=20 leak leak; touch go", writer(way, "d/p.pb.gz", ""));
        struct outcome outcome = finish(slow);
        cr_assert_eq(outcome.status, 0);
        assert_contains(outcome.err, "p.pb.gz holds another run's profile, so this one is in ");
        assert_leaked("d/p.pb.gz", 200);
        assert_leaked("d/p.*.pb.gz", 100);
        shell_ok("rm up go d/*");
    }
}

Test(names, of_two_writers_at_the_same_moment_one_gives_way) {
    shell_ok("echo earlier >p");
    struct wp_file_terms terms = {.spares_since = UINT64_MAX};
    cr_assert(!flock(open("p", O_RDONLY), LOCK_EX));
    cr_assert_eq(wp_file_write_on(&terms, "p", "x", 1, NULL), -EEXIST);
    cr_assert_str_eq(shell_ok("ls -A; cat p").out, "p\nearlier\n");
}

Test(names, a_collector_in_the_background_spares_a_later_run) {
    const char *run = "wickprof run -q --heap-rate 1 --symbols names --";
    shell_ok("%s sh -c 'acts orphan await=end leak >/dev/null 2>&1'", run);
    shell_ok("%s acts leak leak; touch end", run);
    wait_until("test -e wickprof.[0-9]*.pb.gz");
    assert_leaked("wickprof.[0-9]*.pb.gz", 100);
    assert_leaked("wickprof.pb.gz", 200);
}

Test(names, a_descendant_writes_where_profiling_began) {
    shell_ok("mkdir d away");
    /* Other settings get it a collector of its own, and another output is its own business. */
    shell_ok(WITH_ITS_COLLECTOR "%s sh -c 'cd away; WICKPROF_ROWS=5 acts leak; "
                                "WICKPROF_OUTPUT=own.pb.gz acts leak leak; :'",
             writer(PRELOAD, "d/p.%p.pb.gz", ""));
    assert_leaked("d/*", 100);
    assert_leaked("away/own.pb.gz", 200);
    /* Under this limit there is no collector. */
    assert_contains(shell_ok("rm d/*; ulimit -f 100; %s acts fork chdir=away exec leak",
                             writer(PRELOAD, "d/p.%p.pb.gz", ""))
                        .err,
                    "no collector can run");
    assert_leaked("d/*", 100);
}

Test(names, a_last_dump_that_cannot_be_written_is_saved_elsewhere) {
    build_writer();
    EACH_WRITER(way) {
        pid_t pid = start("%s acts leak mark=up await=go", writer(way, "d/p.pb.gz", ""));
        marked_pid("up");
        shell_ok("rmdir d; touch go");
        struct outcome outcome = finish(pid);
        cr_assert_eq(outcome.status, way == RUN);
        assert_contains(outcome.err, "p.pb.gz: No such file or directory; the profile is in ");
        assert_contains(outcome.err, strtok(shell_ok("ls wickprof-saved.*.pb.gz").out, "\n"));
        assert_leaked("wickprof-saved.*.pb.gz", 100);
        shell_ok("rm up go wickprof-saved.*; mkdir d");
    }
}

Test(names, in_a_shared_folder_it_is_private_and_follows_no_link) {
    EACH_WAY(way) {
        struct outcome outcome = shell("mkdir gone tmp; export TMPDIR=$PWD/tmp; cd gone; %s bash "
                                       "-c 'env -i rmdir $PWD; ln -s target "
                                       "$TMPDIR/wickprof-saved.$$.txt; :'",
                                       PROFILED(.way = way, .output = "p.txt"));
        assert_contains(outcome.err, "-2.txt instead");
        cr_assert_str_eq(
            shell_ok("test ! -e tmp/target && stat -c %%a tmp/*-2.txt && rm -r tmp").out, "600\n");
    }
}
