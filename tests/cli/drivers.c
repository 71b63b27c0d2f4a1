/* `wickprof run --driver`, against the real tools. Each program burns CPU in `hot` and then sleeps
 * in `nap`. A spy takes a second or two to attach, and misses that much, so the programs run for
 * longer and amounts have only an upper bound. */
#include <criterion/criterion.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "reader/net/receiver.h"
#include "support/profiles.h"
#include "support/shell.h"

TestSuite(drivers, .init = enter_loopback_scratch, .fini = leave_scratch);

#define SAMPLES "\"$SOURCE\"/tests/reader/formats/samples/"
#define SECOND 1e9

/* Each takes the seconds to burn and to sleep, echoes its input and exits with 3. */
static const char *perf_program(void) {
    need_program("perf");
    if (shell("perf record -e cpu-clock -o probe.data true").status)
        cr_skip_test("perf cannot record here");
    shell_ok("cc -O2 -static -Wl,--eh-frame-hdr " SAMPLES "busy.c -o busy");
    return "./busy";
}

static const char *py_spy_program(void) {
    need_program("py-spy");
    need_program("python3");
    return "python3 " SAMPLES "busy.py";
}

static const char *rbspy_program(void) {
    need_program("rbspy");
    need_program("ruby");
    return "ruby " SAMPLES "busy.rb";
}

static void need_to_attach(void) {
    if (!shell("[ $(id -u) != 0 ] && grep -v 0 /proc/sys/kernel/yama/ptrace_scope").status)
        cr_skip_test("this user may not read other processes");
}

static void check_run(const char *driver, const char *program) {
    struct outcome outcome =
        shell("echo hello | wickprof run --driver %s -o out.pb.gz -o out.svg -- %s 4 1 'a;b\nc'",
              driver, program);
    cr_assert_eq(outcome.status, 3, "%s", outcome.err);
    cr_assert_str_eq(outcome.out, "hello\n");
    assert_contains(outcome.err, "hot");
    shell_ok("grep -q hot out.svg");
    struct wp_profile *profile = load_profile("out.pb.gz");
    cr_assert_str_eq(column_names(profile), "cpu");
    /* It burns 4 s. A spy may take a second or two to attach, and counts waiting for a core as
     * running. */
    assert_sum(profile, "cpu", 1 * SECOND, profile->duration_nanos, .function = "hot",
               .label = "pid=*");
    assert_sum(profile, "cpu", 0, SUM(profile, "cpu", .function = "hot") / 5.0, .function = "nap");
}

static double stolen_time(void) {
    const char *ticks = shell_ok("awk '/^cpu / { print \"steal=\" $9 }' /proc/stat").out;
    return (double)figure(ticks, "steal") * SECOND / (double)sysconf(_SC_CLK_TCK);
}

/* perf also counts what a hypervisor takes from the program, whose own clock does not. */
Test(drivers, perf_profiles_a_static_program) {
    double before = stolen_time();
    check_run("perf", perf_program());
    double stolen = WP_MIN(stolen_time() - before, 2 * SECOND); /* so that double counting fails */
    assert_sum(load_profile("out.pb.gz"), "cpu", 3.6 * SECOND, 4.4 * SECOND + stolen,
               .function = "main", .label = "thread=busy");
}

Test(drivers, perf_needs_no_root) {
    const char *program = perf_program();
    const char *as_nobody = AS_NOBODY "env HOME=.";
    if (shell("chmod 777 . && %s perf record -e cpu-clock -o nobody.data true", as_nobody).status)
        cr_skip_test("perf cannot be run as another user here");
    struct outcome outcome =
        shell("cp -r $STAGE copy && %s copy/bin/wickprof run --driver perf -- %s 0.5 0", as_nobody,
              program);
    cr_assert_eq(outcome.status, 3, "%s", outcome.err);
    assert_some(load_profile("wickprof.pb.gz"), "cpu", .function = "main");
}

Test(drivers, py_spy) {
    check_run("py-spy", py_spy_program());
    assert_some(load_profile("out.pb.gz"), "cpu", .root = "<module>", .label = "thread=MainThread");
}

Test(drivers, rbspy) {
    check_run("rbspy", rbspy_program());
}

static void check_wall(const char *driver, const char *program) {
    need_to_attach();
    shell_ok("wickprof run --driver %s -t wall -o out.pb.gz -- sh -c '%s 0 6; true'", driver,
             program);
    struct wp_profile *profile = load_profile("out.pb.gz");
    /* py-spy looks at random intervals, so the number of its samples varies. */
    assert_sum(profile, "wall", 1 * SECOND, 8 * SECOND, .function = "nap");
}

Test(drivers, py_spy_sees_a_sleeping_child) {
    check_wall("py-spy", py_spy_program());
}

Test(drivers, rbspy_sees_a_sleeping_child) {
    check_wall("rbspy", rbspy_program());
}

