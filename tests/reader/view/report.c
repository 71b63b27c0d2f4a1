/* `wickprof report` on profiles whose answers are known. */
#include <stdio.h>

#include "fixture.h"
#include "reader/text/text.h"
#include "reader/view/report.h"
#include "support/recording.h"

TestSuite(report, .init = enter_scratch, .fini = leave_scratch);

static const char *report_of(struct wp_profile *profile, const char *flags) {
    save(profile, "p.pb");
    return shell_ok("wickprof report p.pb %s", flags).out;
}

Test(report, gives_self_total_and_the_costliest_line) {
    const char *text = report_of(server_profile(), "");
    assert_line(text, "server:", "server: 5.00 s, 2 processes, 3 threads");
    assert_line(text, "CPU", "CPU 10.0 s, 2.00 cores");
    assert_line(text, "parse", "5.00 s 50.0% 7.00 s 70.0% parse parse.c:12");
    assert_line(text, "hash", "2.00 s 20.0% 2.00 s 20.0% hash hash.h:7");
    assert_line(text, "walk", "1.50 s 15.0% 1.50 s 15.0% walk tree.c:8");
    assert_line(text, "deflate", "1.00 s 10.0% 1.00 s 10.0% deflate libz.so.1");
    assert_lacks(text, "\033");
    assert_lacks(text, "warning");
    text = shell_ok("wickprof report p.pb -t cpu --sort total -n 3").out;
    assert_line(text, "serve ", "0 0.0% 7.00 s 70.0% serve server.c:30");
    assert_lacks(text, "hash");
}

Test(report, heap_rows_name_the_caller) {
    const char *text = report_of(server_profile(), "-t heap");
    assert_line(text, "Allocated", "Allocated 100 MiB in 1000 objects, 20.0 MiB/s");
    assert_line(text, "reply", "70.0 MiB 70.0% 70.0 MiB 700 reply server.c:50");
    assert_line(strstr(text, "Live"), "remember", "10.0 MiB 100% 10.0 MiB 100 remember cache.c:21");
    assert_lacks(text, "malloc");
    assert_lacks(text, "std::");
}

Test(report, the_lock_table_joins_holders_and_waiters) {
    const char *text = report_of(server_profile(), "");
    assert_line(text, "Lock contention", "Lock contention 1.00 s in 45 waits on 2 locks");
    assert_line(text, "cache_lock", "800 ms 80.0% 40 cache_lock (mutex)");
    assert_line(text, "evict", "held by 75.0% evict cache.c:80");
    assert_line(text, "stats", "25.0% stats cache.c:95");
    assert_line(text, "lookup", "waiter 100% lookup cache.c:60");
    assert_line(text, "next_job", "90.0 s 100% 3 cond next_job pool.c:14 < start");
    assert_before(text, "0x7f00", "Other waits");
    assert_before(text, "Other waits", "next_job");
}

Test(report, one_lock_type_alone_still_makes_a_table) {
    assert_line(report_of(server_profile(), "-t mutex_count"), "cache_lock",
                "- 100% 40 cache_lock (mutex)");
    assert_line(report_of(server_profile(), "-t block_duration"), "cache_lock",
                "800 ms 80.0% - cache_lock (mutex)");
}

Test(report, futex_waits_are_contention_only_under_a_lock_or_when_short) {
    struct wp_profile *p = profile_of("block_count,block_duration");
    add(p,
        "app::bump@main.rs:9;std::sync::Mutex<T>::lock;"
        "std::sys::sync::mutex::futex::Mutex::lock_contended",
        "wait=futex,lock=0x1", "block_count=2,block_duration=4e9");
    add(p, "app::pool@main.rs:20;std::sync::Condvar::wait", "wait=futex,lock=0x2",
        "block_count=1000,block_duration=1e9");
    add(p, "spin", "wait=futex,lock=0x3", "block_count=1000,block_duration=1e9");
    add(p, "doze", "wait=futex,lock=0x4", "block_count=10,block_duration=50e9");
    const char *text = report_of(p, "");
    assert_line(text, "Lock contention", "Lock contention 5.00 s in 1002 waits on 2 locks");
    assert_line(text, "app::bump", "waiter 100% app::bump main.rs:9");
    assert_line(text, "Other waits", "Other waits 51.0 s in 1010 waits, often just idle threads");
}

