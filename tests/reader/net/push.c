/* The pusher, against the strict receiver. */
#include "reader/net/fixture.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "reader/net/receiver.h"
#include "support/recording.h"
#include "support/shell.h"

static void set_up_push(void) {
    set_up();
    set("push_deadline", "60s");
}

TestSuite(push, .init = set_up_push, .fini = tear_down);

static void aim_at_receiver(void) {
    set("push", "http://127.0.0.1:%d", start_receiver(""));
}

/* The interval is long, so this pushes only as it stops. */
static void push_once(void) {
    start_net();
    stop_net();
}

static void check_every_type(const char *api) {
    static const char *const names[WP_TYPE_COUNT] = {"process_cpu:cpu",
                                                     "memory:alloc_objects",
                                                     "memory:alloc_space",
                                                     "memory:inuse_objects",
                                                     "memory:inuse_space",
                                                     "mutex:contentions",
                                                     "mutex:delay",
                                                     "block:contentions",
                                                     "block:delay",
                                                     "wall:wall",
                                                     "goroutine:goroutine",
                                                     "resident:resident_space",
                                                     "peak:peak_space",
                                                     "temporary:temporary_objects",
                                                     "leaks:unreachable_space"};
    aim_at_receiver();
    set("push_api", "%s", api);
    set("push_label", "region=eu west&é");
    for (enum wp_type type = 0; type < WP_TYPE_COUNT; type++)
        count(type, "main;work", "", 8000000 + type);
    push_once();
    for (enum wp_type type = 0; type < WP_TYPE_COUNT && names[type]; type++)
        cr_assert_eq(stored(names[type], "region=eu west&é,service_name=my_app\tmain;work\t"),
                     type == WP_UNREACHABLE_SPACE ? 0 : 8000000 + type, "%s: %s", names[type],
                     logged());
    cr_assert_eq(stored("process_cpu:samples", ""), 2);
    shell_ok("! grep -q 'wake\\|open_waits' requests");
    cr_assert_str_empty(logged());
}

Test(push, every_type_but_leaks_arrives_by_push) {
    check_every_type("push");
}

Test(push, every_type_but_leaks_arrives_by_ingest) {
    check_every_type("ingest");
    assert_contains(shell_ok("cat requests").out, "\t/ingest?name=my_app");
}

Test(push, a_changing_resident_size_stays_in_one_series) {
    aim_at_receiver();
    count(WP_RESIDENT_SPACE, "main", "pid=1,resident_kind=heap,resident_total=#5", 5);
    count(WP_RESIDENT_SPACE, "main", "pid=2,resident_kind=heap,resident_total=#7", 7);
    push_once();
    cr_assert_str_eq(shell_ok("cut -f1,3- stored").out, "resident:resident_space\tmain\t12\n");
    cr_assert_eq(stored("resident:resident_space", "resident_kind=heap"), 12);
}

Test(push, only_enabled_types_are_sent) {
    aim_at_receiver();
    for (enum wp_type type = 0; type < WP_TYPE_COUNT; type++)
        count(type, "main", "", 5);
    fake.ever = WICK_ALLOC_SPACE | WICK_INUSE_SPACE | WICK_BLOCK_COUNT;
    fake.running = WICK_ALLOC_SPACE;
    push_once();
    cr_assert_str_eq(shell_ok("cut -f1 stored").out, "memory:alloc_space\nblock:contentions\n");
}

Test(push, counters_go_as_changes_and_gauges_whole) {
    aim_at_receiver();
    set("interval", "50ms");
    count(WP_ALLOC_SPACE, "main", "", 100);
    count(WP_INUSE_SPACE, "main", "", 7);
    start_net();
    WAIT_FOR(fake.advances >= 2);
    count(WP_ALLOC_SPACE, "main", "", 11);
    stop_net();
    cr_assert_eq(stored("memory:alloc_space", ""), 111);
    cr_assert_eq(stored("memory:inuse_space", ""), 7 * fake.advances);
}

Test(push, credentials_and_headers_are_sent_and_never_logged) {
    set("push", "http://127.0.0.1:%d/behind/gateway/", start_receiver(""));
    shell_ok("echo me:pa55 >user; echo 'X-Key: k3y' >header");
    set("push_user", "@user");
    set("push_tenant", "team-a");
    set("push_header", "@header");
    set("push_header", "X-Other: 2");
    count(WP_WALL, "main", "", 1);
    push_once();
    const char *request = shell_ok("cat requests").out;
    assert_contains(request, "\t/behind/gateway/push.v1.PusherService/Push\t");
    assert_contains(request, "Authorization: Basic bWU6cGE1NQ==");
    assert_contains(request, "X-Scope-OrgID: team-a | X-Key: k3y | X-Other: 2");

    shell_ok("echo 401 >mode");
    set("push_user", "%s", "");
    set("push_token", "tok3n");
    push_once();
    assert_contains(shell_ok("cat requests").out, "Authorization: Bearer tok3n");
    cr_assert_str_eq(logged(), "push: profiles left unsent: 1; the server answered 401\n");
}