static void check_attach(const char *driver, const char *program) {
    pid_t target = start("%s 100 0", program);
    pid_t run = start("wickprof run --driver %s --pid %d --interval 1s --delta -o d.%%n.folded "
                      "-o d.%%n.pb.gz",
                      driver, (int)target);
    wait_until("[ $(grep -l hot d.*.folded | wc -l) -ge 2 ]");
    kill(run, SIGTERM);
    struct outcome outcome = finish(run);
    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
    cr_assert(!kill(target, SIGUSR1));
    cr_assert_eq(finish(target).status, 128 + SIGUSR1, "the process must outlive the recording");
    assert_some(load_profiles("d.*.pb.gz"), "cpu", .function = "hot");
}

Test(drivers, perf_attaches) {
    check_attach("perf", perf_program());
}

Test(drivers, py_spy_attaches) {
    need_to_attach();
    check_attach("py-spy", py_spy_program());
}

Test(drivers, rbspy_attaches) {
    need_to_attach();
    check_attach("rbspy", rbspy_program());
}

Test(drivers, pushes_add_up_to_the_profile) {
#ifndef HAVE_LIBCURL
    cr_skip_test("built without libcurl");
#endif
    need_to_attach();
    const char *program = py_spy_program();
    shell_ok("wickprof run --driver py-spy --push http://127.0.0.1:%d --service job --interval 1s "
             "-o out.pb.gz -- sh -c '%s 4 0; true'",
             start_receiver(""), program);
    int64_t total = sum_all(load_profile("out.pb.gz"), "cpu");
    cr_assert_gt(total, 0);
    cr_assert_eq(stored("process_cpu:cpu", ""), total);
}

Test(drivers, serves_dumps_and_passes_signals_on) {
#ifndef HAVE_LIBMICROHTTPD
    cr_skip_test("built without libmicrohttpd");
#endif
    const char *program = perf_program();
    need_program("curl");
    int port = reserve_port();
    pid_t run =
        start("wickprof run --driver perf --http %d -o out.folded -- %s 100 0", port, program);
    wait_until("curl -s '127.0.0.1:%d/debug/pprof/profile?seconds=1' | "
               "wickprof convert - -o - --format folded | grep -q 'main;hot'",
               port);
    kill(run, SIGUSR2);
    wait_until("cat out*.folded | grep -q 'main;hot'");
    kill(run, SIGTERM);
    cr_assert_eq(finish(run).status, 128 + SIGTERM);
}

Test(drivers, an_empty_profile_says_why) {
    need_program("py-spy");
    assert_contains(shell_ok("wickprof run --driver py-spy -- sleep 0.3").err, "took no samples");
}

/* As with Python 3.10, the first round has no kernel ids, and so has the sleeping thread. */
Test(drivers, py_spy_never_counts_sleeping_as_cpu) {
    shell_ok("mkdir bin; cat >bin/py-spy <<'END'\n#!/bin/sh\n"
             "case $* in *--gil*) f=hot ;; *) f=nap ;; esac\n"
             "echo \"process 1:\\\"python\\\";thread (0x7F00);$f (a.py:1) 5\" >&3; touch $f\n"
             "END\nchmod +x bin/py-spy");
    struct outcome outcome = shell_ok("PATH=$PWD/bin:$PATH wickprof run -q --driver py-spy -- "
                                      "sh -c 'until [ -e hot ]; do sleep 0.05; done'");
    assert_contains(outcome.err, "hold the GIL");
    assert_some(load_profile("wickprof.pb.gz"), "cpu", .function = "hot");
    assert_none(load_profile("wickprof.pb.gz"), "cpu", .function = "nap");
}

static void assert_refused(const char *command, const char *message) {
    struct outcome outcome = shell("%s", command);
    cr_assert_neq(outcome.status, 0, "%s", command);
    assert_contains(outcome.err, message);
    shell_ok("[ ! -e ran ]");
}

Test(drivers, mistakes_are_refused_before_the_program_starts) {
    assert_refused("PATH=$STAGE/bin wickprof run --driver rbspy -- /bin/touch ran",
                   "install it with");
    assert_refused("wickprof run --driver perf -t heap -- touch ran", "records only cpu");
    assert_refused("wickprof run --driver py-spy -t cpu,wall -- touch ran", "either cpu or wall");
    assert_refused("wickprof run --pid $$", "--driver");
    assert_refused("wickprof run --driver perf --pid $$ -- touch ran", "not both");
    shell_ok(
        "mkdir bin; printf '#!/bin/sh\\necho not allowed >&2; exit 1' >bin/perf; chmod +x bin/*");
    assert_refused("PATH=$PWD/bin:$PATH wickprof run --driver perf -- touch ran", "not allowed");
    assert_refused("true & wait; PATH=$PWD/bin:$PATH wickprof run --driver perf --pid $!",
                   "No such process");
    assert_refused("PATH=$PWD/bin:$PATH wickprof run --driver perf -o /absent/x.svg -- touch ran",
                   "cannot write");
}
