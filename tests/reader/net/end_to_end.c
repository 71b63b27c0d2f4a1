/* Endpoints and pushes on the real recorder: from `wickprof run`, plain preload and the API. */
#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "reader/net/build.h"
#include "reader/net/receiver.h"
#include "support/profiles.h"
#include "support/shell.h"

#define BLOCK (INT64_C(64) << 20)
#define GET "curl -sSf http://127.0.0.1:%d/debug/pprof/"

enum way { BY_RUN, BY_PRELOAD, BY_API };

TestSuite(end_to_end, .init = enter_loopback_scratch, .fini = leave_scratch);

static pid_t start_service(enum way way, const char *option, const char *value) {
    shell_ok(STAGED_CC NET_PROGRAM("service.c") " -o service %s",
             way == BY_API ? "-DLINKED" STAGED_LIBS : "");
    if (way == BY_RUN)
        return start("wickprof run -q --%s %s -- ./service", option, value);
    if (way == BY_PRELOAD)
        return start(WITH_ITS_COLLECTOR "env LD_PRELOAD=$LIB WICKPROF_%s=%s ./service",
                     strcmp(option, "http") ? "PUSH" : "HTTP", value);
    return start("./service %s %s", option, value);
}

static void end_service(pid_t service) {
    shell_ok("touch go1 go2");
    struct outcome outcome = finish(service);
    cr_assert_eq(outcome.status, 0, "%s%s", outcome.out, outcome.err);
}

/* A program does not wait for its collector to take it in, so the first answers may lack it. */
static void await_first_step(int port) {
    wait_until("test -e done1 && " GET "heap?debug=1 | grep -q first_step", port);
}

static void check_endpoints(enum way way) {
    need_program("curl");
    need_program("python3");
    char address[16];
    int port = reserve_port();
    snprintf(address, sizeof address, "%d", port);
    pid_t service = start_service(way, "http", address);
    await_first_step(port);
    shell_ok(GET "allocs -o allocs.gz", port);
    cr_assert_eq(SUM(load_profile("allocs.gz"), "alloc_space", .function = "first_step"), BLOCK);
    assert_contains(shell_ok(GET "cmdline", port).out, "./service");
    shell_ok(GET "peak -o peak.gz && " GET "resident -o resident.gz", port, port);
    int64_t peak = SUM(load_profile("peak.gz"), "peak_space", .function = "first_step");
    int64_t code = SUM(load_profile("resident.gz"), "resident_space", .leaf = "[file service]");
    /* The API's WICK_DEFAULT has neither. */
    cr_assert_eq(peak, way == BY_API ? 0 : BLOCK);
    cr_assert_eq(code > 0, way != BY_API);
    assert_contains(shell_ok(GET "flamegraph.svg?types=alloc_space", port).out, "first_step");

    pid_t open_window = start(GET "profile?seconds=3600", port);
    pid_t alloy = start(PYTHON "clients.py alloy %d", port);
    wait_until("test -e scraped");
    shell_ok("touch go1");
    wait_until("test -e done2 && touch changed");
    struct outcome sent = finish(alloy);
    cr_assert_eq(sent.status, 0, "%s", sent.err);
    assert_contains(sent.out, "main;second_step 134217728\n");
    assert_lacks(sent.out, "first_step");
    end_service(service);
    cr_assert_neq(finish(open_window).status, 0);
}

/* Over TLS, and with the whole of it left to the exit, when OpenSSL would be shutting down. */
static void check_push(enum way way) {
    char url[64];
    make_certificate("IP:127.0.0.1");
    snprintf(url, sizeof url, "https://127.0.0.1:%d", start_receiver("--tls server.pem"));
    setenv("WICKPROF_PUSH_CA", "ca.pem", 1);
    setenv("WICKPROF_PUSH_DEADLINE", "60s", 1);
    end_service(start_service(way, "push", url));
    cr_assert_eq(stored("memory:alloc_space", "_step\t"), 3 * BLOCK);
    cr_assert_gt(stored("process_cpu:cpu", "second_step"), 0);
    cr_assert_eq(stored("memory:alloc_space", ""), stored("memory:alloc_space", "name=service"));
    cr_assert_eq(stored("memory:alloc_space", "pid="), 0);
}

Test(end_to_end, run_serves) {
    check_endpoints(BY_RUN);
}

Test(end_to_end, preload_serves) {
    check_endpoints(BY_PRELOAD);
}

Test(end_to_end, the_api_serves) {
    check_endpoints(BY_API);
}