Test(push, tls_is_verified) {
    make_certificate("IP:127.0.0.1");
    int port = start_receiver("--tls server.pem");
    set("push", "https://me:pa55@127.0.0.1:%d", port);
    count(WP_WALL, "main", "", 9);
    push_once();
    assert_contains(logged(), "certificate");
    set("push_ca", "ca.pem");
    set("push", "https://localhost:%d", port); /* not the certificate's name */
    push_once();
    cr_assert_str_empty(shell_ok("cat requests").out);
    assert_lacks(logged(), "pa55");
    set("push", "https://127.0.0.1:%d", port);
    push_once();
    cr_assert_eq(stored("wall:wall", ""), 9);
}

Test(push, an_outage_loses_nothing_though_the_queue_fills) {
    int port = reserve_port();
    set("push", "http://127.0.0.1:%d", port);
    set("interval", "2ms");
    count(WP_THREADS, "main", "", 1);
    start_net();
    int64_t total = 0;
    for (int idle = 0, seen = 0; idle < 100 || seen < 128; total += 3, usleep(2000)) {
        count(WP_MUTEX_DURATION, "main;hold", "", 3);
        idle = seen == fake.advances ? idle + 1 : 0;
        seen = fake.advances;
        cr_assert_leq(seen, 256, "the queue has no bound");
        cr_assert_lt(total, 3 * 10000, "the queue held only %d intervals", seen);
    }
    char flags[32];
    snprintf(flags, sizeof flags, "--port %d", port);
    start_receiver(flags);
    WAIT_FOR(stored("mutex:delay", "") == total);
    stop_net();
    cr_assert_eq(stored("mutex:delay", ""), total);
    assert_contains(logged(), "trying again\npush: the server is taking profiles again\n");
}

Test(push, passing_errors_are_retried_and_a_bad_profile_is_dropped) {
    aim_at_receiver();
    set("interval", "20ms");
    shell_ok("echo 503 >mode");
    count(WP_WALL, "main;kept", "", 1);
    start_net();
    const int passing[] = {503, 429, 408, 422, 401};
    for (size_t i = 0; i < WP_COUNT(passing); i++) {
        shell_ok("echo %d >next && mv next mode", passing[i]);
        wait_until("grep -q ^%d requests", passing[i]);
    }
    shell_ok("rm mode");
    WAIT_FOR(stored("wall:wall", "kept"));
    shell_ok("echo 400 >mode");
    count(WP_WALL, "main;bad", "", 2);
    WAIT_FOR(strstr(logged(), "dropped a wall profile: the server answered 400 {\"code\""));
    shell_ok("rm mode");
    count(WP_WALL, "main;later", "", 4);
    stop_net();
    cr_assert_eq(stored("wall:wall", ""), 1 + 4);
}

Test(push, a_refused_profile_holds_up_no_other) {
    aim_at_receiver();
    set("interval", "20ms");
    shell_ok("echo memory >refused");
    count(WP_ALLOC_SPACE, "main", "", 3);
    start_net();
    wait_until("grep -q ^429 requests");
    count(WP_WALL, "main", "", 5);
    WAIT_FOR(stored("wall:wall", "") == 5);
    cr_assert_eq(stored("memory:alloc_space", ""), 0);
    shell_ok("rm refused");
    WAIT_FOR(stored("memory:alloc_space", "") == 3);
}

Test(push, a_resend_counts_once_though_it_is_old_and_the_program_has_become_another) {
    aim_at_receiver();
    fake.age = INT64_C(7200) * 1000000000;
    shell_ok("echo mute >mode");
    count(WP_WALL, "main", "", 5);
    start_net();
    pause_net();
    host.program = &(struct wp_net_program){.name = "another"};
    shell_ok("rm mode");
    push_once();
    cr_assert_eq(count_lines(shell_ok("cat requests").out), 4);
    cr_assert_eq(stored("wall:wall", ""), 5);
}

