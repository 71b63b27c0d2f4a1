/* wickprof attach, on hosts that check for themselves that they come to no harm. */
#include <criterion/criterion.h>
#include <signal.h>
#include <string.h>

#include "cli/inject/stub.h"
#include "support/profiles.h"
#include "support/recording.h"
#include "support/shell.h"

TestSuite(attach, .init = enter_with_programs, .fini = leave_scratch);

#if WP_CAN_INJECT

#define ATTACH "wickprof attach --symbols names "

static pid_t start_host(const char *command) {
    pid_t host = start("%s >log", command);
    wait_until("grep -q ready log");
    if (shell("true </proc/%d/mem", host).status)
        cr_skip_test("this user may not read other processes");
    return host;
}

static void end_host(pid_t host) {
    kill(host, SIGTERM);
    int status = finish(host).status;
    cr_assert_str_eq(shell_ok("cat log").out, "ready\nok\n");
    cr_assert_eq(status, 0);
}

static void await_clean(pid_t host) {
    wait_until("! grep -sx wickprof /proc/%d/task/*/comm && ! grep -s "
               "'wickprof-store\\|perf_event\\|^signal: 2[67]/' "
               "/proc/%d/maps /proc/%d/timers",
               host, host, host);
}

/* It records until it gets a signal. */
static pid_t start_attach(const char *options, pid_t host) {
    pid_t command = start(ATTACH "%s %d 2>summary", options, host);
    wait_until("grep -q 'attach' summary");
    assert_contains(shell_ok("cat summary").out, "attached to");
    return command;
}

static void await_samples(pid_t command, const char *test) {
    wait_until("kill -USR2 %d; %s", command, test);
}

static const char *end_attach(pid_t command) {
    kill(command, SIGTERM);
    cr_assert_eq(finish(command).status, 0, "%s", shell("cat summary").out);
    return shell_ok("cat summary").out;
}

#define HAS(type, pattern)                                                                         \
    "wickprof report -t " type                                                                     \
    " --group-by process -o - --format folded out.pb.gz | grep -q '" pattern "'"

Test(attach, it_records_the_threads_that_are_there_and_can_do_so_again) {
    pid_t host = start_host("attach_host holding holding leaking");
    for (int visit = 0; visit < 2; visit++) {
        shell_ok("rm -f out.pb.gz summary");
        pid_t command = start_attach("--heap-rate 1 -o out.pb.gz", host);
        await_samples(command,
                      HAS("cpu", "leaking") " && " HAS("inuse_space", "leaking") " && " HAS(
                          "mutex_duration", "holding"));
        assert_contains(end_attach(command), "Live heap since attach");
        struct wp_profile *profile = load_profile("out.pb.gz");
        int64_t blocks = SUM(profile, "alloc_objects", .function = "leaking");
        cr_assert_gt(blocks, 0);
        /* One may have been on its way at the end. */
        assert_sum(profile, "inuse_space", 1000 * (blocks - 1), 1000 * (blocks + 1),
                   .function = "leaking");
        assert_some(profile, "resident_space", .label = "resident_kind=file");
        await_clean(host);
    }
    end_host(host);
}

Test(attach, what_the_host_uses_afterwards_is_not_counted) {
    need_program("python3");
    pid_t host = start_host("attach_host computing");
    shell_ok("wickprof attach --seconds 200ms --json -o out.pb.gz %d >at_once && "
             "wickprof report --json out.pb.gz >later && python3 -c \"import json; "
             "a, b = (json.load(open(name))['elapsed'] for name in ('at_once', 'later')); "
             "assert a and a == b, (a, b)\"",
             host);
    end_host(host);
}

