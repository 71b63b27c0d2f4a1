/* Lines and inline frames: known answers, and addr2line's for every instruction. */
#include <stdlib.h>

#include "reader/symbol/fixture.h"

static void enter(void) {
    enter_scratch();
    need_libdw();
}

TestSuite(lines, .init = enter, .fini = leave_fixture);

static void check_sample(const char *file) {
    assert_text(ask_file(WP_SYMBOLS_FULL, file, address_of_call(file, "file_local", "printf")),
                frames_at_printf());
}

Test(lines, in_each_form_of_dwarf) {
    static const char *const forms[] = {"-gdwarf-2", "-gdwarf-4", "-gdwarf-5",   "-gdwarf64",
                                        "-gz",       "-no-pie",   "-gz=zlib-gnu"};
    for (size_t i = 0; i < WP_COUNT(forms); i++) {
        shell_ok(BUILD_SAMPLE " %s -o app", forms[i]);
        check_sample("app");
    }
}

Test(lines, without_aranges) {
    need_program("clang");
    shell_ok("clang -O2 -g " SAMPLE ".c -o app && ! readelf -S app | grep aranges");
    check_sample("app");
}

Test(lines, shared_by_dwz) {
    need_program("dwz");
    shell_ok(BUILD_SAMPLE " -o app && cp app twin && dwz -m common.debug app twin");
    shell_ok("readelf -S app | grep debugaltl");
    check_sample("app");

    /* libdw would open this by itself, and wait for ever. */
    shell_ok("rm common.debug && mkfifo common.debug");
    const char *frames =
        ask_file(WP_SYMBOLS_FULL, "app", address_of_call("app", "file_local", "printf"));
    assert_contains(frames, "file_local sample.c:");
}

Test(lines, are_added_to_names_and_never_taken_away) {
    shell_ok(BUILD_SAMPLE " -o app");
    uint64_t address = address_of_call("app", "file_local", "printf");
    struct wp_profile *profile = profile_of("app");
    const struct wp_mapping *mapping = &profile->mappings.items[1];
    assert_text(ask(new_symbolizer(WP_SYMBOLS_NAMES, NULL), profile, address), "file_local");
    cr_assert(mapping->has_functions && !mapping->has_line_numbers);
    assert_text(ask(new_symbolizer(WP_SYMBOLS_FULL, NULL), profile, address), frames_at_printf());
    cr_assert(mapping->has_filenames && mapping->has_line_numbers && mapping->has_inline_frames);
    shell_ok("strip app");
    assert_text(ask(new_symbolizer(WP_SYMBOLS_FULL, NULL), profile, address), frames_at_printf());
    shell_ok("rm app");
    assert_text(ask(new_symbolizer(WP_SYMBOLS_FULL, NULL), profile, address), frames_at_printf());
    assert_text(comments_of(profile), "");
}

/* "file.c:3 file.c:9 ", as the pipeline below prints it. */
static const char *sources_of(const struct wp_profile *profile, uint32_t location) {
    const char *text = "";
    for (uint32_t i = 0; i < profile->locations.items[location].line_count; i++) {
        const struct wp_line *line = &wp_location_lines(profile, location)[i];
        uint32_t file = profile->functions.items[line->function].file;
        text = text_of("%s%s:%d ", text, file ? basename(wp_profile_string(profile, file)) : "??",
                       line->line);
    }
    return text;
}

/* LLVM's addr2line: GNU's gives wrong files for DWARF 5 in some releases. */
static void compare_with_addr2line(const char *file, int stride, size_t fewest) {
    need_program("llvm-addr2line");
    char *answers =
        shell_ok("objdump -dj .text --no-show-raw-insn %s |"
                 "awk -F: '/^ +[0-9a-f]+:/ && !/nop|xchg|int3/ && n++ %% %d == 0 { print $1 }' |"
                 "tr -d ' ' | llvm-addr2line -aie %s | awk '/^0x/ { printf \"\\n%%s \", $1; next }"
                 "{ sub(/ \\(discr.*/, \"\"); sub(/.*\\//, \"\"); printf \"%%s \", $0 }' |"
                 "grep '^0x' | grep -v ':0 $'",
                 file, stride, file)
            .out;
    struct wp_profile *profile = profile_of(file);
    for (char *line = answers; *line; line = strchr(line, '\n') + 1)
        add_address(profile, strtoull(line, NULL, 16));
    cr_assert(profile->locations.count > fewest, "%zu addresses", profile->locations.count);
    cr_assert(!wp_symbolize(new_symbolizer(WP_SYMBOLS_FULL, NULL), profile, 0));
    uint32_t location = 1;
    for (char *line; (line = strsep(&answers, "\n")) && *line; location++)
        cr_assert(!strcmp(sources_of(profile, location), strchr(line, ' ') + 1), "got %s\nfor %s",
                  sources_of(profile, location), line);
}

Test(lines, match_addr2line_for_gcc) {
    need_program("g++");
    shell_ok("g++ -O2 -g " SAMPLE ".cc -o app");
    compare_with_addr2line("app", 1, 500);
    const char *frames = ask_file(WP_SYMBOLS_FULL, "app", address_of("app", "_ZZN4shop.*"));
    assert_contains(frames, "{lambda(int const&)#1}::operator() sample.cc:");
}

Test(lines, match_addr2line_for_clang) {
    need_program("clang++");
    shell_ok("clang++ -O2 -g -ffunction-sections -Wl,--gc-sections " SAMPLE ".cc -o app");
    compare_with_addr2line("app", 1, 500);
}

Test(lines, match_addr2line_for_rust) {
    need_program("rustc");
    shell_ok("rustc -O -g " SAMPLE ".rs -o app");
    compare_with_addr2line("app", 7, 1000);
}

Test(lines, match_addr2line_for_the_c_library) {
    const char *libc = shell_ok("printf %%s \"$(realpath $(cc -print-file-name=libc.so.6))\"").out;
    const char *id = build_id_of(libc);
    if (shell("test -f /usr/lib/debug/.build-id/%.2s/%s.debug", id, id + 2).status)
        cr_skip_test("libc6-dbg is not installed");
    compare_with_addr2line(libc, 101, 1000);
}
