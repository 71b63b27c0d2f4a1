/* wickprof symbolize and wickprof doctor. */
#include <unistd.h>

#include "base/output_file.h"
#include "pprof/codec.h"
#include "reader/symbol/fixture.h"

TestSuite(symbolize, .init = enter_scratch, .fini = leave_fixture);
TestSuite(doctor, .init = enter_scratch, .fini = leave_fixture);

/* One sample, at the call to printf, with no names. */
static void write_bare_profile(void) {
    shell_ok(BUILD_SAMPLE " -o app");
    struct wp_profile *profile = profile_of("app");
    uint32_t frame = add_address(profile, address_of_call("app", "file_local", "printf"));
    wp_profile_add_column(profile, "cpu", "nanoseconds");
    *wp_profile_add_sample(profile, &frame, 1, NULL, 0) = 7;
    struct wp_buffer bytes = {0};
    cr_assert(!wp_profile_encode(profile, true, &bytes, NULL) &&
              !wp_file_write("app.pb.gz", bytes.data, bytes.size, NULL));
    wp_buffer_free(&bytes);
}

Test(symbolize, completes_a_profile_step_by_step) {
    need_libdw();
    write_bare_profile();
    shell_ok("mkdir store && mv app store && cp app.pb.gz bare");
    struct outcome outcome = shell_ok("wickprof symbolize app.pb.gz -o app.pb.gz");
    assert_contains(outcome.err, "no names for app");
    assert_contains(outcome.err, "of 1 addresses, 0 have names");
    shell_ok("cmp bare app.pb.gz.old");

    shell_ok("wickprof symbolize --symbols names --debug-dir store app.pb.gz -o app.pb.gz");
    assert_text(frames_of(load_profile("app.pb.gz"), 1), "file_local");
    assert_text(comments_of(load_profile("app.pb.gz")), "");

    outcome = shell_ok("wickprof symbolize -q --debug-dir store - -o full.pb.gz < app.pb.gz");
    assert_text(outcome.err, "");
    assert_text(frames_of(load_profile("full.pb.gz"), 1), frames_at_printf());
    cr_assert_eq(sum_all(load_profile("full.pb.gz"), "cpu"), 7);
}

Test(symbolize, names_a_recording_from_its_debug_file_alone) {
    need_libdw();
    shell_ok("cc -O1 -g -Wl,--build-id \"$SOURCE/tests/install/user.c\" -o app && mkdir store &&"
             "objcopy --only-keep-debug app store/app.debug &&"
             "wickprof run -t alloc_space --symbols none -o bare.pb.gz -- ./app && rm app");
    assert_none(load_profile("bare.pb.gz"), "alloc_space", .function = "make_garbage");
    shell_ok("wickprof symbolize --debug-dir store bare.pb.gz -o app.pb.gz");
    assert_some(load_profile("app.pb.gz"), "alloc_space", .leaf = "make_garbage",
                .function = "main");
}

Test(symbolize, finds_a_file_by_its_build_id_or_says_which_it_needs) {
    write_bare_profile();
    const char *id = build_id_of("app");
    shell_ok("mkdir -p empty store/v1 && cp app store/v1/release && strip app &&"
             "wickprof convert app.pb.gz -o stripped.pb.gz");
    assert_contains(shell_ok("wickprof report stripped.pb.gz").out, id);
    assert_contains(shell_ok("wickprof symbolize stripped.pb.gz -o out.pb.gz").err, id);
    assert_contains(shell_ok("wickprof report --debug-dir store stripped.pb.gz").out, "sample.c");
    shell_ok("rm app");
    assert_contains(shell_ok("wickprof report app.pb.gz").out, id);
    assert_contains(shell_ok("wickprof report --debug-dir store/v1/release app.pb.gz").out,
                    "sample.c");
    const char *said = shell_ok("wickprof symbolize --debug-dir empty app.pb.gz -o out.pb.gz").err;
    assert_contains(said, id);
    assert_lacks(said, "warning: warning");
}

