/* `--rank`, the summary's table of processes, and roles. */
#include "fixture.h"

#define CHECKPOINTER "program=postgres,pid=2,process_title=postgres: checkpointer"

static void save_tree(void) {
    enter_scratch();
    struct wp_profile *p = profile_of("cpu,inuse_space");
    add(p, "main;flush;write@libc.so.6", CHECKPOINTER ",table=a", "cpu=1e9,inuse_space=100");
    add(p, "main;parse", "program=cc1,pid=3,process_input=a.c,table=a", "cpu=2e9");
    add(p, "main;parse", "program=cc1,pid=4,process_input=a.c,table=b", "cpu=3e9");
    add(p, "main;parse", "program=cc1,pid=3,process_input=a.c,ended=exit", "inuse_space=500");
    add(p, "main;parse", "program=cc1,pid=4,process_input=a.c,ended=exit", "inuse_space=700");
    add(p, "main;qsort@libc.so.6;order;strcmp@libc.so.6", "program=make,pid=1", "cpu=4e9");
    save(p, "p.pb");
}

TestSuite(ranking, .init = save_tree, .fini = leave_scratch);

static const char *report(const char *flags) {
    return shell_ok("wickprof report p.pb %s", flags).out;
}

Test(ranking, each_process_has_a_line_with_its_role) {
    const char *text = report("--rank process");
    assert_line(text, "Live heap", "CPU % Live heap process");
    assert_line(text, "make", "4.00 s 40.0% 0 make 1");
    assert_line(text, "a.c 4", "3.00 s 30.0% *700 B cc1 a.c 4");
    assert_line(text, "checkpointer", "1.00 s 10.0% 100 B postgres: checkpointer 2");
    assert_before(text, "make", "a.c 4");
    assert_lacks(text, "parse");
    assert_lacks(report("--rank process -n 2"), "a.c 3");
}

Test(ranking, the_summary_gathers_roles_and_adds_no_ended_heaps) {
    const char *text = report("");
    assert_before(text, "parse", "By role");
    assert_line(text, "(2 processes)", "5.00 s 50.0% *700 B cc1 a.c (2 processes)");
    assert_contains(text, "(cc1 a.c 4, at exit)");
    assert_lacks(report("--label pid=1"), "By ");
    assert_line(report("-t cpu --label 'role=cc1*'"), "a.c 3", "2.00 s 40.0% cc1 a.c 3");
}

Test(ranking, a_row_with_none_of_an_ended_heap_has_a_share) {
    struct wp_profile *p = profile_of("peak_space,inuse_space");
    add(p, "main", "program=app,pid=1,ended=exit", "peak_space=900");
    add(p, "main", "program=app,pid=1,ended=exit,heap_age=0-1s", "inuse_space=500");
    save(p, "p.pb");
    assert_line(report("--rank heap_age"), "0-1s", "0 0.0% *500 B 0-1s");
}

Test(ranking, roles_name_groups_and_menus) {
    assert_contains(report("-t cpu --group-by role --format folded"),
                    "[role: cc1 a.c];main;parse 5000000000");
    const char *page = report("--format html");
    assert_contains(page, "\"postgres: checkpointer 2\"");
    assert_lacks(page, "process_title");
}

Test(ranking, libraries_by_their_own_code_or_with_their_callees) {
    assert_line(report("-t cpu --rank library"), "libc", "5.00 s 50.0% libc.so.6");
    const char *text = report("-t cpu --rank library --sort total");
    assert_line(text, "100%", "10.0 s 100% server");
    assert_line(text, "libc", "5.00 s 50.0% libc.so.6");
}

Test(ranking, any_label_and_json) {
    assert_line(report("-t cpu --rank table"), "[none]", "4.00 s 40.0% [none]");
    assert_contains(report("--rank colour"), "No sample has the label 'colour': rank by library");
    cr_assert_str_eq(query("wickprof report p.pb --rank role --json", "j['ranking'][0]"),
                     "{'name': 'cc1 a.c', 'processes': 2, 'values': {'cpu': 5000000000, "
                     "'inuse_space': 700}, 'ended': ['inuse_space']}");
    save(server_profile(), "p.pb");
    assert_line(report("-t cpu --rank thread"), "worker", "7.00 s 70.0% worker 11");
}

Test(ranking, a_label_named_role_keeps_its_meaning) {
    struct wp_profile *p = profile_of("cpu");
    add(p, "main", "program=app,pid=1,role=admin", "cpu=1e9");
    add(p, "main", "program=app,pid=1,role=guest", "cpu=3e9");
    save(p, "p.pb");
    assert_line(report("--rank role"), "admin", "1.00 s 25.0% admin");
    assert_contains(report("--label role=guest"), "CPU  3.00 s");
}

Test(ranking, names_stay_text) {
    save(hostile_profile(), "p.pb");
    cr_assert_null(strpbrk(report("--rank lock"), "\033\a\r"));
    cr_assert_str_eq(query("wickprof report p.pb --rank thread --json", "j['ranking'][1]['name']"),
                     "<img src=x onerror=window.hacked=1> 1");
}
