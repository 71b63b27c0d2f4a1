/* However much has come and gone, the newest thing has its name and the old takes no room. */
#include <criterion/criterion.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "reader/collect/roles.h"
#include "support/recording.h"

TestSuite(lasting, .init = enter_with_programs, .fini = leave_scratch);

Test(lasting, a_store_that_has_filled_sees_again) {
    EACH_WAY(way) {
        pid_t pid =
            start("%s acts contend stacks=20000 mark=full await=go leak burn=100",
                  PROFILED(.way = way,
                           .options = "types=cpu,alloc_objects,mutex heap_rate=1 max_memory=4M"));
        pid_t host = marked_pid("full");
        /* A segment that is taken back is a hole in the store again. They go one at a time, 76 KiB
         * each from 1,260, and labels get no room until five have gone. */
        wait_until("awk '/wickprof-store/ { s = 1 } s && /^Rss/ { exit $2 > 750 }' /proc/%d/smaps",
                   host);
        shell_ok("touch go");
        cr_assert_eq(finish(pid).status, 0);
        struct wp_profile *profile = take_profile();
        assert_sum(profile, "alloc_objects", 100, 100, .function = "leak", .without = "[overflow]",
                   .label = "thread=acts");
        assert_some(profile, "cpu", .function = "hot_loop", .root = "_start");
        assert_some(profile, "alloc_objects", .leaf = "branch", .root = "[overflow]");
        assert_some(profile, "mutex_duration", .function = "hold");
        shell_ok("rm full go");
    }
}

Test(lasting, the_last_of_many_processes_and_locks_have_their_names) {
    struct recording run = RECORD("acts locks=60 children=60 fork mark=last leak contend",
                                  .options = "heap_rate=1 max_labels=20 mutex_rate=1");
    char pid[32];
    snprintf(pid, sizeof pid, "pid=%d", marked_pid("last"));
    assert_sum(run.profile, "alloc_objects", 100, 100, .function = "leak", .label = pid);
    assert_sum(run.profile, "alloc_objects", 6100, 6100, .function = "leak");
    assert_some(run.profile, "mutex_duration", .label = "lock=account+0x28");
}

static void await_two_more_deltas(void) {
    int count = (int)strtol(shell_ok("ls d | wc -l").out, NULL, 10);
    wait_until("test -e d/%d.pb.gz", count + 2);
}

Test(lasting, an_ended_heap_is_in_the_delta_in_which_it_ended_and_in_no_other) {
    shell_ok("mkdir d");
    pid_t pid =
        start("%s sh -c 'acts leak mark=child await=go; exec acts mark=after await=end'",
              PROFILED(.options = "heap_rate=1 delta=1 interval=50ms", .output = "d/%n.pb.gz"));
    marked_pid("child");
    await_two_more_deltas();
    shell_ok("touch go");
    marked_pid("after");
    await_two_more_deltas();
    shell_ok("touch end");
    cr_assert_eq(finish(pid).status, 0);

    /* A letter for each delta: the heap is Live, has Ended, or is absent. */
    char story[1024] = "";
    int count = (int)strtol(shell_ok("ls d | wc -l").out, NULL, 10);
    cr_assert_lt(count, (int)sizeof story);
    for (int i = 0; i < count; i++) {
        struct wp_profile *delta = load_profile("d/%d.pb.gz", i + 1);
        int64_t all = SUM(delta, "inuse_objects", .function = "leak");
        int64_t ended = SUM(delta, "inuse_objects", .function = "leak", .label = "ended=exit");
        cr_assert(!ended || (ended == 100 && all == 100), "delta %d", i + 1);
        story[i] = ended ? 'E' : all ? 'L' : '-';
    }
    assert_contains(story, "LE-");
    cr_assert_null(strpbrk(strchr(story, 'E') + 1, "LE"), "%s", story);
    shell_ok("wickprof convert -q d -o all.pb.gz");
    assert_sum(load_profile("all.pb.gz"), "inuse_objects", 100, 100, .function = "leak");
}