Test(symbolize, refuses_what_it_cannot_do) {
    write_bare_profile();
    static const char *const cases[][2] = {
        {"app.pb.gz", "-o FILE"},
        {"app.pb.gz -o out.pb.gz --symbols none", "names or full"},
        {"app.pb.gz -o absent/out.pb.gz", "cannot write absent/out.pb.gz"},
        {"app.pb.gz -o out.pb.gz --debug-dir mistyped", "debug folder mistyped: No such"},
        {"absent.pb.gz -o out.pb.gz", "absent.pb.gz"},
    };
    for (size_t i = 0; i < WP_COUNT(cases); i++) {
        struct outcome outcome = shell("wickprof symbolize %s", cases[i][0]);
        cr_assert_neq(outcome.status, 0);
        assert_contains(outcome.err, cases[i][1]);
    }
    shell_ok("test ! -e out.pb.gz");
}

/* Wherever the lines are broken. */
static void assert_doctor_as(const char *prefix, const char *program, int status,
                             const char *text) {
    struct outcome outcome = shell("%swickprof doctor %s > said; status=$?;"
                                   "tr -s ' \\n' ' ' < said; exit $status",
                                   prefix, program);
    assert_contains(outcome.out, text);
    cr_assert_eq(outcome.status, status, "%s", outcome.out);
}

static void assert_doctor(const char *program, int status, const char *text) {
    assert_doctor_as("", program, status, text);
}

Test(doctor, knows_the_tick) {
    struct outcome config = shell("zcat /proc/config.gz | sed -n 's/^CONFIG_HZ=//p' | tr -d '\\n'");
    assert_doctor("", 0, text_of("tick yes %s", config.out));
}

Test(doctor, misses_a_library_that_is_not_installed) {
    assert_doctor("", 0, "library yes");
    shell_ok("mkdir alone && cp \"$STAGE/bin/wickprof\" alone");
    assert_doctor_as("alone/", "", 1, "library no");
}

Test(doctor, tells_how_much_of_the_symbols_there_is) {
    shell_ok(BUILD_SAMPLE " -o app && objcopy --only-keep-debug app app.dbg");
    assert_doctor("./app", 0, "symbols yes names and lines");
    shell_ok("strip -g app");
    assert_doctor("./app", 0, "names but no lines");
    shell_ok("strip app");
    assert_doctor("./app", 0, "it is stripped");
    shell_ok("objcopy --add-gnu-debuglink=app.dbg app");
    assert_doctor("./app", 0, "separate debug file");
}

Test(doctor, finds_programs_as_exec_does) {
    shell_ok("mkdir bin shadow && touch shadow/app && " BUILD_SAMPLE " -static-pie -o bin/app");
    assert_doctor_as("PATH=shadow:bin:$PATH ", "app", 1, "bin/app is statically linked");
    shell_ok("printf '#! /usr/bin/env -S A=1 app\\n' > inner && printf '#!./inner -x\\n' > outer &&"
             "printf '#!./loop\\n' > loop && printf '#!/absent\\n' > broken && chmod +x *");
    assert_doctor_as("PATH=bin:$PATH ", "./outer", 1, "bin/app is statically linked");
    assert_doctor("./loop", 1, "cannot run ./loop");
    assert_doctor("./broken", 1, "cannot run /absent: No such file");
    assert_doctor("shadow/app", 1, "Permission denied");
    assert_doctor("\"$(printf 'a\\033b')\"", 1, "cannot run a?b");
}

Test(doctor, the_loader_is_not_static) {
    assert_doctor("$(readelf -l /bin/sh | sed -n 's/.*interpreter: \\(.*\\)]/\\1/p')", 0,
                  "preload yes");
}

Test(doctor, finds_the_allocator) {
    shell_ok(BUILD_SAMPLE " -o app");
    assert_doctor("./app", 0, "heap yes it uses the C library's malloc");
    shell_ok(
        "cc -shared -xc /dev/null -Wl,-soname,libjemalloc.so.2 -o libjemalloc.so &&" BUILD_SAMPLE
        " -Wl,--no-as-needed libjemalloc.so -o app");
    assert_doctor("./app", 0, "heap yes it uses jemalloc");
    shell_ok("echo 'void malloc(void) {}' > own.c && " BUILD_SAMPLE " -w own.c -s -o app");
    assert_doctor("./app", 0, "heap no it has a malloc of its own inside");
    shell_ok("echo 'void je_malloc(void) {} void je_mallctl(void) {}' > je.c");
    shell_ok(BUILD_SAMPLE " je.c -o app && " BUILD_SAMPLE " je.c -rdynamic -o open");
    assert_doctor("./app", 0, "wick_set_mallctl");
    assert_doctor("./open", 0, "--enable-prof and set MALLOC_CONF");
}

