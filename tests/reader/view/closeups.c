/* `report --callers`, `--stacks` and `--wrapper`, and how functions are named to them. */
#include <stdio.h>

#include "fixture.h"

TestSuite(closeups, .init = enter_scratch, .fini = leave_scratch);

static const char *report(const char *flags) {
    return shell_ok("wickprof report p.pb %s", flags).out;
}

static const char *refusal(const char *flags, int status) {
    struct outcome outcome = shell("wickprof report p.pb %s", flags);
    cr_assert_eq(outcome.status, status, "%s", flags);
    cr_assert_str_empty(outcome.out);
    return outcome.err;
}

Test(closeups, callers_and_callees_count_recursion_once) {
    struct wp_profile *p = profile_of("cpu");
    add(p, "main;a@a.c:1;f@f.c:1;f@f.c:1;f@f.c:2", "", "cpu=1e9");
    add(p, "main;a@a.c:2;f@f.c:3;g@g.c:1;f@f.c:3;g@g.c:1;f@f.c:3;g@g.c:2", "", "cpu=2e9");
    add(p, "main;b@b.c:1;f@f.c:4;^h@h.h:1", "", "cpu=1e9");
    add(p, "main", "", "cpu=4e9");
    save(p, "p.pb");
    const char *text = report("--callers f");
    assert_line(text, "CPU", "CPU 4.00 s in f, 50.0% of 8.00 s");
    assert_line(text, "a.c", "3.00 s 75.0% a a.c:2");
    assert_line(text, "b.c", "1.00 s 25.0% b b.c:1");
    assert_line(text, "[self]", "1.00 s 25.0% [self]");
    assert_line(strstr(text, "calls"), "g.c", "2.00 s 50.0% g g.c:2");
    assert_line(text, "h.h", "1.00 s 25.0% h h.h:1");
    cr_assert_str_eq(query("wickprof report p.pb --callers f --json -n 1",
                           "*[(c['function'], c['total']) for k in ('callers', 'callees') "
                           "for c in j['calls'][0][k]]"),
                     "('a', 3000000000) ('g', 2000000000)");
    cr_assert_str_eq(query("wickprof report p.pb --list f --json",
                           "*[(l['line'], l['self'] // 10**9, l['total'] // 10**9) "
                           "for l in j['listings'][0]['lines']]"),
                     "(1, 0, 1) (2, 1, 1) (3, 0, 2) (4, 0, 1)");
}

Test(closeups, the_type_shown_is_one_in_which_the_function_matters) {
    save(server_profile(), "p.pb");
    assert_contains(report("--callers parse"), "CPU  7.00 s in parse");
    assert_contains(report("--callers remember"), "Allocated  30.0 MiB in remember");
    assert_line(report("--callers evict"), "serve ", "600 ms 100% serve server.c:30");
    assert_line(report("--callers zmalloc"), "remember", "30.0 MiB 100% remember cache.c:21");
}

Test(closeups, a_name_is_taken_as_closely_as_it_can_be) {
    struct wp_profile *p = profile_of("cpu");
    add(p, "main;get", "", "cpu=1e9");
    add(p, "main;get_all", "", "cpu=2e9");
    add(p, "main;db::Table<int>::put(int) const", "", "cpu=3e9");
    add(p, "main;db::Table<int>::operator[](int)", "", "cpu=4e9");
    add(p, "main;output", "", "cpu=5e9");
    save(p, "p.pb");
    static const char *const cases[][2] = {
        {"get", "get"},
        {"ge", "get_all get"},
        {"put", "db::Table<int>::put(int) const"},
        {"db::Table::put", "db::Table<int>::put(int) const"},
        {"operator[]", "db::Table<int>::operator[](int)"},
        {"^(get|output)$", "output get"},
    };
    for (size_t i = 0; i < WP_COUNT(cases); i++) {
        char command[128];
        snprintf(command, sizeof command, "wickprof report p.pb --json --callers '%s'",
                 cases[i][0]);
        cr_expect_str_eq(query(command, "*[c['function'] for c in j['calls']]"), cases[i][1]);
    }
    assert_contains(report("--callers ."), "of the 6 that match");
    assert_contains(refusal("--list otuput", 1), "did you mean output?");
    assert_contains(refusal("--callers table::Put --json", 1), "did you mean db::Table::put?");
    assert_lacks(refusal("--list zzzzzz", 1), "did you mean");
    assert_contains(refusal("--list zzzzzz -t cpu", 1), "with -t cpu, no function like");
    assert_contains(report("--focus get_al1"), "did you mean get_all?");
    assert_contains(report("--wrapper otuput"), "did you mean output?");
    assert_contains(refusal("--wrapper '('", 2), "regular expression");
    assert_contains(refusal("--list get --stacks", 2), "choose one");
    assert_contains(refusal("--list get -o a.svg", 2), "text or JSON");
}