Test(lasting, the_report_counts_what_is_folded) {
    char *summary =
        shell_ok("wickprof run --symbols names --heap-rate 1 --collector-memory 16M "
                 "--max-labels 20 acts children=30 stacks=40000 2>&1 | tr -s '\\n ' ' '")
            .out;
    assert_sum(load_profile("wickprof.pb.gz"), "alloc_objects", 43000, 43000, 0);
    assert_contains(summary, "small stacks, with");
    assert_contains(summary, "label values (pid, tid)");
    assert_sum(load_profile("wickprof.pb.gz"), "alloc_objects", 39000, 40000, .function = "main",
               .without = "leak");
}

Test(lasting, a_stalled_collector_counts_the_processes_that_it_missed) {
    need_root();
    if (shell("unshare -n sh -c 'echo 8 >/proc/sys/net/core/somaxconn'").status)
        cr_skip_test("namespaces are not permitted");
    shell_ok("unshare -n sh -c \"echo 8 >/proc/sys/net/core/somaxconn; exec %s sh -c "
             "'acts nap=100; kill -STOP \\$PPID; acts children=50; kill -CONT \\$PPID'\"",
             PROFILED(.options = "heap_rate=1"));
    struct wp_profile *profile = take_profile();
    int64_t seen = SUM(profile, "alloc_objects", .function = "leak") / 100;
    char warning[64];
    snprintf(warning, sizeof warning, "warning: %d processes are missing", 50 - (int)seen);
    cr_assert_lt(seen, 50);
    assert_contains(comments_of(profile), warning);
}

Test(lasting, deleted_programs_and_plugins_are_let_go_and_keep_their_names) {
    shell_ok(
        "for n in 1 2; do echo \"void *malloc(long); void *kept; __attribute__((constructor)) "
        "void made_by_$n(void) { kept = malloc(9); } int main(void) { return 0; }\" >$n.c; "
        "cc -w -Wl,--build-id=none -o $n $n.c || exit; done; cc -w -shared -fPIC -o plugin.so 1.c");
    /* Each `cp` waits until the earlier file at its path has been let go. */
    pid_t pid = start("%s sh -c 'for n in 1 2; do cp $n same; ./same; "
                      "until [ -e seen$n ]; do sleep 0.05; done; rm same; done; "
                      "acts plugin=./plugin.so mark=closed await=go'",
                      PROFILED(.options = "heap_rate=1"));
    for (int n = 1; n <= 2; n++) {
        wait_until("wickprof dump -o - --format folded -t alloc_objects %d | grep -q made_by_%d",
                   pid, n);
        wait_until("! grep -q /same /proc/%d/maps", pid);
        shell_ok("touch seen%d", n);
    }
    marked_pid("closed");
    wait_until("wickprof dump -q -o now.pb.gz %d && ! grep -q plugin.so /proc/%d/maps", pid, pid);
    shell_ok("rm plugin.so; touch go");
    cr_assert_eq(finish(pid).status, 0);
    struct wp_profile *profile = take_profile();
    assert_sum(profile, "alloc_objects", 1, 1, .leaf = "made_by_1", .leaf_module = "same");
    assert_sum(profile, "alloc_objects", 1, 1, .leaf = "made_by_2", .leaf_module = "same");
    assert_sum(profile, "alloc_objects", 1, 1, .leaf = "made_by_1", .leaf_module = "plugin.so");
}

Test(lasting, warnings_about_files_that_have_gone_do_not_pile_up) {
    shell_ok("echo 'void *malloc(long); void *kept; __attribute__((constructor)) void made(void) "
             "{ kept = malloc(9); }' | cc -w -shared -fPIC -o plugin.so -x c - && "
             "for n in $(seq 100 199); do cp plugin.so $n.so; done");
    shell_ok("%s sh -c 'kill -STOP $PPID; acts $(seq -f plugin=./%%g.so 100 199); rm 1*.so; "
             "kill -CONT $PPID'",
             PROFILED(.options = "heap_rate=1"));
    struct wp_profile *profile = take_profile();
    assert_contains(comments_of(profile), "/199.so (No such file");
    assert_lacks(comments_of(profile), "/100.so");
}

