/* Allocators that no hook reaches: pools that note their blocks, and those linked statically. */
#include <criterion/criterion.h>
#include <string.h>

#include "reader/net/build.h"
#include "support/recording.h"

TestSuite(unhooked, .init = enter_with_programs, .fini = leave_scratch);

#define MIB (1 << 20)
#define WRAP_FLAGS                                                                                 \
    "PKG_CONFIG_PATH=$BUILD pkg-config --define-variable=prefix=$STAGE --libs "                    \
    "wickprof-wrap"
#define EXACT "heap_rate=1"

Test(unhooked, a_pools_blocks_count_and_the_memory_behind_them_does_not) {
    shell_ok(STAGED_CC "$SOURCE/examples/pool.c -o pool" STAGED_LIBS);
    struct wp_profile *profile = RECORD("./pool", .options = EXACT).profile;
    assert_sum(profile, "alloc_space", 80 * MIB, 80 * MIB, .function = "parse_request*");
    assert_sum(profile, "inuse_space", 16 * MIB, 16 * MIB, .function = "load_settings*");
    assert_none(profile, "inuse_space", .function = "parse_request*");
    assert_none(profile, "alloc_space", .function = "arena_open*");
    assert_sum(profile, "resident_space", 15 * MIB, 17 * MIB, .function = "load_settings*");
    shell_ok("./pool"); /* with nothing recording */
}

Test(unhooked, emptying_a_range_frees_the_blocks_in_it_and_no_others) {
    shell_ok("echo '#include <wickprof.h>\n#define AT(n) ((char *)(1 << 28) + (n) * 4099)\n"
             "int main(void) { for (int i = 0; i < 1000; i++) wick_note_alloc(AT(i), 1);"
             " wick_note_free_all(AT(100), 4099 * 300); wick_note_free_all(AT(500) + 1, 4099);"
             " wick_note_free_all(AT(990), 1 << 30); }' | " STAGED_CC "-x c - -x none" STAGED_LIBS);
    assert_sum(RECORD("./a.out", .options = EXACT).profile, "inuse_space", 689, 689,
               .leaf = "main");
}

Test(unhooked, a_rust_global_allocator_counts_each_block_once) {
    need_program("rustc");
    shell_ok("rustc --edition 2021 -D warnings -O -g $SOURCE/examples/allocator.rs -L $STAGE/lib"
             " -C link-args=-Wl,-rpath,$STAGE/lib");
    struct wp_profile *profile = RECORD("./allocator", .options = EXACT).profile;
    assert_sum(profile, "inuse_space", 16 * MIB, 17 * MIB, .function = "*load_records*");
    assert_sum(profile, "alloc_space", 24 * MIB, 24 * MIB, .function = "*load_image*");
}

static void check_wrapped(const char *compiler, const char *program, const char *allocator) {
    shell_ok("%s -O2 -g -pthread -D_GNU_SOURCE -fno-optimize-sibling-calls -I$SOURCE/tests"
             " $SOURCE/tests/programs/%s -o wrapped"
             " $(" WRAP_FLAGS ") %s -lm -ldl",
             compiler, program, allocator);
    cr_assert_eq(!shell("nm wrapped | grep ' [TW] malloc$'").status, *allocator != '\0',
                 "the program must get the allocator that it asks for");
    struct recording run = RECORD("./wrapped 0", .options = EXACT);
    assert_truth(&run, 0);
    assert_lacks(comments_of(run.profile), "inside the executable");
}

Test(unhooked, c_over_a_static_jemalloc_is_exact_with_its_libraries_calls) {
    check_wrapped("cc", "heap_calls.c", "-l:libjemalloc_pic.a");
}

Test(unhooked, any_allocator_may_come_before_the_archive) {
    shell_ok("cc -fno-builtin -c $SOURCE/tests/programs/own_allocator.c && ar rc own.a *.o &&"
             " echo 'void *malloc(unsigned long); int main(void) { return !malloc(1000); }' |"
             " cc -w -x c - -x none own.a $(" WRAP_FLAGS ") && nm a.out | grep ' T malloc$'");
    assert_sum(RECORD("./a.out", .options = EXACT).profile, "inuse_space", 1000, 1000,
               .leaf = "main");
}

Test(unhooked, an_allocator_that_is_not_wrapped_keeps_all_of_its_calls) {
    shell_ok("cc -O2 -pthread -D_GNU_SOURCE -I$SOURCE/tests $SOURCE/tests/programs/heap_calls.c"
             " -l:libjemalloc_pic.a -lm -ldl");
    struct recording run = RECORD("./a.out 0", 0);
    assert_contains(comments_of(run.profile), "wickprof-wrap");
    assert_some(run.profile, "resident_space", .leaf = "[file libc.so.6]");
}

Test(unhooked, a_block_may_pass_between_a_wrapped_program_and_its_libraries) {
    shell_ok("echo '#include <stdio.h>\n#include <stdlib.h>\nint main(void) {"
             " char *line = malloc(50 << 20); size_t size = 1; getline(&line, &size, stdin); }' |"
             " cc -x c - -x none $(" WRAP_FLAGS ") -l:libjemalloc_pic.a -lm");
    shell_ok("head -c 3000000 /dev/zero >long");
    struct wp_profile *profile = RECORD("./a.out <long", .options = EXACT).profile;
    assert_none(profile, "inuse_space", .leaf = "main");
    assert_sum(profile, "inuse_space", 3e6, 6.1e6, .leaf_module = "libc.so.6");
}

Test(unhooked, c_over_a_static_tcmalloc_that_comes_first_is_exact) {
    shell_ok("cc -O2 -g -pthread -D_GNU_SOURCE -fno-optimize-sibling-calls -I$SOURCE/tests"
             " $SOURCE/tests/programs/heap_calls.c -l:libtcmalloc_minimal.a -lstdc++ -lm -ldl"
             " $(" WRAP_FLAGS ") && nm a.out | grep ' [TW] malloc$'");
    struct recording run = RECORD("./a.out 0", .options = EXACT);
    assert_truth(&run, 0);
}

Test(unhooked, cxx_over_a_static_tcmalloc_is_exact) {
    check_wrapped("c++ -std=gnu++20", "heap_new.cc", "-l:libtcmalloc_minimal.a");
}

Test(unhooked, wrapping_an_allocator_that_is_hooked_counts_nothing_twice) {
    check_wrapped("c++ -std=gnu++20", "heap_new.cc", "");
}
