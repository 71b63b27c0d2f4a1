/* Frees that come by unusual ways must be seen too. */
#include <criterion/criterion.h>
#include <string.h>

#include "support/recording.h"

TestSuite(false_leaks, .init = enter_with_programs, .fini = leave_scratch);

#define COMPILE(source) "echo '#include <stdlib.h>\n" source "' | cc -D_GNU_SOURCE -x c - "

/* The plugin is found by the program's own run path, which dlopen knows only from its caller. */
Test(false_leaks, a_plugin_that_binds_deeply_is_hooked_too) {
    shell_ok("mkdir plugins && " COMPILE("void *swap(void *block) { free(block); return malloc(3 "
                                         "<< 20); }") "-shared -fPIC -o plugins/deep.so");
    shell_ok(COMPILE(
        "#include <dlfcn.h>\nint main(void) {"
        " void *plugin = dlopen(\"deep.so\", RTLD_LAZY | RTLD_DEEPBIND);"
        " void *(*swap)(void *) = dlsym(plugin, \"swap\");"
        " return !swap(malloc(50 << 20)); }") "-ldl -Wl,--enable-new-dtags,-rpath,$PWD/plugins -o "
                                              "app");
    struct wp_profile *profile = RECORD("./app", .options = "heap_rate=1").profile;
    assert_sum(profile, "inuse_space", 3 << 20, 3 << 20, .leaf = "swap");
    assert_none(profile, "inuse_space", .leaf = "main");
}

Test(false_leaks, a_librarys_destructor_comes_before_the_last_dump) {
    shell_ok(COMPILE(
        "static void *cache; void fill(void) { cache = malloc(30 << 20); }"
        " __attribute__((destructor)) static void drop(void) { free(cache); }") "-shared -fPIC -o "
                                                                                "libcache.so");
    shell_ok(COMPILE("#include <wickprof.h>\nvoid fill(void); int main(int argc, char **argv) {"
                     " if (argc > 1) { wick_set(\"output\", argv[1]); wick_start(WICK_HEAP); }"
                     " fill(); }") "-I$STAGE/include -L$STAGE/lib -L. -lwickprof -lcache "
                                   "-Wl,-rpath,$STAGE/lib:$PWD");
    shell_ok("./a.out own.pb.gz");
    struct wp_profile *profiles[] = {RECORD("./a.out", .way = PRELOAD).profile,
                                     load_profile("own.pb.gz")};
    for (size_t i = 0; i < WP_COUNT(profiles); i++) {
        assert_some(profiles[i], "alloc_space", .leaf = "fill");
        assert_none(profiles[i], "inuse_space", .leaf = "fill");
    }
}