Test(lasting, a_process_has_its_title_or_its_input) {
    shell_ok("touch leak");
    EACH_WAY(way) {
        struct wp_profile *profile = RECORD("acts nap=0 leak fork 'title=db: log writer 0xAB' leak",
                                            .way = way, .options = "heap_rate=1")
                                         .profile;
        assert_sum(profile, "alloc_objects", 200, 200, .function = "leak",
                   .label = "process_input=leak");
        assert_sum(profile, "alloc_objects", 100, 100, .function = "leak",
                   .label = "process_title=db: log writer");
        cr_assert_eq(count_label_values(profile, "alloc_objects", "process_title"), 1);
    }
}

Test(lasting, a_role_holds_nothing_that_could_be_a_secret) {
    static const char *const titles[][2] = {
        {"postgres: 15/main: checkpointer ", "postgres: 15/main: checkpointer"},
        {"postgres: alice shop 10.0.0.7(5123) SELECT", "postgres: alice shop"},
        {"nginx: master process /usr/sbin/nginx -g daemon off;", "nginx: master process"},
        {"/usr/bin/redis-server *:6379", "redis-server"},
        {"worker --password hunter", "worker"},
        {"worker token=abc more", "worker"},
        {"worker postgres://me:pw@host/db", "worker"},
        {"worker sk_live_4eC39HqLyj", "worker"},
        {"\033[31mred", ""},
    };
    char role[WP_ROLE_SIZE];
    for (size_t i = 0; i < WP_COUNT(titles); i++) {
        wp_role_from_title(titles[i][0], role);
        cr_expect_str_eq(role, titles[i][1]);
    }
    static const char command[] = "/\0/bin/sh\0-o\0/etc/group\0hunter\0/etc\0etc/passwd";
    wp_role_from_command(command, sizeof command, 0, role);
    cr_assert_str_eq(role, "passwd");
}

Test(lasting, a_dump_of_a_master_has_its_tree_and_no_other) {
    EACH_WAY(way) {
        pid_t pid =
            start("%s sh -c 'acts stacks=7 mark=other await=end & "
                  "acts children=3 mark=master await=go children=20 mark=done await=end; wait'",
                  PROFILED(.way = way, .options = "heap_rate=1"));
        pid_t master = marked_pid("master");
        marked_pid("other");
        shell_ok("wickprof dump -q -o before.pb.gz %d", master);
        assert_sum(load_profile("before.pb.gz"), "alloc_objects", 300, 300, .function = "leak");
        assert_none(load_profile("before.pb.gz"), "alloc_objects", .function = "branch");
        shell_ok("wickprof dump -q --seconds 10ms -o window.pb.gz %d", master);
        assert_none(load_profile("window.pb.gz"), "alloc_objects", .function = "leak");
        pid_t top = start("wickprof top -t alloc_objects --refresh 100ms %d >top.txt", master);
        wait_until("[ -s top.txt ]");
        shell_ok("touch go");
        wait_until("grep -q ' leak' top.txt");
        marked_pid("done");
        shell_ok("wickprof dump -q -o all.pb.gz %d; touch end", pid);
        assert_sum(load_profile("all.pb.gz"), "alloc_objects", 2300, 2300, .function = "leak");
        assert_sum(load_profile("all.pb.gz"), "alloc_objects", 7, 7, .function = "branch");
        cr_assert_eq(finish(pid).status, 0);
        assert_contains(finish(top).err, "has ended");
        shell_ok("rm other master go done end top.txt *.pb.gz");
    }
}

Test(lasting, a_dump_works_after_the_main_thread_has_exited_and_with_the_collector_stopped) {
    pid_t collector = start("%s acts leak fork leak leave_main mark=alone await=end",
                            PROFILED(.options = "heap_rate=1"));
    pid_t host = marked_pid("alone");
    wait_until("grep -q '^State.*Z' /proc/%d/status", host);
    shell_ok("wickprof dump -q -o asked.pb.gz %d", host);
    assert_sum(load_profile("asked.pb.gz"), "alloc_objects", 100, 100, .function = "leak");
    kill(collector, SIGSTOP);
    shell_ok("wickprof dump -q -o copied.pb.gz $(awk '/^PPid/ { print $2 }' /proc/%d/status)",
             host);
    assert_sum(load_profile("copied.pb.gz"), "alloc_objects", 200, 200, .function = "leak");
}
