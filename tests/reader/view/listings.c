/* `report --list`: figures by line, and source files as users have them. */
#include <stdio.h>
#include <stdlib.h>

#include "fixture.h"

TestSuite(listings, .init = enter_scratch, .fini = leave_scratch);

#define WORK                                                                                       \
    "int other;\\nvoid work(void)\\n{\\n\\tcheap();\\n\\tcostly();\\n\\n\\tfree();\\n}\\nint "     \
    "more;"

/* `work` starts at line 2 of that file, and has costs at lines 4 and 5. */
static void save_work(const char *path) {
    struct wp_profile *p = profile_of("cpu,alloc_space");
    char stack[256];
    snprintf(stack, sizeof stack, "main;work@%s:4", path);
    add(p, stack, "", "cpu=1e9");
    snprintf(stack, sizeof stack, "main;work@%s:5;costly", path);
    add(p, stack, "", "cpu=3e9");
    snprintf(stack, sizeof stack, "main;work@%s:4;xmalloc@x.c:9", path);
    add(p, stack, "", "alloc_space=1048576");
    for (size_t i = 1; i < p->functions.count; i++)
        p->functions.items[i].start_line = 2;
    save(p, "p.pb");
}

static const char *list(const char *flags) {
    return shell_ok("wickprof report p.pb --list work %s", flags).out;
}

Test(listings, the_whole_function_has_its_figures) {
    shell_ok("printf '" WORK "' >a.c");
    save_work("a.c");
    const char *text = list("");
    assert_line(text, "CPU", "CPU 4.00 s in work, 100% of 4.00 s");
    assert_line(text, "void work", "2 void work(void)");
    assert_line(text, "cheap", "1.00 s 1.00 s 25.0% 4 cheap();");
    assert_line(text, "costly", "0 3.00 s 75.0% 5 costly();");
    assert_line(text, "}", "8 }");
    assert_lacks(text, "int ");
    assert_lacks(text, "warning");
    assert_contains(line_with(text, "with -t"), "alloc_space");
    assert_line(list("-t alloc_space"), "cheap", "1.00 MiB 1.00 MiB 100% 4 cheap();");
    assert_line(shell_ok("wickprof report p.pb --list xmalloc").out, " 9",
                "1.00 MiB 1.00 MiB 100% 9");
    cr_assert_str_eq(query("wickprof report p.pb --list work --json -n 1",
                           "*j['listings'][0]['lines'][0].values(), len(j['listings'])"),
                     "a.c 5 0 3000000000 found         costly(); 2");
}

Test(listings, line_endings_and_a_byte_order_mark_change_nothing) {
    save_work("a.c");
    shell_ok("printf '" WORK "' >clean; cp clean a.c");
    const char *clean = list("");
    static const char *const edits[] = {"sed 's/$/\\r/'", "tr '\\n' '\\r'",
                                        "head -n 8 | head -c -1",
                                        "(printf '\\357\\273\\277'; cat)"};
    for (size_t i = 0; i < WP_COUNT(edits); i++) {
        shell_ok("cat clean | %s >a.c", edits[i]);
        cr_expect_str_eq(list(""), clean, "%s", edits[i]);
    }
}

Test(listings, source_stays_text) {
    save_work("a.c");
    shell_ok(
        "printf '\\n\\n\\ncaf\\351 \\033[2J\\007\\302\\233\\342\\200\\256 %%%%s%%%%n\\n' >a.c; "
        "head -c 1000000 /dev/zero | tr '\\0' x >>a.c");
    const char *text = list("");
    assert_contains(text, "caf\ufffd \ufffd[2J\ufffd\ufffd\ufffd %s%n");
    assert_contains(text, "xx..\n");
    cr_assert_lt(strlen(text), 1000);
    cr_assert_str_eq(query("wickprof report p.pb --list work --json",
                           "len(j['listings'][0]['lines'][1]['text'])"),
                     "402");
}

