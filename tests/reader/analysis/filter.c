/* The filters that every view shares. */
#include "reader/view/fixture.h"

TestSuite(filter, .init = enter_scratch, .fini = leave_scratch);

static const char *cpu_after(const char *flags) {
    save(server_profile(), "p.pb");
    return shell_ok("wickprof report p.pb -t cpu %s", flags).out;
}

Test(filter, focus_and_ignore_look_at_whole_stacks) {
    assert_line(cpu_after("--focus '^serve$'"), "CPU", "CPU 7.00 s, 1.40 cores");
    assert_line(cpu_after("--focus 'hash|walk'"), "CPU", "CPU 3.50 s, 0.70 cores");
    assert_line(cpu_after("--focus serve --ignore hash"), "CPU", "CPU 5.00 s, 1.00 cores");
    assert_contains(cpu_after("--focus nothing"), "No sample passes the filters");
}

Test(filter, labels_are_any_of_one_key_and_all_keys) {
    assert_contains(cpu_after("--label pid=10"), "CPU  8.50 s");
    assert_contains(cpu_after("--label thread=main --label 'thread=h*'"), "CPU  3.00 s");
    assert_contains(cpu_after("--label pid=10 --label 'thread!=worker'"), "CPU  1.50 s");
    assert_contains(cpu_after("--label colour=red"), "No sample has the label 'colour'");
}

Test(filter, a_blocklisted_library_is_charged_to_its_caller) {
    const char *text = cpu_after("--blocklist libz");
    assert_line(text, "compress", "1.50 s 15.0% 1.50 s 15.0% compress zip.c:3");
    assert_lacks(text, "deflate");
    assert_line(cpu_after("--blocklist libz --blocklist server"), "[blocklisted]",
                "10.0 s 100% 10.0 s 100% [blocklisted]");
}

Test(filter, groups_are_tables_and_root_frames) {
    const char *text = cpu_after("--group-by process");
    assert_line(text, "1/2", "CPU 1/2 8.50 s, 1.70 cores (server 10)");
    assert_line(text, "deflate", "1.00 s 66.7% 1.00 s 66.7% deflate libz.so.1");
    assert_lacks(cpu_after("--group-by process --sort total"), "[process");
    assert_line(cpu_after("--group-by thread --format folded"), "walk",
                "[thread: main 10];main;walk;walk;walk 1500000000");
    assert_contains(cpu_after("--group-by thread_name"), "(worker)");
}

Test(filter, a_time_range_counts_from_the_start) {
    struct wp_profile *p = profile_of("cpu");
    p->time_nanos = 1000 * MS;
    p->duration_nanos = 4000 * MS;
    add(p, "early", "timestamp#1999999999", "cpu=1e9");
    add(p, "middle", "timestamp#2000000000", "cpu=1e9");
    add(p, "late", "timestamp#4000000000", "cpu=1e9");
    add(p, "timeless", "", "cpu=1e9");
    save(p, "p.pb");
    const char *text = shell_ok("wickprof report p.pb --from 1s --until 3s").out;
    assert_line(text, "CPU", "CPU 1.00 s, 0.50 cores");
    assert_contains(text, "middle");
    assert_contains(text, "their file does not say when they came");
    assert_line(shell_ok("wickprof report p.pb --from 3s").out, "CPU", "CPU 1.00 s, 1.00 cores");
}

Test(filter, types_choose_the_column_that_is_drawn) {
    save(server_profile(), "p.pb");
    assert_contains(shell_ok("wickprof report p.pb --format svg").out, "server: CPU");
    assert_contains(shell_ok("wickprof report p.pb -t mutex --format svg").out, "mutex_duration:");
    assert_contains(shell_ok("wickprof report p.pb -t inuse_objects --format svg").out,
                    "inuse_objects: 100.");
}
