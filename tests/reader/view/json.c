/* What a script needs of the JSON: endings, verdicts, codes, and a bounded size. */
#include <stdio.h>

#include "fixture.h"

TestSuite(json, .init = enter_scratch, .fini = leave_scratch);

#define ENDING "j['exit_status'], j['signal']"

Test(json, run_ends_its_output_with_one_line_that_says_how_the_program_ended) {
    cr_assert_str_eq(query("wickprof run --json -- sh -c 'printf partial; exit 3' | tail -n 1",
                           ENDING ", j['types'][0]['type']"),
                     "3 None cpu");
    cr_assert_str_eq(query("wickprof run -q --json -- sh -c 'kill -SEGV $$' | cat",
                           ENDING ", 'crashed' in j['warning_codes']"),
                     "None 11 True");
    cr_assert_str_eq(query("wickprof report --json", ENDING), "None 11");
    cr_assert_eq(shell("wickprof run --json -o - -- touch ran").status, 2);
    shell_ok("test ! -e ran");
}

Test(json, dump_names_the_files_that_it_wrote) {
    shell_ok("wickprof run -q -- sh -c 'env -u LD_PRELOAD wickprof dump $$ --json -o a.pb.gz "
             "-o b.txt >dump.json; true' && test -s a.pb.gz");
    cr_assert_str_eq(query("cat dump.json", ENDING ", *[f.split('/')[-1] for f in j['files']]"),
                     "None None a.pb.gz b.txt");
}

Test(json, doctor_lists_its_findings) {
    cr_assert_str_eq(query("wickprof doctor --json ./absent | cat",
                           "j['works'], len(j['sections']), j['sections'][1]['findings'][0]"
                           "['subject'], j['sections'][1]['findings'][0]['works']"),
                     "False 2 start no");
}

static void save_run(const char *path, const char *cost, const char *ending) {
    struct wp_profile *p = profile_of("cpu");
    add(p, "main;steady", "", "cpu=9e9");
    add(p, "main;work", "", "cpu=%s", cost);
    wp_profile_add_comment(p, "%s", ending);
    save(p, path);
}

Test(json, the_verdict_agrees_with_the_status) {
    save_run("a.pb", "1e9", "exit_status=0");
    save_run("b.pb", "2e9", "exit_status=0");
    save_run("c.pb", "1e9", "killed_by_signal=6");
    static const char *const cases[][2] = {
        {"a.pb b.pb --fail-over 5", "grew 1 [('cpu', 'work', 1000000000)]"},
        {"a.pb b.pb --fail-over 15", "passed 0 []"},
        {"a.pb b.pb", "grew 0 [('cpu', 'work', 1000000000)]"},
        {"b.pb a.pb", "passed 0 []"},
        {"a.pb c.pb --fail-over 5", "not_comparable 2 []"},
    };
    for (size_t i = 0; i < WP_COUNT(cases); i++) {
        char command[128];
        snprintf(command, sizeof command, "(wickprof diff --json %s; echo $? >status)",
                 cases[i][0]);
        cr_expect_str_eq(query(command,
                               "j['verdict'], int(open('status').read()), [(f['type'], "
                               "f['function'], f['cost']['change']) for f in j['findings']]"),
                         cases[i][1]);
    }
    cr_assert_str_eq(query("wickprof diff --json a.pb c.pb",
                           "j['after']['signal'], *sorted(j['warning_codes'])"),
                     "6 crashed unknown_error");
}

Test(json, each_warning_has_its_code) {
    struct wp_profile *p = profile_of("cpu");
    add(p, "[truncated];libz.so+0x1a@libz.so", "", "cpu=1e8");
    add(p, "[unsampled]", "", "cpu=1e8");
    add(p, "main;[pruned]", "job=[other]", "cpu=1e8");
    static const char *const comments[] = {
        "warning: Heed this.",  "cpu_samples=30",    "dropped_samples=7",
        "overflowed_samples=1", "lost_timestamps=2", "truncated_samples=10",
        "lockstep_samples=30",
    };
    for (size_t i = 0; i < WP_COUNT(comments); i++)
        wp_profile_add_comment(p, "%s", comments[i]);
    save(p, "p.pb");
    cr_assert_str_eq(query("wickprof report p.pb --json --wrapper absent",
                           "*j['warning_codes'], len(j['warnings'])"),
                     "other no_match few_samples samples_lost store_full times_lost truncated "
                     "pruned labels_folded no_names lockstep unsampled 12");
}

Test(json, the_manual_has_every_code) {
    cr_assert_str_empty(
        shell_ok("grep -o '{\"[a-z_]*\"' $SOURCE/src/reader/analysis/warning_codes.c "
                 "| tr -d '{\"' >codes && test -s codes && while read code; do "
                 "grep -q \"\\`$code\\`\" $SOURCE/docs/json.md || echo $code; "
                 "done <codes")
            .out);
}

Test(json, rows_bound_its_size_however_many_processes_there_are) {
    struct wp_profile *p = profile_of("cpu,inuse_space");
    for (int i = 1; i <= 300; i++) {
        char labels[64];
        snprintf(labels, sizeof labels, "program=cc,pid=%d,ended=exit", i);
        add(p, "main;work", labels, "cpu=1e9,inuse_space=%d", i);
    }
    save(p, "p.pb");
    cr_assert_str_eq(query("wickprof report p.pb --json -n 2",
                           "*[(t['total'], t['groups']) for t in j['types']]"),
                     "(300000000000, 1) (300, 300) (299, 300)");
    static const char *const commands[] = {"report p.pb --stacks", "report p.pb --callers work",
                                           "diff p.pb p.pb --group-by process"};
    for (size_t i = 0; i < WP_COUNT(commands); i++)
        cr_expect_lt(strlen(shell_ok("wickprof %s --json -n 2", commands[i]).out), 4000);
}