Test(end_to_end, run_pushes) {
    check_push(BY_RUN);
}

Test(end_to_end, preload_pushes) {
    check_push(BY_PRELOAD);
}

Test(end_to_end, the_api_pushes) {
    check_push(BY_API);
}

Test(end_to_end, a_tree_has_one_pusher_whose_sums_match_the_file) {
    int port = start_receiver("");
    shell_ok(STAGED_CC NET_PROGRAM("service.c") " -o service && touch go1 go2");
    struct outcome run =
        shell_ok("wickprof run --push http://127.0.0.1:%d --push-token s3cret --push-deadline 60s "
                 "--interval 50ms -o all.pb.gz -o all.txt -- sh -c './service; ./service; true'",
                 port);
    struct wp_profile *file = load_profile("all.pb.gz");
    cr_assert_eq(stored("memory:alloc_space", "_step\t"), 6 * BLOCK);
    cr_assert_eq(stored("memory:alloc_space", ""), sum_all(file, "alloc_space"));
    cr_assert_eq(stored("process_cpu:cpu", ""), sum_all(file, "cpu"));
    assert_lacks(run.err, "s3cret");
    cr_assert_str_eq(shell("{ zcat all.pb.gz; cat all.txt; } | grep -c s3cret").out, "0\n");
}

Test(end_to_end, a_daemon_is_not_pushed_twice) {
    int port = start_receiver("");
    shell_ok(STAGED_CC NET_PROGRAM("service.c") " -o service");
    shell_ok("wickprof run -q --push http://127.0.0.1:%d --push-deadline 60s -- "
             "sh -c './service & until test -e done1; do sleep 0.1; done'",
             port);
    shell_ok("touch go1 go2");
    wait_until("grep -q alloc_space.*second_step stored");
    cr_assert_eq(stored("memory:alloc_space", "_step\t"), 3 * BLOCK);
}

Test(end_to_end, what_is_queued_goes_into_the_background_with_run) {
    int port = start_receiver("");
    shell_ok(STAGED_CC NET_PROGRAM("service.c") " -o service && echo 503 >mode && touch go1");
    struct outcome run = shell_ok("wickprof run -q --push http://127.0.0.1:%d --interval 100ms -- "
                                  "sh -c './service & until test -e done1; do sleep 0.1; done'",
                                  port);
    assert_lacks(run.err, "unsent");
    shell_ok("rm mode; touch go2");
    wait_until("grep -q alloc_space.*second_step stored");
    cr_assert_eq(stored("memory:alloc_space", "_step\t"), 3 * BLOCK);
}

/* Under this limit on file size there is no collector. */
Test(end_to_end, forked_workers_that_push_for_themselves_are_all_counted) {
    int port = start_receiver("");
    shell_ok(
        "ulimit -f 100; LD_PRELOAD=$LIB WICKPROF_PUSH=http://127.0.0.1:%d WICKPROF_HEAP_RATE=1 "
        "WICKPROF_TYPES=alloc_objects WICKPROF_PUSH_DEADLINE=60s WICKPROF_INTERVAL=1ms "
        "$BUILD/tests/programs/acts leak fork leak fork leak fork leak",
        port);
    cr_assert_eq(stored("memory:alloc_objects", ";leak\t"), 400);
}

Test(end_to_end, the_program_inherits_no_descriptors) {
    const char *bare = shell_ok("ls /proc/self/fd").out;
    cr_assert_str_eq(
        shell_ok("wickprof run --http 0 --push http://127.0.0.1:%d -- ls /proc/self/fd",
                 reserve_port())
            .out,
        bare);
}

Test(end_to_end, cmdline_hides_the_push_url) {
    need_program("curl");
    int port = reserve_port();
    shell_ok(STAGED_CC NET_PROGRAM("service.c") " -o service -DLINKED" STAGED_LIBS);
    start("env WICKPROF_HTTP=%d ./service push http://me:s3cret@127.0.0.1:%d", port,
          reserve_port());
    wait_until("test -e done1");
    cr_assert_str_eq(shell_ok(GET "cmdline | tr '\\0' ' '", port).out, "./service push [redacted]");
}

Test(end_to_end, a_dead_server_changes_nothing_for_the_host) {
    struct outcome outcome =
        shell("LD_PRELOAD=$LIB WICKPROF_PUSH=http://127.0.0.1:%d WICKPROF_HEAP_RATE=1 "
              "sort $SOURCE/LICENSE >sorted && sort $SOURCE/LICENSE | cmp - sorted",
              reserve_port());
    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
}

