/* Other tools, other C libraries and the loader go on as they do without us. */
#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "support/recording.h"

TestSuite(neighbours, .init = enter_with_programs, .fini = leave_scratch);

#define PROGRAMS "$SOURCE/tests/host/programs"
#define COMPILE " -O1 -g -pthread -D_GNU_SOURCE -I$SOURCE/tests "

/* Older runtimes cannot start where addresses are as random as newer kernels make them. */
static void check_sanitizer(const char *compiler, const char *runner) {
    if (shell("%s" COMPILE PROGRAMS "/sanitized.c -o checked && setarch -R %s ./checked", compiler,
              runner)
            .status)
        cr_skip_test("%s %s does not work here", compiler, runner);
    const char *options[] = {"", "types=all hz=250"};
    for (size_t i = 0; i < WP_COUNT(options); i++) {
        EACH_WAY(way) {
            struct outcome outcome = shell_ok("setarch -R %s %s ./checked",
                                              PROFILED(.way = way, .options = options[i]), runner);
            cr_assert_str_eq(outcome.out, "ok\n");
            assert_lacks(outcome.err, "==");
        }
    }
}

Test(neighbours, gccs_thread_sanitizer_reports_nothing) {
    check_sanitizer("gcc -fsanitize=thread", "");
}

Test(neighbours, clangs_thread_sanitizer_reports_nothing) {
    check_sanitizer("clang -fsanitize=thread", "");
}

Test(neighbours, the_address_sanitizer_starts_and_reports_nothing) {
    check_sanitizer("gcc -fsanitize=address", "");
}

Test(neighbours, valgrind_reports_nothing) {
    check_sanitizer("gcc", "valgrind -q --error-exitcode=9");
}

Test(neighbours, another_preload_sees_each_call_once) {
    const char *other = "$BUILD/tests/host/programs/interposer.so";
    shell_ok("LD_PRELOAD=%s interposed", other);
    EACH_WAY(way) {
        struct wp_profile *profile =
            RECORD("interposed", .way = way, .allocator = other, .options = "heap_rate=1").profile;
        assert_sum(profile, "alloc_space", 100, 100, .leaf = "main");
        profile = RECORD("acts contend", .way = way, .allocator = other).profile;
        assert_sum(profile, "mutex_count", 1, 1, .function = "hold");
    }
}

Test(neighbours, a_child_on_musl_starts) {
    need_program("musl-gcc");
    shell_ok("musl-gcc" COMPILE PROGRAMS "/sanitized.c -o on_musl");
    EACH_WAY(way) {
        struct outcome outcome = shell_ok("%s sh -c './on_musl; :'", PROFILED(.way = way));
        cr_assert_str_eq(outcome.out, "ok\n", "%s", outcome.err);
    }
}

Test(neighbours, under_gvisor_cpu_is_off_until_it_is_named) {
    const char *gvisor = "runsc --root $PWD/state --network=none --ignore-cgroups do";
    need_root();
    if (shell("%s true", gvisor).status)
        cr_skip_test("gVisor does not run here");
    /* Its files vanish with it. */
    EACH_WAY(way) {
        const char *said = shell_ok("%s sh -c '%s sleep_not_interrupted; :' 2>&1 | cat", gvisor,
                                    PROFILED(.way = way))
                               .out;
        assert_contains(said, "ok\n");
        assert_contains(said, "cpu is off, because under gVisor");
        said = shell_ok("%s sh -c '%s acts burn=300; wickprof report out.pb.gz' 2>&1 | cat", gvisor,
                        PROFILED(.way = way, .options = "types=cpu"))
                   .out;
        assert_contains(said, "hot_loop");
        assert_lacks(said, "[unknown]");
    }
}

Test(neighbours, waits_that_unmask_signals_run_the_handler) {
    check_unharmed("", "masked_waits");
}

Test(neighbours, key_0_and_a_mutexs_owner_are_as_glibc_leaves_them) {
    check_unharmed("", "assumes_libc");
}

Test(neighbours, exit_from_a_handler_that_interrupted_malloc_writes_the_profile) {
    check_unharmed("", "exits_in_malloc");
    shell_ok("mkdir alone; cp -r $STAGE/lib alone; rm alone/lib/wickprof/wickprof-collector");
    shell_ok("LD_PRELOAD=alone/lib/libwickprof.so WICKPROF_SIGNAL=none WICKPROF_HEAP_RATE=1 "
             "exits_in_malloc");
    cr_assert_gt(SUM(load_profile("wickprof.pb.gz"), "alloc_space", .function = "host_allocate"),
                 0);
}

Test(neighbours, a_constructor_can_serve_and_dump) {
    shell_ok("cc -shared -fPIC -DPLUGIN -I$STAGE/include" COMPILE PROGRAMS
             "/starts_in_loader.c -L$STAGE/lib -Wl,-rpath,$STAGE/lib -lwickprof -o plugin.so");
    cr_assert_str_eq(shell_ok("starts_in_loader ./plugin.so").out, "ok\n");
    cr_assert_str_eq(column_names(load_profile("out.pb.gz")), "cpu");
}

Test(neighbours, starting_is_safe_beside_dlclose) {
    cr_assert_str_eq(shell_ok("starts_in_loader $LIB").out, "ok\n");
}

Test(neighbours, a_function_is_found_only_if_the_c_library_has_it) {
    need_program("python3");
    const char *look = "python3 -c 'import ctypes; print([hasattr(ctypes.CDLL(None), name) for "
                       "name in (\"pidfd_spawn\", \"epoll_pwait2\", \"sem_clockwait\")])'";
    cr_assert_str_eq(shell_ok("%s %s", PROFILED(0), look).out, shell_ok("%s", look).out);
}

Test(neighbours, gprof_and_we_each_count_our_own_samples) {
    unsetenv("GMON_OUT_PREFIX"); /* Criterion sets it */
    shell_ok("gcc -pg" COMPILE PROGRAMS "/gprof_user.c -o counted");
    EACH_WAY(way) {
        struct wp_profile *profile =
            RECORD("./counted", .way = way, .options = "types=cpu hz=1000").profile;
        assert_sum(profile, "cpu", 200e6, 400e6, .function = "main");
        const char *seconds =
            shell_ok("gprof -b -p counted | awk '$1 ~ /^[0-9]/ {s = $2} END {print s + 0}'").out;
        cr_assert(strtod(seconds, NULL) > 0 && strtod(seconds, NULL) < 0.6,
                  "gprof counts %s seconds of 0.3", seconds);
    }
}

Test(neighbours, a_child_that_is_noticed_late_keeps_its_pages) {
    cr_assert_str_eq(RECORD("forks_unseen", .options = "types=cpu,heap").outcome.out, "ok\n");
}
