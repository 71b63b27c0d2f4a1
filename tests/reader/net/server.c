/* The HTTP server, with real clients. */
#include "reader/net/fixture.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "reader/net/receiver.h"
#include "support/profiles.h"
#include "support/shell.h"

#define CURL "curl -sS "
#define URL "http://127.0.0.1:$PORT/debug/pprof/"

static void set_up_server(void) {
    set_up();
    count(WP_ALLOC_SPACE, "main;allocate", "", 4096);
    count(WP_INUSE_SPACE, "main;allocate", "", 1024);
}

TestSuite(server, .init = set_up_server, .fini = tear_down);

static void serve(void) {
    need_program("curl");
    need_program("python3");
    set("http", "0");
    start_net();
    const char *address = strstr(logged(), "http://127.0.0.1:");
    cr_assert(address, "a bare port must mean loopback: %s", logged());
    const char *port = strrchr(address, ':') + 1;
    setenv("PORT", strndupa(port, strcspn(port, "\n")), 1);
}

Test(server, nothing_runs_by_default) {
    struct wp_net *net;
    cr_assert(!wp_net_start(&host, &options, &net, NULL) && !net);
}

Test(server, headers_are_gos) {
    serve();
    const char *good = shell_ok(CURL "-D - -o heap.gz " URL "heap").out;
    assert_contains(good, "Content-Type: application/octet-stream\r\n");
    assert_contains(good, "Content-Disposition: attachment; filename=\"heap.pb.gz\"\r\n");
    assert_contains(good, "X-Content-Type-Options: nosniff\r\n");
    cr_assert_eq(sum_all(load_profile("heap.gz"), "inuse_space"), 1024);
    const char *bad = shell_ok(CURL "-i " URL "trace").out;
    assert_contains(bad, " 404 ");
    assert_contains(bad, "X-Go-Pprof: 1\r\n");
    assert_contains(shell_ok(CURL "-i -X DELETE " URL "heap").out, " 405 ");
    assert_contains(shell_ok(CURL "-I " URL "heap").out, " 200 ");
    assert_contains(shell_ok(CURL "http://127.0.0.1:$PORT").out, "href=\"/debug/pprof/heap\"");
}

Test(server, symbol_takes_a_post_of_bounded_size) {
    serve();
    cr_assert_str_eq(shell_ok(CURL "-d 0x1000+0x7 " URL "symbol").out,
                     "num_symbols: 1\n0x1000 first\n");
    assert_contains(shell_ok("seq 400000 | " CURL "-i --data-binary @- " URL "symbol").out,
                    " 413 ");
}

Test(server, go_tool_pprof_reads_it) {
    need_program("go");
    serve();
    setenv("PPROF_TMPDIR", ".", 1);
    const char *heap = shell_ok("go tool pprof -top " URL "heap").out;
    assert_contains(heap, "Type: inuse_space");
    assert_contains(heap, "1kB   100%  allocate");
    assert_contains(shell_ok("go tool pprof -top " URL "allocs").out, "4kB   100%  allocate");
    count(WP_RESIDENT_SPACE, "[thread stacks]", "resident_total=#8192", 8192);
    assert_contains(shell_ok("go tool pprof -top " URL "resident").out,
                    "8kB   100%  [thread stacks]");
    assert_contains(shell("go tool pprof -top " URL "nothing").err, "Unknown profile");

    pid_t pprof = start("go tool pprof -top -seconds 2 http://127.0.0.1:$PORT");
    WAIT_FOR(fake.advances);
    count(WP_CPU, "main;compute", "", 40000000);
    assert_contains(finish(pprof).out, "40ms   100%  compute");

    fake.ever = fake.running = WICK_CPU;
    assert_contains(shell_ok("go tool pprof -comments " URL "mutex").out, "mutex is off");
}

Test(server, overlapping_cpu_requests_all_succeed) {
    serve();
    pid_t clients[4];
    for (size_t i = 0; i < WP_COUNT(clients); i++)
        clients[i] = start(CURL "-f -o %zu.gz " URL "profile?seconds=3", i);
    WAIT_FOR(fake.advances == WP_COUNT(clients));
    count(WP_CPU, "main;compute", "", 8000000);
    for (size_t i = 0; i < WP_COUNT(clients); i++) {
        cr_assert_eq(finish(clients[i]).status, 0);
        cr_assert_eq(sum_all(load_profile("%zu.gz", i), "samples"), 2);
    }
}

Test(server, alloy_can_subtract_one_scrape_from_the_next) {
    count(WP_BLOCK_DURATION, "[truncated];wait", "", 10);
    count(WP_MUTEX_DURATION, "[overflow]", "", 100);
    count(WP_MUTEX_DURATION, "[unknown holder]", "", 200);
    serve();
    pid_t alloy = start(PYTHON "clients.py alloy $PORT");
    wait_until("test -e scraped");
    count(WP_ALLOC_SPACE, "main;allocate", "timestamp=#17", 55);
    count(WP_MUTEX_DURATION, "[unknown holder]", "", 7);
    shell_ok("touch changed");
    struct outcome sent = finish(alloy);
    cr_assert_str_eq(sent.out, "allocs main;allocate 55\nmutex [unknown holder] 7\n", "%s%s",
                     sent.out, sent.err);
}

Test(server, parca_asks_back_to_back) {
    serve();
    pid_t parca = start(PYTHON "clients.py parca $PORT");
    WAIT_FOR(fake.advances == 2);
    count(WP_CPU, "main", "", 4000000);
    struct outcome seen = finish(parca);
    cr_assert_str_eq(seen.out, "cpu 0\ncpu 4000000\n", "%s%s", seen.out, seen.err);
}

Test(server, silent_clients_make_way) {
    serve();
    shell_ok(PYTHON "clients.py crowd $PORT");
}

