/* Finding the right file: debug files, and binaries that have gone or changed. */
#include <dirent.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "reader/symbol/fixture.h"

#define SPLIT "objcopy --only-keep-debug app app.debug && strip app"

static uint64_t call;
static struct wp_profile *profile;
static const char *id;

static void build(const char *flags) {
    shell_ok(BUILD_SAMPLE " %s -o app", flags);
    call = address_of_call("app", "file_local", "printf");
    profile = profile_of(text_of("%s/app", shell_ok("printf %%s \"$(pwd -P)\"").out));
    id = build_id_of("app");
}

TestSuite(files, .init = enter_scratch, .fini = leave_fixture);

/* As though the address had never been asked about. */
static const char *ask_again(struct wp_symbolizer *symbolizer) {
    wp_profile_set_lines(profile, add_address(profile, call), NULL, 0);
    return ask(symbolizer, profile, call);
}

static void assert_named(const char *folder) {
    assert_text(ask_again(new_symbolizer(WP_SYMBOLS_NAMES, folder)), "file_local");
#ifdef HAVE_LIBDW
    assert_text(ask_again(new_symbolizer(WP_SYMBOLS_FULL, folder)), frames_at_printf());
#endif
    assert_text(comments_of(profile), "");
}

static void assert_unnamed(struct wp_symbolizer *symbolizer, const char *warning) {
    const char *name = ask_again(symbolizer);
    cr_assert(!strncmp(name, "app+0x", 6), "%s", name);
    assert_contains(comments_of(profile), warning);
}

static struct wp_symbolizer *pinned(pid_t pid, int fd) {
    struct wp_symbolizer *symbolizer = new_symbolizer(WP_SYMBOLS_NAMES, NULL);
    wp_symbolizer_pin(symbolizer, wp_profile_string(profile, profile->mappings.items[1].file), id,
                      pid, fd);
    return symbolizer;
}

Test(files, a_debug_file_is_found_by_build_id) {
    build("");
    shell_ok(SPLIT " && install -D app.debug store/.build-id/%.2s/%s.debug", id, id + 2);
    assert_unnamed(new_symbolizer(WP_SYMBOLS_FULL, NULL), "");
    assert_named("store");
    shell_ok("rm app");
    assert_named("store");
}

/* lld puts code at file offset 0 but not at address 0. */
Test(files, a_debug_file_from_lld_serves_alone) {
    need_program("ld.lld");
    build("-fuse-ld=lld");
    shell_ok(SPLIT " && rm app");
    assert_named(".");
}

Test(files, a_debug_link_is_checked_by_its_checksum) {
    build("-Wl,--build-id=none");
    shell_ok(SPLIT " && objcopy --add-gnu-debuglink=app.debug app");
    assert_named(NULL);
    shell_ok("mkdir .debug && mv app.debug .debug");
    assert_named(NULL);
    shell_ok("echo >> .debug/app.debug");
    assert_unnamed(new_symbolizer(WP_SYMBOLS_FULL, NULL), "");
}

Test(files, a_debug_file_of_another_build_is_ignored) {
    build("");
    shell_ok("strip app && " BUILD_SAMPLE " -DVARIANT=2 -o app.debug &&"
             "objcopy --add-gnu-debuglink=app.debug app");
    assert_unnamed(new_symbolizer(WP_SYMBOLS_FULL, "."), "");
}

Test(files, a_copy_in_a_debug_folder_serves) {
    build("");
    shell_ok("mkdir store && cp app store && strip app");
    assert_named("store");
    shell_ok("rm app");
    assert_unnamed(new_symbolizer(WP_SYMBOLS_NAMES, NULL), "No such file");
    assert_named("store");
    shell_ok("objcopy --only-keep-debug store/app");
    assert_named("store");
}

Test(files, mini_debug_info) {
    need_program("xz");
    build("");
    shell_ok(SPLIT " && strip -g app.debug -o mini && rm app.debug && xz mini &&"
                   "objcopy --add-section .gnu_debugdata=mini.xz app");
    assert_text(ask_again(new_symbolizer(WP_SYMBOLS_NAMES, NULL)), "file_local");
}

Test(files, another_build_gives_no_names) {
    build("");
    shell_ok(BUILD_SAMPLE " -DVARIANT=2 -o app");
    assert_unnamed(new_symbolizer(WP_SYMBOLS_FULL, NULL), "not the build that ran");
    cr_assert(!strncmp(comments_of(profile), "warning: ", 9));
    cr_assert(!profile->mappings.items[1].has_functions);
}

Test(files, a_fifo_is_not_opened) {
    build("");
    shell_ok("rm app && mkfifo app");
    assert_unnamed(pinned(getpid(), -1), "not an ELF file");
}

Test(files, a_pinned_file_outlasts_its_name) {
    build("");
    struct wp_symbolizer *by_path = pinned(0, -1);
    int fd = open("app", O_RDONLY);
    shell_ok(BUILD_SAMPLE " -DVARIANT=2 -o new && mv new app");
    struct wp_symbolizer *by_descriptor = pinned(0, fd);
    close(fd);
    assert_text(ask_again(by_path), "file_local");
    assert_text(ask_again(by_descriptor), "file_local");
}

