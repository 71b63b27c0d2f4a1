/* Names from symbol tables, against what binutils says. */
#include <elf.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/file.h"
#include "base/output_file.h"
#include "reader/symbol/demangle.h"
#include "reader/symbol/eh_frame.h"
#include "reader/symbol/fixture.h"
#include "reader/symbol/vdso.h"

TestSuite(names, .init = enter_scratch, .fini = leave_fixture);

static const char *name_at(const char *file, uint64_t address) {
    return ask_file(WP_SYMBOLS_NAMES, file, address);
}

Test(names, functions_are_found_in_every_kind_of_file) {
    static const char *const kinds[] = {"-pie -fPIE", "-no-pie", "-shared -fPIC", "-static"};
    for (size_t i = 0; i < WP_COUNT(kinds); i++) {
        shell_ok(BUILD_SAMPLE " %s -o app", kinds[i]);
        assert_text(name_at("app", address_of("app", "file_local") + 4), "file_local");
        assert_text(name_at("app", address_of("app", "__exported")), "exported");
    }
}

Test(names, a_32_bit_file_is_read) {
    if (shell("echo 'int first(void) { return 1; } int second(void) { return 2; }' |"
              "cc -m32 -shared -nostdlib -xc - -o narrow.so")
            .status)
        cr_skip_test("cc cannot build 32-bit code");
    assert_text(name_at("narrow.so", address_of("narrow.so", "second") + 1), "second");
}

Test(names, a_symbol_ends_where_its_size_or_its_unwind_rules_say) {
    shell_ok(BUILD_SAMPLE " -o app");
    uint64_t sized = address_of("app", "sized");
    assert_text(name_at("app", sized + 15), "sized");
    assert_text(name_at("app", sized + 16), text_of("app+0x%" PRIx64, sized + 16));
    assert_text(name_at("app", address_of("app", "sizeless") + 15), "sizeless");
}

Test(names, unnamed_code_is_grouped_by_function) {
    shell_ok(BUILD_SAMPLE " -shared -fPIC -o full.so && strip full.so -o lib.so");
    const char *place = text_of("lib.so+0x%" PRIx64, address_of("full.so", "file_local"));
    assert_text(name_at("lib.so", address_of("full.so", "file_local")), place);
    assert_text(name_at("lib.so", address_of_call("full.so", "file_local", "printf")), place);
    assert_text(name_at("lib.so", address_of("full.so", "exported") + 2), "exported");
}