Test(report, go_profiles_tell_holders_from_waiters_by_their_stacks) {
    struct wp_profile *p = profile_of("contentions/count,delay/nanoseconds");
    add(p, "main.put@a.go:3;sync.(*Mutex).Unlock", "", "contentions=1,delay=3e9");
    add(p, "main.get@a.go:7;sync.(*Mutex).Lock", "", "contentions=1,delay=1e9");
    add(p, "main.loop@a.go:9;runtime.selectgo", "", "contentions=1,delay=99e9");
    const char *text = report_of(p, "-t mutex");
    assert_line(text, "main.put", "held by 100% main.put a.go:3");
    assert_line(text, "main.get", "waiter 100% main.get a.go:7");
    assert_before(text, "Other waits", "main.loop");
}

Test(report, ended_processes_are_never_added_up) {
    struct wp_profile *p = profile_of("inuse_space,alloc_space");
    add(p, "main;grow", "program=cc,pid=1,ended=exit", "inuse_space=3072,alloc_space=3072");
    add(p, "main;grow", "program=ld,pid=2,ended=SIGKILL", "inuse_space=4096,alloc_space=4096");
    add(p, "main;grow", "program=make,pid=3", "inuse_space=1024");
    add(p, "main;grow", "program=make,pid=4", "inuse_space=1024");
    const char *text = report_of(p, "");
    assert_line(text, "Allocated", "Allocated 7.00 KiB");
    assert_line(text, "1/3", "Live heap 1/3 4.00 KiB (ld 2, at SIGKILL)");
    assert_line(text, "2/3", "Live heap 2/3 3.00 KiB (cc 1, at exit)");
    assert_line(text, "3/3", "Live heap 3/3 2.00 KiB");
    text = shell_ok("wickprof report p.pb --format svg").out;
    assert_contains(text, "<title>grow\n4.00 KiB, 100% of its process");
    assert_lacks(text, "9.00 KiB");
    cr_assert_str_eq(query("wickprof report p.pb --json", "[t['total'] for t in j['types']]"),
                     "[4096, 3072, 2048, 7168]");
    cr_assert_str_eq(shell_ok("wickprof report p.pb -t inuse_space --format folded").out,
                     "cc 1, at exit;main;grow 3072\nld 2, at SIGKILL;main;grow 4096\n"
                     "running processes;main;grow 2048\n");
    cr_assert_str_eq(shell_ok("wickprof report p.pb -t alloc_space --format folded").out,
                     "main;grow 7168\n");
    cr_assert_str_eq(
        shell_ok("wickprof report p.pb -t inuse_space --label pid=1 --format folded").out,
        "main;grow 3072\n");
}

Test(report, threads_show_a_deadlock_and_a_leak) {
    struct wp_profile *p = profile_of("threads,wall");
    add(p, "start;debit@bank.c:5",
        "thread=a,state=sleeping,wait=mutex,lock=right,waited#9000000000", "threads=1");
    add(p, "start;credit@bank.c:9",
        "thread=b,state=sleeping,wait=mutex,lock=left,waited#9000000000", "threads=1");
    add(p, "main;spin@bank.c:20", "state=running", "threads=1,wall=1e9");
    add(p, "start;debit@bank.c:5", "state=sleeping,wait=mutex,lock=right", "wall=9e9");
    for (int i = 0; i < 500; i++) {
        char labels[128];
        snprintf(labels, sizeof labels, "thread=conn,tid=%d,state=sleeping,wait=cond,lock=%d", i,
                 i);
        add(p, "start;forgotten@net.c:7", labels, "threads=1");
    }
    const char *text = report_of(p, "");
    assert_line(text, "Wall time", "Wall time 10.0 s, 1.00 s running");
    assert_line(text, "Threads", "Threads 503, 1 running, 2 stuck on locks");
    assert_line(text, "credit", "1 0.2% mutex credit bank.c:9 < start");
    assert_line(text, "for left", "\"b\" waiting 9.00 s for left");
    assert_line(text, "forgotten", "500 99.4% cond forgotten net.c:7 < start");
    assert_before(text, "credit", "forgotten");
    assert_contains(text, "2 threads waited over a second for a lock");
}