Test(doctor, names_an_allocator_that_is_called_by_its_own_names) {
    shell_ok(
        "echo 'void *mi_malloc_aligned(void) { return 0; }' > mi.c && echo 'void "
        "*mi_malloc_aligned(void); int main(void) { return !!mi_malloc_aligned(); }' > main.c &&"
        "cc -shared -fPIC mi.c -o libmimalloc.so && cc main.c mi.c -o inside &&"
        "cc -s main.c -L. -lmimalloc -Wl,-rpath,$PWD -o shared");
    assert_doctor("./shared", 0, "heap partly it calls mimalloc by its own names, such as mi_");
    assert_doctor("./inside", 0, "heap partly it has mimalloc inside the executable");
    const char *programs[] = {"shared", "inside"};
    for (size_t i = 0; i < WP_COUNT(programs); i++) {
        const char *said = shell_ok("wickprof run -t heap -- ./%s 2>&1", programs[i]).out;
        assert_contains(said, "mimalloc");
        assert_contains(said, "wick_note_alloc");
        assert_lacks(said, "shared library");
    }
    assert_lacks(shell_ok("wickprof run -t cpu -- ./shared 2>&1").out, "mimalloc");
}

Test(doctor, promises_stacks_only_with_tables_that_can_be_used) {
    static const struct {
        const char *flags, *verdict;
    } builds[] = {
        {"", "stacks yes"},
        {"-s -Wl,--no-eh-frame-hdr", "stacks yes"},
        {"-g -fno-asynchronous-unwind-tables -fno-unwind-tables", "stacks yes"},
        {"-s -fno-asynchronous-unwind-tables -fno-unwind-tables", "stacks partly"},
        {"-g -gz -fno-asynchronous-unwind-tables -fno-unwind-tables", "stacks partly"},
    };
    shell_ok(
        "for i in $(seq 40); do echo \"int f$i(int x) { return x * x + $i; }\"; done > most.c &&"
        "echo 'int main(void) { return 0; }' | cc -xc -c - -o main.o");
    for (size_t i = 0; i < WP_COUNT(builds); i++) {
        shell_ok("cc %s most.c main.o -o app", builds[i].flags);
        assert_doctor("./app", 0, builds[i].verdict);
    }
}

Test(doctor, another_architecture) {
    shell_ok(BUILD_SAMPLE " -o app && printf '\\50\\0' | dd of=app bs=1 seek=18 conv=notrunc");
    assert_doctor("./app", 1, "another architecture (32-bit ARM)");
}

Test(doctor, another_c_library) {
    need_program("musl-gcc");
    shell_ok("musl-gcc " SAMPLE ".c -o app");
    assert_doctor("./app", 1, "another C library (musl)");
}

Test(doctor, go) {
    need_program("go");
    assert_doctor("\"$(go env GOROOT)/bin/gofmt\"", 1, "static Go program");
}

Test(doctor, privileges_count_only_where_they_take_effect) {
    shell_ok(BUILD_SAMPLE " -o app && chmod 6755 app");
    assert_doctor("./app", 0, "preload yes");
    need_program("setpriv");
    need_program("setcap");
    if (geteuid() ||
        strcmp(shell("cp /usr/bin/id . && chmod u+s id && " AS_NOBODY "./id -u").out, "0\n") != 0)
        cr_skip_test("needs root, and a folder where setuid works");
    shell_ok("cp -r \"$STAGE\" stage");
    assert_doctor_as(AS_NOBODY "stage/bin/", "./app", 1, "is setuid");
    assert_doctor_as(AS_NOBODY "--no-new-privs stage/bin/", "./app", 0, "preload yes");
    shell_ok("chmod u-s app");
    assert_doctor_as(AS_NOBODY "stage/bin/", "./app", 1, "is setgid");
    if (!shell("chmod g-s app && setcap cap_net_bind_service=ep app").status)
        assert_doctor_as(AS_NOBODY "stage/bin/", "./app", 1, "has file capabilities");
}