Test(push, pushers_that_began_together_are_not_taken_for_one) {
    aim_at_receiver();
    static _Atomic int64_t shared;
    host.last_stamp = &shared;
    shared = (int64_t)wp_clock(CLOCK_REALTIME) + 30 * WP_SECOND;
    int64_t first = shared;
    count(WP_WALL, "main", "", 5);
    push_once();
    push_once();
    cr_assert_eq(shared, first + 2 * WP_MILLISECOND);
    cr_assert_eq(stored("wall:wall", ""), 10);
}

Test(push, trace_ids_make_no_series_unless_asked_for_and_then_are_bounded) {
    aim_at_receiver();
    char labels[96];
    for (int i = 0; i < 6000; i++) {
        snprintf(labels, sizeof labels, "span_id=%016x,trace_id=%032x", i, i);
        count(WP_WALL, "main", labels, 1);
    }
    push_once();
    cr_assert_eq(stored("wall:wall", "span_id="), 6000);
    cr_assert_eq(stored("wall:wall", "trace_id="), 0);
    set("id_labels", "1");
    push_once();
    cr_assert_eq(stored("wall:wall", "span_id="), 12000);
    cr_assert_eq(stored("wall:wall", "trace_id="), 1000);
}

Test(push, a_failed_read_is_made_up_for) {
    aim_at_receiver();
    set("interval", "20ms");
    count(WP_WALL, "main", "", 6);
    fake.fails = true;
    start_net();
    WAIT_FOR(strstr(logged(), "the source broke"));
    fake.fails = false;
    stop_net();
    cr_assert_eq(stored("wall:wall", ""), 6);
}

Test(push, a_server_that_hangs_is_left_at_the_deadline) {
    aim_at_receiver();
    set("interval", "20ms");
    set("push_deadline", "100ms");
    shell_ok("echo hang >mode");
    count(WP_WALL, "main", "", 1);
    start_net();
    wait_until("grep -q ^hang requests");
    stop_net();
    /* Waiting out the request's own time limit would be logged in libcurl's other words. */
    cr_assert_str_eq(logged(), "push: profiles left unsent: 1; Timeout was reached\n");
}

Test(push, too_many_samples_are_pruned_with_totals_kept) {
    aim_at_receiver();
    char stack[64];
    for (int i = 0; i < 20000; i++) {
        snprintf(stack, sizeof stack, "main;a%d;b%d", i / 200, i % 200);
        count(WP_ALLOC_SPACE, stack, i % 2 ? "route=odd" : "route=even", 10);
    }
    count(WP_INUSE_SPACE, "main;leak", "", 1); /* tiny, but the whole of its column */
    push_once();
    cr_assert_eq(stored("memory:alloc_space", ""), 200000);
    cr_assert_eq(stored("memory:alloc_space", "route=odd"), 100000);
    cr_assert_gt(stored("memory:alloc_space", ";[pruned]\t"), 0);
    cr_assert_eq(stored("memory:inuse_space", "main;leak"), 1);
}

Test(push, big_profiles_keep_to_the_burst_and_the_rate) {
    aim_at_receiver();
    char stack[2048];
    for (int i = 0; i < 1500; i++) {
        snprintf(stack, sizeof stack, "main;f%02000d", i);
        count(WP_MUTEX_DURATION, stack, "", 1 + (i == 1499));
        count(WP_BLOCK_DURATION, stack, "", 1);
    }
    push_once();
    cr_assert_eq(stored("mutex:delay", ""), 1501);
    cr_assert_eq(stored("mutex:delay", "1499\t"), 2);
    cr_assert_eq(stored("block:delay", ""), 1500);
}