Test(report, warnings_come_with_remedies) {
    struct wp_profile *p = profile_of("cpu,alloc_space");
    add(p, "main;liblzma.so.5+0x1a2b0@liblzma.so.5", "", "cpu=1e8,alloc_space=1e6");
    add(p, "[truncated];liblzma.so.5+0x1a2b0@liblzma.so.5", "", "cpu=1e8");
    static const char *const comments[] = {"cpu_samples=20",       "heap_samples=2",
                                           "heap_rate=524288",     "dropped_samples=7",
                                           "truncated_samples=11", "warning: Heed this."};
    for (size_t i = 0; i < WP_COUNT(comments); i++)
        wp_profile_add_comment(p, "%s", comments[i]);
    const char *text = report_of(p, "");
    assert_contains(text, "warning: Heed this.");
    assert_contains(line_with(text, "Only 20 CPU samples"), "--hz");
    assert_contains(line_with(text, "Only 2 heap samples"), "--heap-rate");
    assert_contains(line_with(text, "7 samples were lost"), "--max-memory");
    assert_contains(strstr(text, "50.0% of cpu is in stacks"), "--max-depth");
    assert_contains(line_with(text, "100% of cpu"), "liblzma.so.5: install its debug symbols");
}

static const char *advice_for(const char *stack, int too_deep) {
    struct wp_profile *p = profile_of("cpu");
    add(p, stack, "", "cpu=2e9");
    add(p, "main;a;b;c;d", "", "cpu=2e9");
    wp_profile_add_comment(p, "cpu_samples=400");
    wp_profile_add_comment(p, "truncated_samples=200");
    wp_profile_add_comment(p, "too_deep_samples=%d", too_deep);
    return report_of(p, "");
}

Test(report, the_remedy_for_truncated_stacks_fits_the_cause) {
    const char *deep = advice_for("[truncated];a;b;c;d", 200);
    assert_contains(deep, "--max-depth");
    assert_lacks(deep, "unwind");
    const char *bare = advice_for("[truncated];inflate@libz.so;leaf", 0);
    assert_contains(bare, "as in libz.so");
    assert_lacks(bare, "--max-depth");
    assert_contains(advice_for("[truncated];fib@perf-7.map;leaf", 0), "PreserveFramePointer");
}

Test(report, truncation_is_that_of_the_types_shown) {
    struct wp_profile *p = profile_of("cpu,alloc_space");
    add(p, "[truncated];deep", "", "cpu=9e9");
    add(p, "main;shallow", "", "cpu=1e9,alloc_space=1e9");
    wp_profile_add_comment(p, "heap_samples=200");
    wp_profile_add_comment(p, "truncated_samples=5640");
    assert_contains(report_of(p, ""), "90.0% of cpu is in stacks that are [truncated]");
    assert_lacks(shell_ok("wickprof report p.pb -t alloc_space").out, "truncated");
    assert_lacks(shell_ok("wickprof report p.pb --focus shallow").out, "truncated");
}

static const char *report_with_lockstep(int samples) {
    struct wp_profile *p = profile_of("cpu");
    add(p, "main", "", "cpu=5e9");
    wp_profile_add_comment(p, "cpu_samples=500");
    wp_profile_add_comment(p, "lockstep_samples=%d", samples);
    return report_of(p, "");
}

Test(report, shares_in_lockstep_are_not_to_be_trusted) {
    assert_lacks(report_with_lockstep(0), "trusted");
    assert_contains(report_with_lockstep(480), "keeps step with the kernel's tick");
}

