/* What is written from the tables: docs/options.md, the manual pages and the completions. */
#include <criterion/criterion.h>
#include <string.h>

#include "options/options.h"
#include "support/shell.h"

TestSuite(reference, .init = enter_scratch, .fini = leave_scratch);

Test(reference, the_committed_options_are_current) {
    struct outcome outcome =
        shell("diff \"$SOURCE/docs/options.md\" \"$BUILD/reference/options.md\"");
    cr_assert(!outcome.status, "run `make update-docs`:\n%s%s", outcome.out, outcome.err);
    for (size_t i = 0; i < wp_option_count; i++)
        shell_ok("grep -q '^| `%s`' \"$SOURCE/docs/options.md\"", wp_option_table[i].name);
}

static const char *render(const char *page) {
    need_program("man");
    struct outcome outcome = shell_ok(
        "LC_ALL=C MANWIDTH=120 man --warnings -l \"$BUILD/reference/%s\" > page && cat page", page);
    cr_assert_str_empty(outcome.err, "%s", outcome.err);
    return outcome.out;
}

Test(reference, the_manual_has_every_command_and_flag) {
    const char *page = render("wickprof.1");
    assert_contains(page, "From 1 to 4000.");
    shell_ok("for command in $(wickprof --help | awk '/^  [a-z]/ { print $1 }'); do"
             "  grep -q \"wickprof $command \" page || exit;"
             "  for flag in $(wickprof $command --help | grep -oE '^ +(-., )?--[a-z-]+' |"
             "                sed 's/.* //'); do grep -qe $flag page || exit; done;"
             "done; test -n \"$flag\"");
}

Test(reference, the_manual_has_every_call) {
    const char *page = render("wickprof.3");
    assert_contains(page, "int wick_start(uint32_t types);");
    assert_lacks(page, "WICK_API");
    shell_ok("for call in $(grep -oE '\\<wick_[a-z_]+\\(' \"$SOURCE/include/wickprof.h\"); do"
             "  grep -qF $call page || exit; done; test -n \"$call\"");
}

Test(reference, bash_completes) {
    need_program("bash");
    shell_ok("mkdir store && touch stored.pb.gz");
    static const char *const cases[][2] = {
        {"sym", "symbolize\n"},
        {"symbolize --deb", "--debug-dir\n"},
        {"symbolize --symbols n", "none names\n"},
        {"symbolize --symbols = f", "full\n"},
        {"symbolize --debug-dir sto", "store\n"},
        {"symbolize --symbols full stored", "stored.pb.gz\n"},
        {"report -t cpu,mutex_d", "cpu,mutex_duration\n"},
        {"report --label a = b --icic", "--icicle\n"},
        {"doctor compge", "compgen\n"},
        {"doctor sh stored", "stored.pb.gz\n"},
    };
    for (size_t i = 0; i < WP_COUNT(cases); i++) {
        const char *offers =
            shell_ok("bash \"$SOURCE/tests/reference/complete.bash\" %s", cases[i][0]).out;
        cr_assert_str_eq(offers, cases[i][1], "%s gave %s", cases[i][0], offers);
    }
}

/* What is typed, and the word that it must become. */
static const char *const lines[][2] = {
    {"sym", "symbolize"},
    {"symbolize --deb", "--debug-dir"},
    {"symbolize --symbols f", "full"},
    {"report -t cpu,mutex_d", "cpu,mutex_duration"},
    {"doctor wickpro", "wickprof"},
};

Test(reference, zsh_completes) {
    need_program("zsh");
    for (size_t i = 0; i < WP_COUNT(lines); i++) {
        const char *line =
            shell_ok("zsh -f \"$SOURCE/tests/reference/complete.zsh\" 'wickprof %s'", lines[i][0])
                .out;
        assert_contains(line + strlen("<wickprof"), lines[i][1]);
    }
}

Test(reference, fish_completes) {
    need_program("fish");
    for (size_t i = 0; i < WP_COUNT(lines); i++) {
        const char *offers = shell_ok("HOME=$PWD fish -c 'source $BUILD/reference/wickprof.fish;"
                                      "complete -C \"wickprof %s\"' | cut -f1",
                                      lines[i][0])
                                 .out;
        assert_contains(offers, lines[i][1]);
    }
}