Test(server, windows_are_bounded_and_end_with_their_clients) {
    serve();
    shell_ok(PYTHON "clients.py windows $PORT");
    WAIT_FOR(fake.open_cursors == 1); /* for the heap's totals */
}

Test(server, windows_that_hold_large_heaps_are_fewer) {
    char stack[1024];
    for (int i = 0; i < 15000; i++) {
        snprintf(stack, sizeof stack, "f%d", i);
        count(WP_INUSE_SPACE, stack, "", 1);
    }
    serve();
    shell_ok(PYTHON "clients.py large_windows $PORT");
}

Test(server, unread_answers_are_bounded) {
    char stack[1024];
    for (int i = 0; i < 12000; i++) {
        snprintf(stack, sizeof stack, "f%01000d", i);
        count(WP_WALL, stack, "", 1);
    }
    serve();
    shell_ok(PYTHON "clients.py stalled $PORT");
}

Test(server, nonsense_and_hangups_do_no_harm) {
    serve();
    shell_ok(PYTHON "clients.py nonsense $PORT");
}

Test(server, stopping_answers_open_requests_and_frees_the_port) {
    serve();
    pid_t client = start(CURL "-i " URL "profile?seconds=3600");
    WAIT_FOR(fake.advances);
    stop_net();
    assert_contains(finish(client).out, " 503 ");
    set("http", "localhost:%s", getenv("PORT"));
    start_net();
    shell_ok(CURL "-f " URL);
}

Test(server, a_token_guards_every_route) {
    shell_ok("echo s3cret >token");
    set("http_token", "@token");
    serve();
    assert_contains(shell_ok(CURL "-i " URL).out, "WWW-Authenticate: Bearer");
    const char *const wrong[] = {"Bearer s3cre", "Bearer s3crets3cret", "Bearer ", "Basic s3cret"};
    for (size_t i = 0; i < WP_COUNT(wrong); i++)
        assert_contains(shell_ok(CURL "-i -H 'Authorization: %s' " URL "heap", wrong[i]).out,
                        " 401 ");
    shell_ok(CURL "-f -H 'Authorization: Bearer s3cret' " URL "heap");
}

Test(server, a_unix_socket_is_private_and_cleaned_up) {
    need_program("curl");
    need_program("python3");
    shell_ok("python3 -c \"import socket; socket.socket(socket.AF_UNIX).bind('s')\"");
    set("http", "unix:s");
    start_net();
    struct stat status;
    cr_assert(!stat("s", &status) && (status.st_mode & 0777) == 0600);
    assert_contains(refusal(), strerror(EADDRINUSE));
    shell_ok(CURL "-f --unix-socket s http://localhost/debug/pprof/heap");
    cr_assert(!chdir(".."));
    stop_net();
    cr_assert(access("work/s", F_OK));
}

Test(server, bad_addresses_are_refused) {
    serve();
    set("http", "%s", getenv("PORT"));
    assert_contains(refusal(), strerror(EADDRINUSE));
    const char *const bad[] = {"junk", "65536", "127.0.0.1:", "::1", "http://127.0.0.1:80", "-1"};
    for (size_t i = 0; i < WP_COUNT(bad); i++) {
        set("http", "%s", bad[i]);
        assert_contains(refusal(), "is not PORT, HOST:PORT or unix:PATH");
    }
    shell_ok("echo precious >file");
    set("http", "unix:file");
    assert_contains(refusal(), "cannot listen");
    cr_assert_str_eq(shell_ok("cat file").out, "precious\n");
    set("http_token", "@absent");
    assert_contains(refusal(), "http_token: cannot read");
}

Test(server, an_address_that_others_can_reach_needs_a_token_or_leave) {
    const char *addresses[] = {"0.0.0.0:0", "[::]:0", "0:0", "[::ffff:0.0.0.0]:0"};
    for (size_t i = 0; i < WP_COUNT(addresses); i++) {
        set("http", "%s", addresses[i]);
        assert_contains(refusal(), "set http_token, or http_open");
    }
    /* Where there is no network, so that nobody can. */
    if (shell("unshare -Urn true").status)
        cr_skip_test("namespaces are not permitted");
    const char *flags[] = {"--http-token s3cret", "--http-open"};
    for (size_t i = 0; i < WP_COUNT(flags); i++)
        assert_contains(
            shell("unshare -Urn wickprof run --http 0.0.0.0:6060 %s true", flags[i]).err,
            "serving /debug/pprof/ on http://0.0.0.0:6060");
}

static void assert_status(const char *flags, const char *status) {
    cr_assert_str_eq(shell_ok(CURL "-o /dev/null -w '%%{http_code}' %s " URL, flags).out, status,
                     "%s", flags);
}

Test(server, a_browser_signs_in_with_the_token_as_its_password) {
    set("http_token", "s3:cret");
    serve();
    assert_contains(shell_ok(CURL "-i " URL).out, "WWW-Authenticate: Basic realm=");
    assert_status("-u anyone:s3:cret", "200");
    assert_status("-u :s3:cret", "200");
    assert_status("-u anyone:s3", "401");
    assert_status("-H 'Authorization: Basic ?'", "401");
}

Test(server, the_token_follows_its_file_and_outlasts_a_gap) {
    shell_ok("echo first >token");
    set("http_token", "@token");
    serve();
    shell_ok("echo second >next; mv next token");
    assert_status("--oauth2-bearer first", "401");
    assert_status("--oauth2-bearer second", "200");
    const char *gaps[] = {": >token", "rm token"};
    for (size_t i = 0; i < WP_COUNT(gaps); i++) {
        shell_ok("%s", gaps[i]);
        assert_status("", "401");
        assert_status("--oauth2-bearer second", "200");
    }
}