Test(report, much_unsampled_time_is_explained) {
    struct wp_profile *p = profile_of("cpu");
    add(p, "main", "", "cpu=95e8");
    add(p, "[unsampled]", "", "cpu=5e8");
    assert_lacks(report_of(p, ""), "warning");
    p = profile_of("cpu");
    add(p, "main", "", "cpu=6e9");
    add(p, "[unsampled]", "", "cpu=4e9");
    assert_contains(report_of(p, ""), "40.0% of cpu is [unsampled]");
}

Test(report, a_few_huge_blocks_are_not_too_few_samples) {
    struct wp_profile *p = profile_of("alloc_space");
    add(p, "main;buffer", "", "alloc_space=1e9");
    wp_profile_add_comment(p, "heap_samples=2");
    wp_profile_add_comment(p, "heap_rate=524288");
    const char *text = report_of(p, "");
    assert_lacks(text, "warning");
}

Test(report, a_flood_of_warnings_does_not_bury_the_tables) {
    struct wp_profile *p = server_profile();
    for (int i = 0; i < 100; i++)
        wp_profile_add_comment(p, "warning: Number %d.", i);
    const char *text = report_of(p, "");
    cr_assert_leq(count_lines(text), 40);
    assert_contains(text, "warning: 94 more");
    assert_contains(shell_ok("wickprof report p.pb -n 10").out, "Number 99.");
}

Test(report, fits_any_screen_with_every_section) {
    struct wp_profile *p = server_profile();
    for (int i = 0; i < 200; i++) {
        char stack[512], labels[64];
        snprintf(stack, sizeof stack, "main;a::very::long::Name<std::string, %0*d>::f@%040d.cc:%d",
                 i, i, i, i);
        snprintf(labels, sizeof labels, "wait=%s,lock=%030d", i % 2 ? "mutex" : "cond", i);
        add(p, stack, labels, "cpu=1e9,alloc_space=1e8,inuse_space=1e8,block_duration=1e9");
    }
    static struct wp_options options;
    wp_options_init(&options);
    for (size_t height = 16; height < 70; height++) {
        struct wp_screen screen = {.width = 60 + height, .height = height};
        struct wp_buffer out = {0};
        cr_assert_eq(wp_report_write(p, &options, &screen, &out, NULL), 0);
        cr_assert_leq(count_lines(out.data), height, "%s", out.data);
        assert_before(out.data, "parse", "Allocated");
        assert_before(out.data, "Live heap", "Lock contention");
        assert_before(out.data, "waiter", "next_job");
        for (char *rest = out.data, *line; (line = strsep(&rest, "\n"));)
            if (wp_text_width(line) > screen.width)
                cr_assert_fail("wider than %zu: %s", screen.width, line);
        wp_buffer_free(&out);
    }
    wp_profile_free(p);
}

Test(report, the_split_of_time_wraps_and_loses_no_figure) {
    struct wp_profile *p = server_profile();
    wp_profile_add_comment(p, "used_user_nanos=123000000");
    wp_profile_add_comment(p, "used_kernel_nanos=456000000");
    wp_profile_add_comment(p, "used_core_wait_nanos=789000000");
    static struct wp_options options;
    wp_options_init(&options);
    for (size_t width = 60; width < 90; width++) {
        struct wp_buffer out = {0};
        struct wp_screen screen = {.width = width, .height = 60};
        cr_assert_eq(wp_report_write(p, &options, &screen, &out, NULL), 0);
        assert_contains(out.data, "789 ms waiting for a core");
        assert_contains(out.data, "3.63 s asleep");
        wp_buffer_free(&out);
    }
    wp_profile_free(p);
}

Test(report, colour_is_for_terminals_that_want_it) {
    need_program("script");
    save(server_profile(), "wickprof.pb.gz");
    const char *on_terminal = "script -qec 'wickprof report' /dev/null </dev/null";
    assert_contains(shell_ok("TERM=xterm NO_COLOR= %s", on_terminal).out, "\033[1;36mCPU");
    assert_lacks(shell_ok("TERM=xterm NO_COLOR=1 %s", on_terminal).out, "\033");
}