Test(push, awkward_samples_are_made_acceptable) {
    aim_at_receiver();
    struct wp_buffer deep = {0}, many = {0}, long_value = {0};
    for (int i = 0; i < 1024; i++)
        wp_buffer_printf(&deep, "%sf%d", i ? ";" : "", i);
    for (int i = 0; i < 40; i++)
        wp_buffer_printf(&many, "k%d=v,", i);
    wp_buffer_printf(&long_value, "lock=%03000d", 1);
    set("push_label", "zone=a");
    fake.age = INT64_C(7200) * 1000000000;
    count(WP_WALL, deep.data, "", 1);
    count(WP_WALL, "many", many.data, 2);
    count(WP_WALL, "long", long_value.data, 4);
    count(WP_WALL, "bad\xff;?", "", 8);
    count(WP_WALL, "", "", 16);
    count(WP_WALL, "keys", "http.route=a,http-route=b,2nd=c,__name__=d,zone=e,service_name=f", 32);
    count(WP_WALL, "ids", "pid=1,tid=2,lock=0x10,timestamp=#3,span_id=00000000000000ab", 64);
    count(WP_INUSE_OBJECTS, "aged", "heap_age=1-10s", 1);
    count(WP_INUSE_OBJECTS, "aged", "heap_age=mine", 2);
    count(WP_ALLOC_SPACE, "negative", "", 5);
    count(WP_INUSE_SPACE, "negative", "", -5);
    push_once();
    cr_assert_eq(stored("wall:wall", ""), 127, "%s", logged());
    cr_assert_eq(stored("wall:wall", "\t[truncated];f25;"), 1);
    cr_assert_eq(stored("wall:wall", "bad\uFFFD;[unknown]"), 8);
    cr_assert_eq(stored("wall:wall", "\t_2nd=c,http_route=a,service_name=my_app,zone=a\t"), 32);
    cr_assert_eq(stored("wall:wall", "\tservice_name=my_app,span_id=00000000000000ab,zone=a\t"),
                 64);
    cr_assert_eq(stored("memory:alloc_space", ""), 5);
    cr_assert_eq(stored("memory:inuse_objects", ""), 3);
    cr_assert_eq(stored("memory:inuse_objects", "heap_age="), 2, "ours makes no series");
    wp_buffer_free(&deep);
    wp_buffer_free(&many);
    wp_buffer_free(&long_value);
}

Test(push, series_are_bounded) {
    aim_at_receiver();
    set("id_labels", "1");
    char label[32];
    for (int i = 0; i < 6000; i++) {
        snprintf(label, sizeof label, "tid=%d", i);
        count(WP_WALL, "main", label, 1);
    }
    push_once();
    cr_assert_eq(stored("wall:wall", ""), 6000);
    cr_assert_eq(stored("wall:wall", "tid="), 1000);
    assert_contains(logged(), "labels have made 1000 series");
}

Test(push, bad_settings_are_refused_without_quoting_secrets) {
    static const char *const cases[][3] = {
        {"push", "s3cret:4040", "http:// or https://"},
        {"push", "file:///s3cret", "http:// or https://"},
        {"push", "http://127.0.0.1:99999/s3cret", "http:// or https://"},
        {"push", "http://127.0.0.1/?key=s3cret", "no query"},
        {"push_token", "s3cret\r\nX-Extra: 1", "one line"},
        {"push_token", "@s3cret", "cannot read"},
        {"push_token", "@/dev/null", "empty"},
        {"push_user", "s3cret", "USER:PASSWORD"},
        {"push_header", "s3cret", "Name: value"},
        {"push_tenant", "a\nb", "one line"},
        {"push_ca", "absent.pem", "absent.pem"},
        {"service", "my app", "letters, digits"},
        {"push_label", "no value", "KEY=VALUE"},
        {"push_label", "__name__=x", "reserved"},
        {"push_label", "key=\xff", "UTF-8"},
        {"push_label", "key=a,b", "ingest cannot carry"},
    };
    for (size_t i = 0; i < WP_COUNT(cases); i++) {
        set("push", "http://127.0.0.1:%d", reserve_port());
        set("push_api", "ingest");
        set(cases[i][0], "%s", cases[i][1]);
        const char *reason = refusal();
        assert_contains(reason, cases[i][2]);
        assert_lacks(reason, "s3cret");
        set(cases[i][0], "%s", "");
    }
}

Test(push, the_receiver_is_strict) {
    need_program("curl");
    need_program("go");
    int port = start_receiver("");
    /* A real Go profile, made years older. It begins with its time, whose tenth byte is the top. */
    shell_ok("gzip -dc $DATA/pprof/go-cpu.pb.gz >new && test $(head -c 1 new) = H && "
             "(head -c 9 new; printf '\\1'; tail -c +11 new) | gzip >old");
    assert_contains(shell_ok("curl -s --data-binary @old 'http://127.0.0.1:%d"
                             "/ingest?name=a&format=pprof&from=1700000000&until=1700000010'",
                             port)
                        .out,
                    "the time is out of range");
}

Test(push, a_credential_follows_its_file) {
    aim_at_receiver();
    shell_ok("echo first >token");
    set("push_token", "@token");
    start_net();
    shell_ok("echo second >token");
    count(WP_CPU, "main", "", 1);
    stop_net();
    assert_contains(shell_ok("cat requests").out, "Authorization: Bearer second");
}

Test(push, a_service_may_be_named_after_any_unit) {
    aim_at_receiver();
    set("service", "%s", "dbus-:1.2-my\\x2dapp@1");
    count(WP_CPU, "main", "", 7);
    push_once();
    cr_assert_eq(stored("process_cpu:cpu", "service_name=dbus-_1.2-my-app_1\t"), 7);
}
