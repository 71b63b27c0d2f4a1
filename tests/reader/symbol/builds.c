/* Whole runs of a program with known stacks, built and loaded in several ways. scripts/test-builds
 * tries many more. */
#include "reader/symbol/fixture.h"

#define PROGRAMS "\"$SOURCE\"/tests/reader/symbol/programs/"
#define KNOWN PROGRAMS "known/"
#define RUN "wickprof run -q -t alloc_space "

static void enter(void) {
    enter_scratch();
    need_libdw();
}

TestSuite(builds, .init = enter, .fini = leave_fixture);

static void build(const char *compiler) {
    shell_ok("%s -O2 -g -c " KNOWN "*.c " KNOWN "*.cc && %s *.o -o app", compiler, compiler);
}

static void check(void) {
    struct outcome outcome = shell(KNOWN "check ./app");
    cr_assert(!outcome.status, "%s%s", outcome.out, outcome.err);
}

Test(builds, discarded_code_lends_no_lines) {
    build("cc -ffunction-sections -Wl,--gc-sections");
    check();
}

Test(builds, code_in_two_segments) {
    build("cc -no-pie -Wl,--section-start=.text=0x2000000");
    check();
    shell_ok("objcopy --only-keep-debug app app.debug &&" RUN "--symbols none -- ./app && rm app");
    assert_contains(shell_ok("wickprof report --debug-dir app.debug").out, "known.h:");
}

Test(builds, split_dwarf) {
    build("cc -gsplit-dwarf");
    check();

    /* Another build's is passed over, and a FIFO is not waited for. */
    shell_ok("mv second.dwo first.dwo && mkfifo second.dwo");
    const char *stacks = shell_ok(RUN "-o - --format folded -- ./app").out;
    assert_contains(stacks, "main;first;helper ");
    assert_lacks(stacks, "step");
}

Test(builds, split_dwarf_in_a_package) {
    need_program("clang");
    need_program("llvm-dwp");
    build("clang -gsplit-dwarf");
    shell_ok("llvm-dwp -e app -o app.dwp && rm *.dwo");
    check();
}

Test(builds, the_supplementary_file_of_dwarf_5) {
    need_program("dwz");
    build("cc");
    shell_ok("cp app twin && dwz -5 -m shared.debug app twin && readelf -S app | grep debug_sup");
    check();
}

Test(builds, namesakes_are_apart_with_only_a_symbol_table) {
    build("cc");
    const char *stacks = shell_ok(RUN "--symbols names -o - --format folded -- ./app").out;
    assert_contains(stacks, "first;helper (first.c) ");
    assert_contains(stacks, "second;helper (second.c) ");
}

Test(builds, namesakes_keep_their_plain_name_for_filters_and_diff) {
    build("cc");
    shell_ok(RUN "--symbols names -o both.pb.gz -- ./app &&"
                 "wickprof convert both.pb.gz --focus '^first$' -o one.pb.gz");
    const char *report = shell_ok("wickprof report both.pb.gz --focus '^helper$'").out;
    assert_contains(report, "helper (first.c)");
    assert_contains(report, "helper (second.c)");
    assert_lacks(shell_ok("wickprof report one.pb.gz").out, "helper (");
    report = shell_ok("wickprof diff one.pb.gz both.pb.gz").out;
    assert_contains(report, "helper (second.c)");
    assert_lacks(report, "helper (first.c)");
}

/* Not as root, who can reach any mapped file. */
Test(builds, a_library_whose_path_leads_nowhere) {
    need_program("setpriv");
    shell_ok("cc -O2 -g -shared -fPIC " KNOWN "first.c -o kept.so && cc " PROGRAMS
             "loads.c -D_GNU_SOURCE -o loads -ldl");
    const char *unprivileged =
        shell("setpriv --bounding-set -all true").status ? "" : "setpriv --bounding-set -all ";
    static const char *const ways[] = {"chdir", "memfd", "unlink"};
    for (size_t i = 0; i < WP_COUNT(ways); i++) {
        shell_ok("cp kept.so libknown.so && %s" RUN "-o run.pb.gz -- ./loads %s", unprivileged,
                 ways[i]);
        assert_some(load_profile("run.pb.gz"), "alloc_space", .leaf = "take", .function = "helper");
    }
}

Test(builds, a_standard_template_with_a_lambda_is_a_wrapper) {
    need_program("g++");
    shell_ok(
        "echo '#include <bits/allocator.h>\nvoid *volatile kept; int main() { auto task = [] {};"
        "kept = std::allocator<decltype(task)>().allocate(1 << 26); }' | g++ -O2 -g -xc++ - -o "
        "app");
    assert_contains(shell_ok(RUN "-o app.pb.gz -o app.folded -- ./app && cat app.folded").out,
                    "allocator<main()::<lambda()> >::allocate");
    shell_ok("wickprof report -n 1 app.pb.gz | grep '%%  *main '");
}