Test(report, progress_is_for_terminals) {
    need_program("script");
    /* The input stays open until the progress line has been seen. */
    shell_ok("mkfifo input");
    pid_t pid = start("script -qefc 'wickprof report input' seen </dev/null");
    wait_until("grep -q 'reading input, 1 s' seen");
    shell_ok("echo 'main;work 500' >input");
    assert_contains(finish(pid).out, "work");
    cr_assert_str_empty(shell_ok("(sleep 1.2; echo 'main 500') | wickprof report -").err);
}

Test(report, names_cannot_drive_a_terminal) {
    const char *text = report_of(hostile_profile(), "-n 50");
    cr_assert_null(strpbrk(text, "\033\a\r"), "%s", text);
    assert_lacks(text, "\xc2\x9b");
    assert_lacks(text, "\xe2\x80\xae");
    assert_contains(text, "%s%n \xe6\x97\xa5\xe6\x9c\xac");
    cr_assert_str_eq(
        query("wickprof report p.pb --json", "j['types'][0]['functions'][0]['function']"),
        "</script><script>window.hacked=1</script>");
}

Test(report, a_title_and_a_warning_stay_text_in_a_graph_and_a_page) {
    save(hostile_profile(), "p.pb");
    const char *formats[] = {"svg", "html"};
    for (size_t i = 0; i < WP_COUNT(formats); i++) {
        const char *text =
            shell_ok("wickprof convert p.pb --title '</title><u>mine' --format %s -o -", formats[i])
                .out;
        assert_contains(text, "<title>&#60;/title&#62;&#60;u&#62;mine</title>");
        assert_lacks(text, "<u>mine");
        assert_lacks(text, "<script>window.hacked");
    }
}

Test(report, json_has_exact_figures) {
    save(server_profile(), "p.pb");
    cr_assert_str_eq(query("wickprof report p.pb --json",
                           "*j['types'][0]['functions'][0].values(), j['locks'][0]['wait_nanos'], "
                           "j['locks'][0]['holders'][1]['line'], j['other_waits'][0]['kind']"),
                     "parse parse.c 12 server 5000000000 7000000000 800000000 95 cond");
}

/* Release 0.1.0 recorded the file, with every type and with timestamps, and reported these figures.
 * The program was `acts leak burn=100 contend nap=600 idlers=2 fork leak burn=50 raise=9`. */
Test(report, a_released_profile_opens_whole) {
    shell_ok("cp $SOURCE/tests/reader/view/released.pprof p.pb.gz");
    cr_assert_str_eq(
        query("wickprof report p.pb.gz --json",
              "*[t['type'] + '=' + str(t['total']) for t in j['types']]"),
        "cpu=170000000 alloc_objects=202 alloc_space=200576 inuse_objects=102 inuse_objects=100 "
        "inuse_space=100576 inuse_space=100000 mutex_count=1 mutex_duration=50315840 block_count=2 "
        "block_duration=50554024 wall=1600807314 threads=3 threads=1");
    const char *text = shell_ok("wickprof report p.pb.gz -n 2").out;
    assert_line(text, "acts:", "acts: 1.65 s, 2 processes, 5 threads");
    assert_line(text, "account", "50.3 ms 100% 1 account+0x28 (mutex)");
    assert_line(text, "held by", "held by 100% hold acts.c:56");
    assert_contains(text, "at SIGKILL");
    assert_line(shell_ok("wickprof report p.pb.gz --from 0.6s -t alloc_objects").out, "leak",
                "100 99.0% 100 99.0% leak acts.c:34");
}