static void check_stubs(const char *objdump, const char *file) {
    char *line =
        shell_ok("%s -d %s | sed -n 's/ <\\(.*@plt\\)>:$/ \\1/p' | grep -v '@plt-'", objdump, file)
            .out;
    assert_contains(line, "printf@plt");
    struct wp_symbolizer *symbolizer = new_symbolizer(WP_SYMBOLS_NAMES, NULL);
    struct wp_profile *profile = profile_of(file);
    for (char *name, *end; (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        uint64_t address = strtoull(line, &name, 16);
        assert_text(ask(symbolizer, profile, address + 4), name + 1);
    }
}

Test(names, plt_stubs) {
    static const char *const layouts[] = {
        "-Wl,-z,lazy",
        "-Wl,-z,now",
#ifdef __x86_64__
        "-fcf-protection -Wl,-z,ibtplt",
#endif
    };
    for (size_t i = 0; i < WP_COUNT(layouts); i++) {
        shell_ok(BUILD_SAMPLE " %s -o app", layouts[i]);
        check_stubs("objdump", "app");
    }
}

Test(names, plt_stubs_of_aarch64) {
    need_program("aarch64-linux-gnu-gcc");
    shell_ok("aarch64-linux-gnu-gcc -O2 " SAMPLE ".c -o plain");
    check_stubs("aarch64-linux-gnu-objdump", "plain");
    shell_ok("aarch64-linux-gnu-gcc -O2 -Wl,-z,pac-plt " SAMPLE ".c -o signed");
    check_stubs("aarch64-linux-gnu-objdump", "signed");
}

Test(names, variables) {
    shell_ok(BUILD_SAMPLE " -o app");
    struct wp_symbolizer *symbolizer = new_symbolizer(WP_SYMBOLS_NAMES, NULL);
    uint64_t state = address_of("app", "shared_state");
    struct wp_buffer name = {0};
    cr_assert(wp_symbolizer_name_data(symbolizer, "app", build_id_of("app"), state, &name));
    wp_buffer_putc(&name, ' ');
    cr_assert(wp_symbolizer_name_data(symbolizer, "app", "", state + 0x10, &name));
    cr_assert(!wp_symbolizer_name_data(symbolizer, "app", "", state + 0x1000, &name));
    cr_assert(!wp_symbolizer_name_data(symbolizer, "app", "0badc0de", state, &name));
    assert_text(name.data, "shared_state shared_state+0x10");
    wp_buffer_free(&name);
}

Test(names, none_leaves_addresses_alone) {
    shell_ok(BUILD_SAMPLE " -o app");
    struct wp_profile *profile = profile_of("app");
    assert_text(ask(new_symbolizer(WP_SYMBOLS_NONE, NULL), profile, address_of("app", "main")), "");
    cr_assert(!profile->mappings.items[1].has_functions);
}

Test(names, the_vdso) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header || sizeof(long) != 8)
        cr_skip_test("no 64-bit vDSO");
    cr_assert(!wp_file_write("vdso", header, header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr),
                             NULL));
    char *line = shell_ok("nm -D vdso | grep _clock_gettime").out;
    const char *name = ask(new_symbolizer(WP_SYMBOLS_NAMES, NULL), flat_profile("[vdso]"),
                           strtoull(line, NULL, 16));
    assert_contains(name, "clock_gettime");
}

#ifdef __x86_64__
Test(names, a_vdso_function_that_is_one_jump_names_its_body) {
    shell_ok("echo '.text; body: .cfi_startproc; .fill 200; .cfi_endproc; other: .fill 8;"
             ".globl now; .type now, @function; now: jmp body; .size now, . - now' |"
             "cc -shared -nostdlib -xassembler - -o full.so && strip full.so -o lib.so");
    struct wp_buffer file = {0};
    struct wp_batch batch = {0};
    struct wp_elf elf;
    cr_assert(!wp_file_read("lib.so", SIZE_MAX, &file, NULL));
    cr_assert(!wp_elf_open(&elf, &(struct wp_image){file.data, file.size, WP_IMAGE_BORROWED}));
    wp_batch_add(&batch, address_of("full.so", "body") + 100, 0);
    wp_batch_add(&batch, address_of("full.so", "other"), 0);
    wp_eh_frame_find_starts(&elf, &batch);
    wp_vdso_name_bodies(&elf, &batch);
    cr_assert(batch.places.items[0].name && !batch.places.items[1].name);
    assert_text(wp_batch_name(&batch, batch.places.items), "now");
    wp_batch_free(&batch);
    wp_elf_close(&elf);
    wp_buffer_free(&file);
}
#endif

static const char *demangled(const char *symbol) {
    struct wp_buffer name = {0};
    wp_demangle(symbol, &name);
    const char *text = text_of("%s", name.data);
    wp_buffer_free(&name);
    return text;
}

Test(names, demangling) {
    static const char *const pairs[][2] = {
        {"_ZN7rocksdb13LRUCacheShard6LookupERKNS_5SliceEj", "rocksdb::LRUCacheShard::Lookup"},
        {"_ZN4shop6BasketIiE5totalB5cxx11Ei.isra.0.cold", "shop::Basket<int>::total"},
        {"_ZN12_GLOBAL__N_14workEv", "(anonymous namespace)::work"},
        {"_Znwm@plt", "operator new@plt"},
        {"_Znwm$plt", "operator new@plt"},
        {"tiny$pltgot", "tiny@plt"},
        {"_ZN4core3fmt5write17h0123456789abcdefE.llvm.42", "core::fmt::write"},
        {"_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar"},
        {"sort.constprop.0", "sort"},
        {"sort.__part.12", "sort"},
        {"main.(*shop).part", "main.(*shop).part"},
        {"_Z", "_Z"},
        {"_Rest", "_Rest"},
    };
    for (size_t i = 0; i < WP_COUNT(pairs); i++)
        assert_text(demangled(pairs[i][0]), pairs[i][1]);
}