Test(end_to_end, a_bad_setting_stops_run_before_the_program) {
    struct outcome outcome = shell("wickprof run --http junk -- touch ran");
    cr_assert_neq(outcome.status, 0);
    assert_contains(outcome.err, "HOST:PORT");
    shell_ok("test ! -e ran");
}

Test(end_to_end, no_secret_reaches_the_program_or_shows_in_the_list_of_processes) {
    const char *secrets = "WICKPROF_PUSH_TOKEN=s3cret WICKPROF_PUSH_HEADER='X-Key: s3cret' "
                          "WICKPROF_HTTP_TOKEN=s3cret";
    const char *look = "sh -c 'env; cat /proc/$$/environ /proc/$PPID/cmdline'";
    int port = start_receiver("");
    shell_ok("echo \"%s LD_PRELOAD=$LIB WICKPROF_HEAP_RATE=1 WICKPROF_PUSH=http://127.0.0.1:%d "
             "\"'exec \"$@\"' >preload",
             secrets, port);
    const char *seen = shell_ok(WITH_ITS_COLLECTOR "sh preload %s | tr '\\0' ' '", look).out;
    assert_contains(seen, "WICKPROF_PUSH_TOKEN=");
    assert_lacks(seen, "s3cret");
    assert_contains(shell_ok("cat requests").out, "Authorization: Bearer s3cret");
    assert_lacks(
        shell_ok("%s wickprof run -q --push http://me:s3cret@127.0.0.1:%d -- %s | tr '\\0' ' '",
                 secrets, port, look)
            .out,
        "s3cret");
}

Test(end_to_end, a_preloaded_tree_has_one_pusher_and_waits_for_none) {
    int port = start_receiver("");
    shell_ok(STAGED_CC NET_PROGRAM("service.c") " -o service && touch go1 go2 && echo hang >mode");
    /* It returns, though the server does not answer and the deadline is beyond any test's. */
    pid_t all =
        start(WITH_ITS_COLLECTOR
              "sh -c 'LD_PRELOAD=$LIB WICKPROF_PUSH=http://127.0.0.1:%d WICKPROF_PUSH_DEADLINE=10m "
              "sh -c \"./service; ./service; :\" && touch returned'",
              port);
    wait_until("test -e returned && rm mode");
    cr_assert_eq(finish(all).status, 0);
    cr_assert_eq(stored("memory:alloc_space", "_step\t"), 6 * BLOCK);
}

Test(end_to_end, a_preloaded_job_pushes_before_its_container_ends) {
    if (shell("unshare -Urpf --mount-proc true").status)
        cr_skip_test("namespaces are not permitted");
    int port = start_receiver("");
    shell_ok(STAGED_CC NET_PROGRAM("service.c") " -o service && touch go1 go2");
    shell_ok("unshare -Urpf --mount-proc sh -c 'LD_PRELOAD=$LIB WICKPROF_TYPES=alloc_space "
             "WICKPROF_PUSH=http://127.0.0.1:%d ./service; :'",
             port);
    cr_assert_eq(stored("memory:alloc_space", "_step\t"), 3 * BLOCK);
}

Test(end_to_end, a_preloaded_program_frees_its_port_as_it_returns) {
    cr_assert_str_empty(
        shell_ok("for i in $(seq 20); do LD_PRELOAD=$LIB WICKPROF_HTTP=%d /bin/true; done",
                 reserve_port())
            .err);
}

Test(end_to_end, a_silent_debuginfod_server_holds_up_no_scrape_and_no_exit) {
    need_program("curl");
    int port = reserve_port();
    start("python3 -c 'import socket, time; s = socket.create_server((\"127.0.0.1\", 0)); "
          "open(\"silent\", \"w\").write(str(s.getsockname()[1])); time.sleep(600)'");
    wait_until("test -s silent");
    shell_ok(STAGED_CC NET_PROGRAM("service.c") " -o service && strip -g service");
    pid_t run = start("env DEBUGINFOD_URLS=http://127.0.0.1:$(cat silent) DEBUGINFOD_TIMEOUT=600 "
                      "DEBUGINFOD_CACHE_PATH=cache "
                      "wickprof run -q --http %d -- ./service",
                      port);
    await_first_step(port);
    shell_ok("touch go1 go2");
    assert_contains(finish(run).err, "stopped waiting for debuginfod");
    cr_assert_eq(SUM(load_profile("wickprof.pb.gz"), "alloc_space", .function = "first_step"),
                 BLOCK);
}
