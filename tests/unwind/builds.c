/* Stacks through code that has no usual unwind table, however it was built. */
#include <criterion/criterion.h>

#include "support/recording.h"

TestSuite(builds, .init = enter_scratch, .fini = leave_scratch);

#define FLAGS " -O2 -fno-optimize-sibling-calls -D_GNU_SOURCE -pthread -I\"$SOURCE/tests\" "
#define CHAIN FLAGS "\"$SOURCE/tests/unwind/chain.c\" "
#define NO_TABLES "-fno-asynchronous-unwind-tables -fno-unwind-tables"
#define HEAP "types=alloc_objects heap_rate=1"

static void build_library(const char *compiler_and_flags) {
    shell_ok("%s" CHAIN "-DCALLEES -shared -fPIC -o libchain.so", compiler_and_flags);
}

static void build_program(const char *flags) {
    shell_ok("cc %s" CHAIN "-L. -lchain -Wl,-rpath,\"$PWD\" -o app", flags);
}

static void assert_whole(const char *options) {
    struct wp_profile *profile = RECORD("./app", .options = options).profile;
    assert_sum(profile, "alloc_objects", 1, 1, .leaf = "inner", .function = "outer",
               .root = "_start");
}

Test(builds, debug_frame_serves) {
    need_program("clang");
    build_library("cc -g " NO_TABLES);
    build_program("-g -no-pie " NO_TABLES);
    assert_whole(HEAP);
    build_library("clang -g -fuse-ld=lld " NO_TABLES);
    assert_whole(HEAP);
#ifdef HAVE_LIBUNWIND
    assert_whole(HEAP " unwind=libunwind");
#endif
}

Test(builds, so_does_eh_frame_without_its_header) {
    build_library("cc -Wl,--no-eh-frame-hdr");
    build_program("-Wl,--no-eh-frame-hdr");
    assert_whole(HEAP);
}

Test(builds, a_coroutines_stack_is_whole) {
    build_library("cc");
    build_program("");
    struct wp_profile *profile = RECORD("./app coroutine", .options = HEAP).profile;
    assert_sum(profile, "alloc_objects", 1, 1, .leaf = "task");
    assert_none(profile, "alloc_objects", .function = "task", .root = "[truncated]");
}

Test(builds, so_is_a_librarys_constructors) {
    shell_ok(
        "echo '#include <stdlib.h>\nvoid *volatile kept;\n__attribute__((constructor)) static "
        "void prepare(void) { kept = malloc(1); }' >late.c && echo 'int main(void) {}' >app.c");
    /* It needs our library, so that its constructor runs after ours. */
    shell_ok("cc -shared -fPIC late.c -Wl,--no-as-needed \"$LIB\" -o liblate.so && cc app.c "
             "-Wl,--no-as-needed,--allow-shlib-undefined ./liblate.so -o app");
    struct wp_profile *profile = RECORD("./app", .options = HEAP).profile;
    assert_sum(profile, "alloc_objects", 1, 1, .leaf = "prepare");
    assert_none(profile, "alloc_objects", .function = "prepare", .root = "[truncated]");
}

#ifdef __x86_64__

Test(builds, with_no_way_out_the_stack_is_cut_and_the_file_is_named) {
    build_library("cc " NO_TABLES);
    build_program("");
    struct outcome run = shell_ok("wickprof run -t alloc_objects --heap-rate 1 -o p.pb.gz ./app");
    assert_sum(load_profile("p.pb.gz"), "alloc_objects", 1, 1, .leaf = "inner",
               .root = "[truncated]");
    assert_contains(run.err, "libchain.so");
    assert_lacks(run.err, "--max-depth");
}

static struct wp_profile *assert_cpu_is_under(const char *command, const char *caller) {
    struct wp_profile *profile = RECORD(command, .options = "types=cpu hz=1000").profile;
    assert_some(profile, "cpu", .function = caller, .root = "_start");
    assert_none(profile, "cpu", .root = "[truncated]", .label = "thread=working");
    return profile;
}

Test(builds, a_plt_with_no_table_has_its_callers) {
    need_program("ld.lld");
    build_library("cc");
    build_program("-fuse-ld=lld");
    /* Unbound, each call goes through the head of the PLT as well. */
    const char *commands[] = {"./app plt", "env LD_BIND_NOT=1 ./app plt"};
    for (size_t i = 0; i < WP_COUNT(commands); i++)
        assert_none(assert_cpu_is_under(commands[i], "call_through_plt"), "cpu", .leaf = "tiny*",
                    .without = "call_through_plt");
}

Test(builds, so_has_assembly_even_among_frame_pointers) {
    build_library("cc");
    build_program("-fno-omit-frame-pointer");
    struct wp_profile *profile = assert_cpu_is_under("./app assembly", "spin_bare");
    assert_none(profile, "cpu", .leaf = "spin_bare", .without = "call_assembly");
}

Test(builds, generated_code_is_left_by_its_table_its_code_or_its_records) {
    const char *bindings[] = {"lazy", "now"}, *whole[] = {"registered", "bounced", "interpreted"};
    for (size_t i = 0; i < WP_COUNT(bindings); i++) {
        shell_ok("cc" FLAGS "\"$SOURCE/tests/unwind/generated.c\" -Wl,-z,%s -o app", bindings[i]);
        struct wp_profile *profile = RECORD("./app", .options = HEAP).profile;
        for (size_t j = 0; j < WP_COUNT(whole); j++)
            assert_sum(profile, "alloc_objects", 1, 1, .leaf = whole[j], .function = "main",
                       .root = "_start");
        assert_sum(profile, "alloc_objects", 1, 1, .leaf = "hidden", .root = "[truncated]");
        assert_sum(profile, "alloc_objects", 1, 1, .leaf = "withdrawn", .root = "[truncated]");
        assert_sum(profile, "alloc_objects", 1, 1, .leaf = "unmapped", .root = "[truncated]");
    }
}

#endif
