/* Follows the manual: runs each page's `sh` blocks in order, and looks for what it shows. */
#include <criterion/criterion.h>
#include <string.h>

#include "support/profiles.h"
#include "support/shell.h"

TestSuite(docs, .init = enter_scratch, .fini = leave_scratch);

/* Gives all that the page's commands printed. */
static const char *follow(const char *page) {
    shell_ok("ln -s $SOURCE/examples . && sed -n '/^```sh$/,/^```$/{/^```/!p}' $SOURCE/%s >page.sh "
             "&& test -s page.sh",
             page);
    return shell_ok("LD_LIBRARY_PATH=$STAGE/lib bash -e page.sh 2>&1").out;
}

Test(docs, readme) {
    assert_contains(follow("README.md"), "checksum");
    shell_ok("grep -q write_log locks.svg && grep -q remember_session demo.html");
    shell_ok("set -- demo.*.*.pb.gz && test $# = 2");
}

Test(docs, hot_path) {
    const char *output = follow("docs/guides/hot-path.md");
    assert_contains(output, "handle_request");
    assert_contains(output, " -> ");
    assert_some(load_profile("cpu.pb.gz"), "cpu", .leaf = "checksum*");
    shell_ok("grep -q checksum callers.svg");
}

static int64_t kib_in(const char *path, const char *type, const char *function) {
    return SUM(load_profile("%s", path), type, .function = function) >> 10;
}

Test(docs, memory) {
    const char *output = follow("docs/guides/memory.md");
    assert_contains(output, "record with -t leaks.");
    assert_contains(output, "malloc_trim");
    assert_contains(output, "before it died of SIGKILL");
    cr_assert_gt(kib_in("after.pb.gz", "inuse_space", "cache_page*"),
                 kib_in("before.pb.gz", "inuse_space", "cache_page*"));
    cr_assert_eq(kib_in("spike.pb.gz", "peak_space", "sort_in_memory*"), 80 << 10);
    cr_assert_gt(kib_in("leaks.pb.gz", "unreachable_space", "open_session*"), 0);
    cr_assert_eq(kib_in("leaks.pb.gz", "unreachable_space", "cache_page*"), 0);
    shell_ok("grep -q cache_page oom.html");
}

Test(docs, locks) {
    assert_contains(follow("docs/guides/locks.md"), "log_lock (mutex)");
    shell_ok("grep -q write_log holders.svg");
}

Test(docs, waits) {
    const char *output = follow("docs/guides/waits.md");
    assert_contains(output, "read            load_config");
    assert_contains(output, "2 threads wait for each other");
    assert_contains(output, "queue_lock (mutex)");
    assert_contains(output, "woken by");
    assert_contains(output, "rebuild_index");
}

#ifdef HAVE_LIBMICROHTTPD
Test(docs, production) {
    need_program("curl");
    assert_contains(follow("docs/guides/production.md"), "checksum");
    assert_some(load_profile("heap.pb.gz"), "inuse_space", .leaf = "remember_session*");
    shell_ok("grep -q checksum now.html && set -- profiles/demo.*.pb.gz && test $# -ge 2");
}
#endif

Test(docs, rust) {
    need_program("cargo");
    assert_contains(follow("docs/guides/rust.md"), "words::spell");
    shell_ok("grep -q words::spell words/words.svg");
    if (shell("rustc -C debuginfo=line-tables-only --print sysroot").status)
        cr_skip_test("the rest needs Rust 1.71");
    /* Now inlined functions have no paths, and only their files tell the standard library's. */
    const char *summary = shell_ok("cd words && CARGO_PROFILE_RELEASE_DEBUG=line-tables-only "
                                   "WICKPROF_TYPES=alloc_space cargo run --quiet --release")
                              .err;
    assert_contains(summary, "main.rs:3");
    assert_lacks(summary, "alloc.rs");
}

Test(docs, migrating) {
    if (shell("for name in profiler.so.0 jemalloc.so.2; do "
              "test -z \"$(LD_PRELOAD=lib$name env true 2>&1)\" || exit; done")
            .status)
        cr_skip_test("gperftools or jemalloc is not installed");
    const char *output = follow("docs/guides/migrating.md");
    assert_contains(output, " -> ");
    assert_contains(output, "remember_session");
}

Test(docs, every_link_leads_somewhere) {
    need_program("python3");
    const char *check = "python3 $SOURCE/tests/docs/links.py";
    cr_assert_str_eq(shell_ok("cd $SOURCE && %s *.md docs/*.md docs/*/*.md */README.md", check).out,
                     "");
    cr_assert_str_eq(
        shell_ok("printf '# A b\\n[1](#a-b) [2](#c) [3](d.md)' >x.md && %s x.md", check).out,
        "x.md: #c\nx.md: d.md\n");
}