Test(attach, json_takes_the_place_of_the_summary) {
    need_program("python3");
    pid_t host = start_host("attach_host leaking");
    pid_t command = start_attach("--json -t heap --heap-rate 1 -o out.pb.gz >printed", host);
    await_samples(command, HAS("alloc_space", "leaking"));
    assert_lacks(end_attach(command), "Allocated");
    assert_contains(shell_ok("cat printed").out, "{\"function\":\"leaking\"");
    shell_ok("wickprof report --json out.pb.gz >reported && python3 -c 'import json; "
             "a, b = (json.load(open(name)) for name in (\"printed\", \"reported\")); "
             "assert a == b and a[\"exit_status\"] is None, (a, b)'");
    end_host(host);
}

Test(attach, it_covers_children_from_before_and_after) {
    pid_t host = start_host("attach_host branching");
    pid_t command = start_attach("-t cpu -o out.pb.gz", host);
    shell_ok("touch branch");
    await_samples(command,
                  "test $(wickprof report --group-by thread -o - --format folded out.pb.gz | "
                  "grep -o 'elder\\|younger' | sort -u | wc -l) = 2");
    kill(command, SIGKILL);
    finish(command);
    wait_until(
        "for pid in %d $(pgrep -P %d); do ! grep -s wickprof-store /proc/$pid/maps || exit; done",
        host, host);
    end_host(host);
}

static void attach_again_and_again(const char *habits) {
    pid_t host = start_host(habits);
    for (int cycle = 0; cycle < 3; cycle++) {
        shell_ok("wickprof attach -q --symbols none --seconds 10ms --hz 1000 -o out.pb.gz %d",
                 host);
        await_clean(host);
    }
    end_host(host);
}

/* The gate for forks goes after the first library's variables, where the loader leaves the bytes
 * that follow them in the file. */
Test(attach, what_a_library_has_after_its_variables_does_not_matter) {
    shell_ok("printf '%%s\\n' .data '.byte 1' '.section .junk' '.fill 8192, 1, 85' | "
             "cc -shared -nostdlib -Wl,-z,noexecstack -x assembler - -o junk.so");
    pid_t host = start_host("env LD_PRELOAD=./junk.so attach_host sleeping");
    end_attach(start_attach("-o out.pb.gz", host));
    await_clean(host);
    const char *gate =
        shell_ok("end=0x$(grep 'rw.*junk.so' /proc/%d/maps | cut -d' ' -f1 | cut -d- -f2); "
                 "dd bs=1 skip=$((end - 12)) count=12 </proc/%d/mem | od -An -td4 | xargs",
                 host, host)
            .out;
    cr_assert_str_eq(gate, "0 0 1\n", "not open, with no fork, and registered: %s", gate);
    end_host(host);
}