Test(files, a_replaced_program_is_reached_through_its_process) {
    shell_ok("echo '#include <unistd.h>\n__attribute__((constructor)) void stay(void) {"
             "close(creat(\"ready\", 0600)); pause(); }' > stay.c");
    static const char *const ids[] = {"sha1", "none"};
    for (size_t i = 0; i < WP_COUNT(ids); i++) {
        build(text_of("-include fcntl.h stay.c -Wl,--build-id=%s", ids[i]));
        pid_t pid = start("./app");
        wait_until("rm ready");
        shell_ok("rm app && cp /bin/true app");
        assert_text(ask_again(pinned(pid, -1)), "file_local");
    }
}

Test(files, overwriting_a_pinned_file_gives_no_signal_and_no_wrong_name) {
    static const char *const changes[] = {": > app", "truncate -s 5000 app", "cp other app"};
    static const char *const ids[] = {"-Wl,--build-id=sha1", "-Wl,--build-id=none"};
    for (size_t i = 0; i < WP_COUNT(ids); i++) {
        shell_ok(BUILD_SAMPLE " %s -Dfile_local=file_other -o other", ids[i]);
        for (size_t j = 0; j < WP_COUNT(changes); j++) {
            build(ids[i]);
            shell_ok("touch -d yesterday app");
            struct wp_symbolizer *symbolizer = pinned(0, -1);
            assert_text(ask_again(symbolizer), "file_local");
            shell_ok("%s", changes[j]);
            assert_unnamed(symbolizer, "");
        }
    }
}

Test(files, two_files_with_one_path_and_no_build_id_are_not_confused) {
    build("-Wl,--build-id=none");
    struct wp_symbolizer *symbolizer = pinned(0, -1);
    shell_ok(BUILD_SAMPLE " -Wl,--build-id=none -Dfile_local=file_other -o new && mv new app");
    int fd = open("app", O_RDONLY);
    for (int i = 0; i < 2; i++)
        wp_symbolizer_pin(symbolizer, wp_profile_string(profile, profile->mappings.items[1].file),
                          "", 0, fd);
    close(fd);
    assert_unnamed(symbolizer, "not the build that ran");
}

Test(files, another_files_descriptor_is_passed_over) {
    build("-Wl,--build-id=none");
    shell_ok(BUILD_SAMPLE " -Wl,--build-id=none -Dfile_local=file_other -o other");
    int fd = open("other", O_RDONLY);
    assert_text(ask_again(pinned(0, fd)), "file_local");
    close(fd);
}

static int count_descriptors(void) {
    DIR *folder = opendir("/proc/self/fd");
    cr_assert(folder);
    int count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

Test(files, no_descriptor_is_kept_and_no_page_is_resident) {
    build("");
    int before = count_descriptors();
    assert_named(NULL);
    pinned(getpid(), -1);
    cr_assert_eq(count_descriptors(), before);
    assert_text(shell_ok("awk '/^[0-9a-f]+-/ { ours = /\\/app$/ } ours && /^Rss/ { print $2 }' "
                         "/proc/%d/smaps | sort -u",
                         (int)getpid())
                    .out,
                "0\n");
}

Test(files, a_pinned_file_needs_no_descriptor) {
    build("");
    struct wp_symbolizer *symbolizer = pinned(0, -1);
    uint32_t location = add_address(profile, call);
    struct rlimit usual;
    cr_assert(!getrlimit(RLIMIT_NOFILE, &usual));
    cr_assert(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, usual.rlim_max}));
    int result = wp_symbolize(symbolizer, profile, 0);
    cr_assert(!setrlimit(RLIMIT_NOFILE, &usual) && !result);
    assert_text(frames_of(profile, location), "file_local");
}

static int free_port(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    cr_assert(!bind(fd, (struct sockaddr *)&address, size) &&
              !getsockname(fd, (struct sockaddr *)&address, &size));
    close(fd);
    return ntohs(address.sin_port);
}

Test(files, debuginfod_is_asked_only_when_configured) {
    need_libdw();
    need_program("debuginfod");
    need_program("curl");
    build("");
    shell_ok(SPLIT " && mkdir served && mv app.debug served && cp app served");
    int port = free_port();
    shell_ok("cc -shared -fPIC \"$SOURCE\"/tests/reader/symbol/programs/loopback.c -o loopback.so");
    start("env LD_PRELOAD=./loopback.so debuginfod -F -d :memory: -p %d served", port);
    const char *url = text_of("http://127.0.0.1:%d", port);
    setenv("no_proxy", "127.0.0.1", 1);
    setenv("DEBUGINFOD_CACHE_PATH", "cache", 1);
    wait_until(
        "for part in debuginfo executable; do curl -sfo /dev/null %s/buildid/%s/$part || exit;"
        "done",
        url, id);
    shell_ok("grep -q '0100007F:%04X 0*:0000 0A' /proc/net/tcp /proc/net/tcp6", port);

    assert_unnamed(new_symbolizer(WP_SYMBOLS_FULL, NULL), "");
    setenv("DEBUGINFOD_URLS", url, 1);
    assert_unnamed(new_symbolizer(WP_SYMBOLS_NAMES, NULL), "");
    shell_ok("test ! -e cache");
    assert_text(ask_again(new_symbolizer(WP_SYMBOLS_FULL, NULL)), frames_at_printf());
    shell_ok("rm -r app cache");
    assert_text(ask_again(new_symbolizer(WP_SYMBOLS_FULL, NULL)), frames_at_printf());
    shell_ok("test -s cache/%s/executable", id);
}