Test(listings, only_source_code_is_read) {
    shell_ok(
        "yes secret | head >key; cp key key.pem; ln -s key link.c; mkfifo pipe.c; mkdir dir.c; "
        "ln -s /dev/zero zero.c; (cat key; printf '\\0') >binary.c; cp key huge.c; "
        "truncate -s 1G huge.c");
    static const char *const paths[] = {"key",   "key.pem", "link.c",   "pipe.c",
                                        "dir.c", "zero.c",  "binary.c", "huge.c"};
    for (size_t i = 0; i < WP_COUNT(paths); i++) {
        save_work(paths[i]);
        const char *text = list("--json");
        assert_lacks(text, "secret");
        assert_contains(text, strcmp(paths[i], "huge.c") ? "\"not_source\"" : "\"too_large\"");
        assert_contains(text, "[\"source_refused\"]");
        assert_contains(text, "\"total\":3000000000");
    }
}

Test(listings, build_paths_can_be_mapped) {
    shell_ok("mkdir -p here/lib; printf '" WORK "' >here/lib/a.c; yes wrong | head >here/a.c");
    save_work("/nowhere/src/lib/a.c");
    const char *text = list("");
    assert_contains(text, "/nowhere/src/lib/a.c is missing");
    assert_line(text, "75.0%", "0 3.00 s 75.0% 5");
    assert_contains(list("--source-path here"), "costly();");
    assert_contains(list("--source-path /other=. --source-path /nowhere/src/=here/"), "costly();");
    assert_contains(list("--source-path /nowhere/sr=here"), "is missing");
}

Test(listings, a_long_function_fits_the_screen_and_keeps_its_costly_lines) {
    shell_ok("seq -f '  step(%%g);' 3000 >a.c");
    struct wp_profile *p = profile_of("cpu");
    add(p, "work@a.c:10", "", "cpu=1e9");
    add(p, "work@a.c:2500", "", "cpu=3e9");
    add(p, "work@a.c:2147483647", "", "cpu=1e9");
    add(p, "work@a.c:0", "", "cpu=5e9");
    save(p, "p.pb");
    const char *text = list("");
    assert_line(text, "step(2500)", "3.00 s 3.00 s 30.0% 2500 step(2500);");
    assert_line(text, "no line", "5.00 s 5.00 s 50.0% ? code with no line");
    assert_before(text, "step(10)", "...");
    assert_contains(text, "step(2499)");
    assert_contains(text, "ends at line 3000");
    cr_assert_leq(atoi(shell_ok("wickprof report p.pb --list work | wc -l").out), 40);
    assert_contains(list("-n 5000"), "step(900)");
}

static void record_program(void) {
    need_program("cc");
    shell_ok(
        "printf '#include <stdlib.h>\\nvoid *volatile kept;\\n"
        "__attribute__((noinline)) void work(void) {\\n"
        "  for (int i = 0; i < 7; i++) kept = malloc(1000);\\n  kept = malloc(50);\\n}\\n"
        "int main(void) { work(); work(); return 0; }\\n' >a.c && touch -d '1 hour ago' a.c && "
        "cc -O1 -g a.c -o a && wickprof run -q -t alloc_space --heap-rate 1 -o p.pb -- ./a");
}

Test(listings, a_real_program_has_exact_lines_and_edits_are_noticed) {
    record_program();
    const char *lines = "*[(l['line'], l['self'], l['source']) for l in j['listings'][0]['lines']]";
    const char *command = "wickprof report p.pb --list work -t alloc_space --json";
    cr_assert_str_eq(query(command, lines), "(4, 14000, 'found') (5, 100, 'found')");
    shell_ok("touch -d '1 hour' a.c");
    assert_contains(query(command, lines), "newer_than_binary");
    shell_ok("touch -d '2 hours' a");
    assert_contains(query(command, "j['warnings']"), "is newer than the profile");
}