Test(closeups, stacks_add_up_across_labels_and_the_lines_of_the_leaf) {
    struct wp_profile *p = server_profile();
    add(p, "start;serve@server.c:30;parse@parse.c:99", "thread=other", "cpu=4e9");
    save(p, "p.pb");
    const char *text = report("--stacks");
    assert_line(text, "CPU", "CPU 14.0 s in 5 stacks");
    assert_line(text, "parse", "9.00 s 64.3% parse parse.c:99");
    cr_assert_str_eq(query("wickprof report p.pb --stacks --json -n 2 -t cpu",
                           "*[(s['value'], *[f['function'] for f in s['frames']]) "
                           "for s in j['heaviest'][0]['stacks']]"),
                     "(9000000000, 'parse', 'serve', 'start') "
                     "(2000000000, 'hash', 'parse', 'serve', 'start')");
}

Test(closeups, each_fits_one_screen_and_names_stay_text) {
    save(wide_profile(3000), "p.pb");
    static const char *const flags[] = {"--stacks", "--callers needle", "--callers ."};
    for (size_t i = 0; i < WP_COUNT(flags); i++)
        shell_ok("test $(wickprof report p.pb %s | tee out | wc -l) -le 40 && grep -e -n out",
                 flags[i]);
    save(hostile_profile(), "p.pb");
    assert_lacks(report("--stacks"), "\033");
    assert_lacks(report("--callers main"), "\033");
    assert_lacks(report("--list red"), "\033");
}

static struct wp_profile *with_a_helper(int64_t parsing) {
    struct wp_profile *p = profile_of("cpu,alloc_space,block_duration");
    add(p, "main;parse@p.c:1;grab@g.c:1;refill@g.c:9;malloc", "", "alloc_space=%lld",
        (long long)parsing);
    add(p, "main;emit@e.c:2;grab@g.c:1;refill@g.c:9;malloc", "", "alloc_space=1048576");
    add(p, "main;emit@e.c:3;Guard::Guard()@g.h:1", "lock=l,wait=mutex", "block_duration=1e9");
    add(p, "main;emit@e.c:4;memcpy@libc.so.6", "", "cpu=1e9");
    return p;
}

Test(closeups, the_summary_shows_who_is_behind_a_helper) {
    save(with_a_helper(3 * MIB), "p.pb");
    const char *text = report("-t alloc_space");
    assert_line(text, "grab", "via grab g.c:1");
    assert_line(text, "parse", "from 75.0% parse p.c:1");
    assert_line(text, "emit", "25.0% emit e.c:2");
    assert_line(report("-t cpu"), "emit", "from 100% emit e.c:4");
    save(server_profile(), "p.pb");
    assert_lacks(report("-t cpu"), "from");
}

Test(closeups, a_helper_with_no_name_leads_to_callers_that_have_one) {
#define UNNAMED ";libdb.so+0x20@libdb.so;libdb.so+0x10@libdb.so"
    struct wp_profile *p = profile_of("alloc_space");
    add(p, "main;db_insert@libdb.so" UNNAMED, "", "alloc_space=3e6");
    add(p, "main;db_sort@libdb.so" UNNAMED, "", "alloc_space=1e6");
    save(p, "p.pb");
    assert_line(report(""), "from", "from 75.0% db_insert libdb.so");
}

Test(closeups, so_do_the_tables_of_locks_and_of_memory) {
    struct wp_profile *p = profile_of("resident_space,inuse_space,block_duration");
    add(p, "main;put@p.c:1;Guard::Guard()", "lock=l,wait=mutex", "block_duration=3e9");
    add(p, "main;get@g.c:2;Guard::Guard()", "lock=l,wait=mutex", "block_duration=1e9");
    add(p, "main;scan@s.c:3;Guard::Guard()", "lock=other,wait=mutex", "block_duration=2e9");
    add(p, "main;load@l.c:4;grab", "resident_kind=heap", "resident_space=6e7,inuse_space=6e7");
    add(p, "main;sort@o.c:5;grab", "resident_kind=heap", "resident_space=4e7,inuse_space=4e7");
    save(p, "p.pb");
    const char *text = report("");
    assert_line(text, "p.c", "from 75.0% put p.c:1");
    assert_line(text, "l.c", "from 60.0% load l.c:4");
}

Test(closeups, a_wrapper_is_charged_to_its_callers_and_loses_no_frame) {
    save(with_a_helper(3 * MIB), "p.pb");
    const char *text = report("--wrapper '^grab$' --wrapper Guard:: --wrapper memcpy");
    assert_line(text, "p.c", "3.00 MiB 75.0% 3.00 MiB 75.0% parse p.c:1");
    assert_line(text, "waiter", "waiter 100% emit e.c:3");
    assert_line(text, "e.c:4", "1.00 s 100% 1.00 s 100% emit e.c:4");
    assert_lacks(text, "refill");
    shell_ok("wickprof convert p.pb --wrapper grab -o marked.pb");
    assert_contains(shell_ok("wickprof report marked.pb").out, "charged to their callers: grab");
    assert_contains(shell_ok("wickprof report marked.pb -t alloc_space --format folded").out,
                    "parse;grab;refill;malloc");
    save(with_a_helper(9 * MIB), "q.pb");
    cr_assert_str_eq(query("wickprof diff p.pb q.pb --wrapper grab --json",
                           "*[f['function'] for f in j['findings']]"),
                     "parse");
}