Test(names, long_symbols_are_demangled_and_endless_ones_cut) {
    const char *symbol = "_ZN4shop3payE";
    for (int i = 0; i < 500; i++)
        symbol = text_of("%s4Coin", symbol);
    assert_text(demangled(symbol), "shop::pay");

    /* Each argument is a pair of the one before. */
    symbol = "_Z1fI1PIiiE";
    for (int i = 1; i < 35; i++) {
        char previous = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[i];
        symbol = text_of("%sS0_IS%c_S%c_E", symbol, previous, previous);
    }
    const char *name = demangled(text_of("%sEvv", symbol));
    cr_assert(strlen(name) == 4096 + 3, "%s", name);
}

Test(names, rust_in_both_manglings) {
    need_program("rustc");
    static const char *const cases[][2] = {
        {"", "sample::shop::Basket::total"},
        {"-C symbol-mangling-version=v0", "<sample::shop::Basket>::total"}};
    for (size_t i = 0; i < WP_COUNT(cases); i++) {
        shell_ok("rustc -O %s " SAMPLE ".rs -o app", cases[i][0]);
        struct wp_profile *profile = profile_of("app");
        assert_text(ask(new_symbolizer(WP_SYMBOLS_NAMES, NULL), profile,
                        address_of("app", "_.*6Basket5total.*")),
                    cases[i][1]);
        assert_contains(wp_profile_string(profile, profile->functions.items[1].system_name),
                        "6Basket5total");
    }
}

/* The name is fixed by convention, so these cannot be in the scratch folder. */
static const char *map_path(void) {
    return text_of("/tmp/perf-%d.map", (int)getpid());
}

static void remove_map(void) {
    unlink(map_path());
    leave_fixture();
}

TestSuite(generated, .init = enter_scratch, .fini = remove_map);

static const char *generated_name(struct wp_symbolizer *symbolizer, const char *warning) {
    struct wp_profile *profile = flat_profile(map_path());
    profile->mappings.items[1].start = 0;
    uint32_t location = wp_profile_add_location(profile, 1, 0x5010, NULL, 0);
    cr_assert(!wp_symbolize(symbolizer, profile, 0));
    cr_assert(warning ? !!strstr(comments_of(profile), warning) : !profile->comments.count, "%s",
              comments_of(profile));
    return frames_of(profile, location);
}

Test(generated, the_map_is_read_as_it_grows) {
    struct wp_symbolizer *symbolizer = new_symbolizer(WP_SYMBOLS_NAMES, NULL);
    assert_text(generated_name(symbolizer, "--perf-basic-prof"), "[unknown]");
    shell_ok("printf 'junk\\n5000 10 before\\n5011 10 after\\n' > %s", map_path());
    assert_text(generated_name(symbolizer, NULL), "[unknown]");
    shell_ok("printf '5000 20 JS:*fib a.js:1\\n0x5008 0x10 half writ' >> %s", map_path());
    assert_text(generated_name(symbolizer, NULL), "JS:*fib a.js:1");
    shell_ok("echo ten >> %s", map_path());
    assert_text(generated_name(symbolizer, NULL), "half written");
}

Test(generated, a_link_or_a_strangers_map_is_refused) {
    struct wp_symbolizer *symbolizer = new_symbolizer(WP_SYMBOLS_NAMES, NULL);
    shell_ok("echo 5000 20 forged > map && ln -s \"$PWD/map\" %s", map_path());
    assert_text(generated_name(symbolizer, "belongs to you"), "[unknown]");
    if (geteuid())
        return;
    shell_ok("rm %1$s && cp map %1$s && chown 65534 %1$s", map_path());
    assert_text(generated_name(symbolizer, "belongs to you"), "[unknown]");
}