Test(report, agrees_with_go_tool_pprof) {
    need_program("go");
    need_program("python3");
    static const char *const files[] = {"go-cpu.pb.gz", "go-cpu-labels.pb.gz"};
    EACH_DATA
        for (size_t i = 0; i < WP_COUNT(files); i++) {
            shell_ok("go tool pprof -top -unit=ns -nodefraction=0 -symbolize=none $DATA/pprof/%s | "
                     "sed '1,/flat%%/d; s/ (.*inline)$//' | "
                     "awk '{print $1 + 0, $4 + 0, $6}' OFMT=%%.0f CONVFMT=%%.0f | sort >theirs",
                     files[i]);
            shell_ok(
                "wickprof report -t cpu --json $DATA/pprof/%s | python3 -c \"import json, sys\n"
                "for f in json.load(sys.stdin)['types'][0]['functions']:\n"
                "  print(f['self'], f['total'], f['function'].split()[0])\" | sort >ours",
                files[i]);
            shell_ok("test $(wc -l <ours) -gt 30 && diff theirs ours >&2");
        }
}

Test(report, every_view_takes_the_profiles_of_other_tools) {
    need_program("go");
    EACH_DATA {
        shell_ok("for f in $DATA/pprof/*; do case $f in *large*) continue;; esac; "
                 "wickprof report $f -o a.txt -o a.json -o a.svg -o a.html && grep -q %% a.txt && "
                 "grep -q data-box a.svg || exit 1; done");
    }
}

Test(report, refusals_name_the_cause) {
    save(server_profile(), "p.pb");
    static const char *const cases[][2] = {{"-t wall", "choose from cpu, alloc_objects"},
                                           {"--focus '('", "regular expression"},
                                           {"--label pid", "KEY=VALUE"},
                                           {"-o x.png", ".svg"},
                                           {"-o no/such/x.svg", "no/such"},
                                           {"--from 2s --until 1s", "later than"},
                                           {"--from 1s", "do not say when they came"},
                                           {"--json -o -", "choose one"}};
    for (size_t i = 0; i < WP_COUNT(cases); i++) {
        struct outcome outcome = shell("wickprof report p.pb %s", cases[i][0]);
        cr_assert_neq(outcome.status, 0, "%s", cases[i][0]);
        cr_assert_str_empty(outcome.out);
        assert_contains(outcome.err, cases[i][1]);
    }
}

Test(report, gains_and_losses_do_not_cancel_in_shares) {
    const char *text =
        shell_ok("printf 'grow 3000\\nshrink -2900\\nsmall 100\\n' | wickprof report -").out;
    assert_line(text, "grow", "3000 50.0% 3000 50.0% grow");
    assert_line(text, "shrink", "-2900 -48.3% -2900 -48.3% shrink");
}

Test(report, fractions_are_shown_and_meet_whole_counts) {
    shell_ok("printf 'a 0.75\\nb 0.25\\n' >parts; echo 'a 2' >whole");
    assert_line(shell_ok("wickprof report parts").out, "75.0%", "0.75 75.0% 0.75 75.0% a");
    cr_assert_str_eq(shell_ok("wickprof convert whole parts -o - --format folded").out,
                     "a 2.75\nb 0.25\n");
    assert_line(shell_ok("wickprof diff whole parts").out, "-1.25", "-1.25 -62.5% 2.00 0.75 a");
}

static void save_with_patterns(const char *drop, const char *keep) {
    struct wp_profile *p = profile_of("space/bytes");
    add(p, "main;load;operator new(unsigned long);helper", "", "space=1");
    add(p, "main;parse;^slow_alloc2;^inner;leaf", "", "space=2");
    add(p, "slow_alloc1;main;slow_alloc3", "", "space=4");
    p->drop_frames = wp_profile_add_string(p, drop);
    p->keep_frames = wp_profile_add_string(p, keep);
    save(p, "p.pb");
}

Test(report, a_file_may_name_frames_to_drop) {
    save_with_patterns("operator new|(?:slow)_alloc\\d|ma", "slow_alloc3");
    cr_assert_str_eq(shell_ok("wickprof convert p.pb -o - --format folded").out,
                     "main;load 1\nmain;parse 2\nslow_alloc1;main;slow_alloc3 4\n");
    save_with_patterns("((a{999}){999}){999}", "");
    assert_contains(shell_ok("wickprof report p.pb").out, "a pattern that wickprof cannot use");
}