#define HABIT(name)                                                                                \
    Test(attach, a_host_is_not_harmed_while_##name) {                                              \
        attach_again_and_again("attach_host " #name);                                              \
    }

HABIT(allocating)
HABIT(loading)
HABIT(forking)
HABIT(handling)
HABIT(computing)
HABIT(sleeping)
HABIT(writing)
HABIT(waking)
HABIT(dozing)
HABIT(copying)
HABIT(nesting)

Test(attach, a_small_signal_stack_gets_no_sample) {
    pid_t host = start_host("attach_host cramping");
    pid_t command = start_attach("-t cpu --hz 1000 -o out.pb.gz", host);
    await_samples(command, HAS("cpu", "cramping"));
    end_attach(command);
    end_host(host);
}

Test(attach, a_variable_that_holds_malloc_follows_it) {
    pid_t host = start_host("attach_host remembering");
    wait_until("readlink copy");
    pid_t command = start_attach("-t heap --heap-rate 1 -o out.pb.gz", host);
    await_samples(command, HAS("alloc_space", "remembering"));
    wait_until("rm copy; sleep .01; test \"$(readlink copy)\" = same");
    end_attach(command);
    await_clean(host);
    wait_until("rm copy; sleep .01; test \"$(readlink copy)\" = same");
    end_host(host);
}

Test(attach, a_child_that_it_never_got_into_is_named) {
    pid_t host = start_host("attach_host hiding");
    wait_until("test -e hidden && grep -q ') S ' /proc/$(pgrep -P %d)/stat", host);
    pid_t command = start_attach("-t cpu -o out.pb.gz", host);
    await_samples(command, "test -e out.pb.gz");
    end_attach(command);
    assert_contains(comments_of(load_profile("out.pb.gz")), "for attach_host, ");
    end_host(host);
}

Test(attach, it_follows_a_child_from_program_to_program) {
    pid_t host = start_host("attach_host spawning");
    pid_t command = start_attach("-t cpu -o out.pb.gz", host);
    shell_ok("touch spawn");
    await_samples(command, HAS("cpu", "leaking"));
    end_attach(command);
    end_host(host);
}

Test(attach, also_through_an_exec_that_no_hook_sees) {
    pid_t host = start_host("attach_host slipping");
    pid_t command = start_attach("-t heap --heap-rate 1 -o out.pb.gz", host);
    shell_ok("touch slip");
    await_samples(command, HAS("alloc_space", "leaking"));
    end_attach(command);
    kill(host, SIGTERM);
    cr_assert_eq(finish(host).status, 0);
}

Test(attach, dump_asks_it_meanwhile) {
    if (shell("unshare -rn true").status)
        cr_skip_test("namespaces are not permitted");
    shell_ok("unshare -rn sh -ec 'attach_host leaking >log & host=$!; until grep -qs ready log; do "
             "sleep .01; done; " ATTACH
             "--heap-rate 1 $host 2>summary & until grep -qs attach summary; do sleep .01; done; "
             "until wickprof dump -o dump.txt $host && grep -q leaking dump.txt; do kill -0 $!; "
             "done; kill $! $host; wait'");
    assert_contains(shell_ok("wickprof report wickprof.pb.gz; cat log").out, "ready\nok\n");
}

Test(attach, no_call_leads_to_us_afterwards) {
    pid_t host = start_host("env LD_PRELOAD=libgcc_s.so.1 attach_host telling");
    pid_t command = start_attach("-t heap -o out.pb.gz", host);
    wait_until("readlink malloc | grep -q libwickprof && readlink register | grep -q libwickprof");
    end_attach(command);
    wait_until("readlink malloc | grep -q libc.so && readlink register | grep -q libgcc_s");
    end_host(host);
}

Test(attach, a_process_that_records_already_is_only_looked_at) {
    pid_t host = start_host(
        "env LD_PRELOAD=$LIB WICKPROF_HEAP_RATE=1 WICKPROF_OUTPUT=own.pb.gz attach_host leaking");
    assert_contains(shell_ok(ATTACH "--seconds 200ms -o out.pb.gz %d", host).err,
                    "recording in it already");
    assert_lacks(shell_ok("cat /proc/%d/maps", host).out, "memfd:libwickprof");
    cr_assert_geq(load_profile("out.pb.gz")->duration_nanos, 200e6);
    end_host(host);
}

Test(attach, a_library_that_is_there_but_idle_is_used) {
    shell_ok("cc -O2 -D_GNU_SOURCE -I$SOURCE/tests -pthread $SOURCE/tests/programs/attach_host.c "
             "-o linked -ldl "
             "-Wl,--no-as-needed $LIB -Wl,-rpath,$STAGE/lib");
    pid_t host = start_host("./linked leaking");
    pid_t command = start_attach("--heap-rate 1 -o out.pb.gz", host);
    await_samples(command, HAS("inuse_space", "leaking"));
    assert_lacks(shell_ok("cat /proc/%d/maps", host).out, "memfd:libwickprof");
    end_attach(command);
    await_clean(host);
    end_host(host);
}

/* Its root has only its own files, at paths that we do not have. */
Test(attach, a_container_is_reached_from_outside) {
    need_root();
    if (shell("unshare -Urmpnf true").status)
        cr_skip_test("namespaces are not permitted");
    shell_ok("chmod 755 . && mkdir -p root/proc && cp $(command -v attach_host) root/server && "
             "cp --parents $(ldd root/server | grep -o '/[^ ]*') root");
    pid_t outer = start_host(
        AS_NOBODY
        "unshare -Urmpnf --kill-child --root root --mount-proc /server leaking branching");
    pid_t host = (pid_t)figure(shell_ok("echo pid=$(pgrep -P %d)", outer).out, "pid");
    pid_t command = start_attach("--heap-rate 1 -o out.pb.gz", host);
    shell_ok("touch root/branch");
    await_samples(command, "test $(wickprof report -t inuse_space --focus leaking --group-by pid "
                           "-o - --format folded out.pb.gz | "
                           "cut -d';' -f1 | sort -u | wc -l) = 3");
    end_attach(command);
    await_clean(host);
    kill(host, SIGTERM);
    cr_assert_eq(finish(outer).status, 0);
}

static void check_refusal(pid_t pid, const char *before, const char *cause) {
    struct outcome attach =
        shell("%s wickprof attach --seconds 1 -o /dev/null --format txt %d", before, pid);
    cr_assert_eq(attach.status, 1, "%s", attach.err);
    assert_contains(attach.err, cause);
    assert_contains(attach.err, "--driver perf");
    assert_contains(attach.err, *before ? "[not examined]" : "[file ");
    assert_lacks(shell("cat /proc/%d/maps", pid).out, "libwickprof");
}

static void check_foretold(pid_t pid, const char *cause) {
    check_refusal(pid, "", cause);
    assert_contains(shell("wickprof doctor %d | tr -s ' \\n' ' '", pid).out, cause);
}

Test(attach, a_stopped_process_is_refused) {
    pid_t host = start_host("attach_host sleeping");
    assert_contains(shell("wickprof doctor %d", host).out, "would be paused");
    kill(host, SIGSTOP);
    wait_until("grep -q 'T (stopped)' /proc/%d/status", host);
    check_foretold(host, "kill -CONT");
}

Test(attach, so_is_a_static_or_traced_one) {
    shell_ok(
        "echo 'int main() { prctl(0x59616d61, -1L); if (getenv(\"TRACED\")) ptrace(0, 0, 0, 0); "
        "write(1, \"ready\", 5); pause(); }' | cc -w -std=gnu89 -include stdlib.h -static -xc - -o "
        "idle");
    check_foretold(start_host("./idle"), "statically linked");
    shell_ok("rm log");
    check_foretold(start_host("env TRACED=1 ./idle"), "is tracing it");
}

Test(attach, so_is_another_users) {
    need_root();
    shell_ok("chmod 755 . && cp -r $STAGE stage");
    pid_t host = start_host("attach_host sleeping");
    check_refusal(host, "PATH=$PWD/stage/bin:$PATH " AS_NOBODY, "another user; use sudo");
    end_host(host);
}

Test(attach, so_is_one_whose_seccomp_filter_could_kill_it) {
    pid_t host = start_host("env FORBID=restart attach_host leaking");
    check_refusal(host, "", "could kill it");
    end_host(host);
}

Test(attach, a_filter_that_we_can_keep_within_is_no_obstacle) {
    need_root();
    pid_t host = start_host("env FORBID=perf attach_host leaking");
    if (strstr(shell("wickprof doctor %d", host).out, "cannot attach"))
        cr_skip_test("this needs root");
    pid_t command = start_attach("-t cpu --clock perf -o out.pb.gz", host);
    await_samples(command, HAS("cpu", "leaking"));
    end_attach(command);
    end_host(host);
}

Test(attach, dump_points_to_it) {
    if (shell("unshare -rn true").status)
        cr_skip_test("namespaces are not permitted");
    assert_contains(shell("unshare -rn sh -c 'wickprof dump $$; true'").err, "`wickprof attach ");
}

Test(attach, what_is_no_process_is_named) {
    assert_contains(shell("wickprof attach 2147483647").err, "no such process");
    cr_assert_eq(shell("wickprof attach nginx").status, 2);
}

#else

Test(attach, other_platforms_refuse_it) {
    assert_contains(shell("wickprof attach $$").err, "only on x86-64 and AArch64 with glibc");
}

#endif
