/* What cannot work is said, with what to do; nothing is silently empty. */
#include <criterion/criterion.h>
#include <string.h>
#include <unistd.h>

#include "support/recording.h"

TestSuite(refusals, .init = enter_with_programs, .fini = leave_scratch);

static const struct {
    const char *options, *output, *named[2];
} mistakes[] = {
    {"types=cpu,heep", NULL, {"heep", "inuse_space"}},
    {"unwind=magic", NULL, {"magic", "libunwind"}},
    {"hz=0", NULL, {"hz", "4000"}},
    {"heap_rate=lots", NULL, {"lots", "heap"}},
    {"signal=KILL", NULL, {"KILL", "signal"}},
    {"hertz=5", NULL, {"choose from", "hz"}},
    {NULL, "absent/out.pb.gz", {"absent", "No such file"}},
    {NULL, "out.%z.pb.gz", {"%z", "%p"}},
};

Test(refusals, the_command_refuses_before_the_program_starts) {
    for (size_t i = 0; i < WP_COUNT(mistakes); i++) {
        struct outcome outcome = shell("%s touch started", PROFILED(.options = mistakes[i].options,
                                                                    .output = mistakes[i].output));
        cr_assert_eq(outcome.status, 2, "%s: %s", mistakes[i].named[0], outcome.err);
        assert_contains(outcome.err, mistakes[i].named[0]);
        assert_contains(outcome.err, mistakes[i].named[1]);
        cr_assert_str_empty(shell_ok("ls -A").out);
    }
}

Test(refusals, preloaded_it_costs_one_line_and_the_program_runs_unprofiled) {
    for (size_t i = 0; i < WP_COUNT(mistakes); i++) {
        struct outcome outcome = shell(
            "%s acts leak burn=20 exit=7",
            PROFILED(.way = PRELOAD, .options = mistakes[i].options, .output = mistakes[i].output));
        cr_assert_eq(outcome.status, 7);
        cr_assert_eq(count_lines(outcome.err), 1, "%s: %s", mistakes[i].named[0], outcome.err);
        assert_contains(outcome.err, mistakes[i].named[0]);
        assert_contains(outcome.err, mistakes[i].named[1]);
        cr_assert_str_empty(shell_ok("ls -A").out);
    }
}

Test(refusals, a_missing_program_gives_127_and_keeps_an_old_profile) {
    struct outcome outcome = shell("echo old >wickprof.pb.gz; wickprof run -- no-such-program");
    cr_assert_eq(outcome.status, 127);
    assert_contains(outcome.err, "no-such-program");
    cr_assert_str_eq(shell_ok("cat wickprof.pb.gz").out, "old\n");
    cr_assert_eq(shell("wickprof run").status, 2);
}

static void assert_no_silent_profile(void) {
    struct wp_profile *profile = take_profile();
    if (profile)
        assert_contains(comments_of(profile), "warning: ");
}

Test(refusals, a_static_program_is_pointed_to_the_perf_driver) {
    if (shell("echo 'int main(void) { return 0; }' | cc -static -x c -o fixed -").status)
        cr_skip_test("static linking is not available");
    struct outcome outcome = shell("%s ./fixed", PROFILED(0));
    assert_contains(outcome.err, "static");
    assert_contains(outcome.err, "--driver");
    assert_no_silent_profile();
}

Test(refusals, a_setuid_program_is_named_as_such) {
    need_root();
    shell_ok("cp $(command -v acts) raised && chown 65534 raised && chmod u+s raised");
    assert_contains(shell("%s ./raised burn=20", PROFILED(0)).err, "setuid");
    assert_no_silent_profile();
}

Test(refusals, a_setuid_program_ignores_the_environment) {
    need_root();
    const char *run = "WICKPROF_TYPES=cpu WICKPROF_OUTPUT=out.pb.gz ./linked burn=50";
    shell_ok("chmod 777 . && cp -r $STAGE/lib lib && "
             "cc -O2 -D_GNU_SOURCE -I$SOURCE/tests -o linked $SOURCE/tests/programs/acts.c "
             "-pthread -Llib -Wl,--no-as-needed,-rpath,$PWD/lib -lwickprof");
    shell_ok("./linked burn=50 && ! ls *.pb.gz"); /* linked, it is dormant until asked */
    shell_ok("%s && rm out.pb.gz", run);
    shell_ok("chown 65534 linked && chmod u+s linked && %s", run);
    if (shell("findmnt -no OPTIONS -T . | grep nosuid || grep 'NoNewPrivs:.1' /proc/self/status")
            .status)
        cr_assert(access("out.pb.gz", F_OK));
}

static void check_heap_is_explained(const char *prefix, const char *program) {
    struct outcome outcome = shell_ok("%s %s leak burn=100 contend", prefix, program);
    struct wp_profile *profile = take_profile();
    assert_contains(outcome.err, "heap");
    assert_some(profile, "cpu", .function = "hot_loop");
    assert_some(profile, "mutex_count", .function = "hold");
    assert_contains(comments_of(profile), "warning: ");
}

Test(refusals, an_allocator_inside_the_executable_is_explained_and_the_rest_works) {
    EACH_WAY(way) {
        check_heap_is_explained(PROFILED(.way = way), "acts_with_allocator");
    }
}

Test(refusals, so_is_an_allocator_that_was_preloaded_first) {
    need_library("libjemalloc.so.2");
    check_heap_is_explained("env LD_PRELOAD=\"libjemalloc.so.2 $LIB\" WICKPROF_OUTPUT=out.pb.gz",
                            "acts");
}
