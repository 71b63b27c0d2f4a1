/* Builds and runs what is in examples/, and the header for regions. */
#include <criterion/criterion.h>
#include <string.h>

#include "reader/net/build.h"
#include "reader/net/receiver.h"
#include "support/profiles.h"
#include "support/shell.h"

#define CRITERION_LIBS " $(pkg-config --cflags --libs criterion)"

TestSuite(examples, .init = enter_loopback_scratch, .fini = leave_scratch);
TestSuite(regions, .init = enter_scratch, .fini = leave_scratch);

Test(examples, labels_follow_coroutines) {
    shell_ok("c++ -std=c++20 -O2 -Wall -Wextra -Werror -I$STAGE/include "
             "$SOURCE/examples/tasks.cc" STAGED_LIBS " && wickprof run -t cpu --hz 400 -- ./a.out");
    struct wp_profile *profile = load_profile("wickprof.pb.gz");
    assert_sum(profile, "cpu", 340e6, 460e6, .label = "route=/search");
    assert_sum(profile, "cpu", 50e6, 150e6, .label = "route=/ping");
}

Test(examples, the_demos_three_faults_are_found) {
    shell_ok(STAGED_CC "$SOURCE/examples/demo.c -o demo && wickprof run -- ./demo");
    struct wp_profile *profile = load_profile("wickprof.pb.gz");
    assert_some(profile, "cpu", .leaf = "checksum*");
    assert_some(profile, "inuse_space", .function = "remember_session*");
    assert_some(profile, "mutex_duration", .function = "write_log*", .label = "lock=log_lock");
}

Test(examples, the_server_labels_its_samples) {
    need_program("curl");
    int port = reserve_port();
    shell_ok(STAGED_CC "$SOURCE/examples/server.c -o server" STAGED_LIBS);
    start("./server %d", port);
    wait_until("curl -f http://127.0.0.1:%d/remember/bob", port);
    shell_ok("curl -f http://127.0.0.1:%d/{remember/bob,remember/bob,hash/alice}", port);
    shell_ok("curl -f http://127.0.0.1:%d/debug/pprof/heap -o heap.gz", port);
    assert_some(load_profile("heap.gz"), "inuse_space", .function = "remember*",
                .label = "route=remember", .and_label = "customer=bob");
    assert_contains(
        shell_ok("curl -f 'http://127.0.0.1:%d/debug/pprof/flamegraph.svg?types=cpu'", port).out,
        "hash_slowly");
}

Test(examples, rust_uses_the_c_api) {
    need_program("rustc");
    shell_ok("rustc --edition 2021 -D warnings -O -g $SOURCE/examples/primes.rs -L $STAGE/lib");
    cr_assert_str_eq(shell_ok("LD_LIBRARY_PATH=$STAGE/lib ./primes").out,
                     "division: 148933 primes\nsieve: 148933 primes\n");
    struct wp_profile *profile = load_profile("primes.pb.gz");
    assert_some(profile, "cpu", .function = "primes::by_division", .label = "phase=division");
    assert_some(profile, "alloc_space", .function = "primes::by_sieve", .label = "phase=sieve");
}

Test(examples, each_criterion_test_leaves_a_profile) {
    shell_ok(STAGED_CC "$SOURCE/examples/sort_test.c -o sort_test" STAGED_LIBS CRITERION_LIBS);
    shell_ok("./sort_test");
    assert_some(load_profile("sort.numbers.pb.gz"), "alloc_space", .function = "shuffled_numbers*");
    struct wp_profile *region = load_profile("sorting-only.pb.gz");
    assert_some(region, "cpu", .function = "*qsort*");
    assert_none(region, "alloc_space", .function = "shuffled_numbers*");
}

#ifdef HAVE_LIBCURL
Test(examples, the_drop_ins_environment_pushes) {
    int port = start_receiver("");
    shell_ok(STAGED_CC NET_PROGRAM("service.c") " -o service && touch go1 go2");
    /* What systemd would make of the specifiers, with the staged library and this receiver. */
    shell_ok("echo tok3n >pyroscope; " WITH_ITS_COLLECTOR "env WICKPROF_PUSH_DEADLINE=60s $(sed -n "
             "\"s|%%%%|\\a|g; s|%%p|shop|g; s|%%H|web1|; s|/run/credentials/%%n|.|; s|%%T|.|; "
             "s|\\a|%%|g; s|:4040|:%d|; "
             "s|/usr/local/lib|$STAGE/lib|; s|^Environment=||p\" $SOURCE/examples/systemd.conf) "
             "./service && ls shop.[0-9]*.pb.gz",
             port);
    cr_assert_gt(stored("memory:alloc_space", "\thost=web1,"), 0);
    cr_assert_gt(stored("memory:alloc_space", "service_name=shop"), 0);
    assert_contains(shell_ok("cat requests").out, "Authorization: Bearer tok3n");
}
#endif

Test(examples, systemd_accepts_the_drop_in) {
    need_program("systemd-analyze");
    const char *complaints =
        shell_ok(
            "printf '[Service]\\nExecStart=/bin/true\\n' | cat - $SOURCE/examples/systemd.conf "
            ">shop.service && systemd-analyze verify ./shop.service")
            .err;
    assert_lacks(complaints, "shop.service");
}

static void check_regions(const char *flags) {
    shell_ok(STAGED_CC "%s " NET_PROGRAM("regions.c") " -o regions -lstdc++" STAGED_LIBS, flags);
    assert_contains(shell_ok("./regions").err, "wickprof: cannot make unwritable.pb.gz: ");
    struct wp_profile *outer = load_profile("outer.pb.gz");
    struct wp_profile *inner = load_profile("%s", "_._inner__p.pb.gz");
    struct wp_profile *last = load_profile("last.pb.gz");
    cr_assert_eq(SUM(outer, "alloc_space", .function = "in_*"), 128 << 20);
    cr_assert_eq(SUM(inner, "alloc_space", .function = "in_inner"), 64 << 20);
    assert_none(inner, "alloc_space", .function = "in_outer");
    cr_assert_eq(SUM(last, "alloc_space", .function = "in_*"), 64 << 20);
    assert_none(last, "alloc_space", .function = "between");
}

Test(regions, hold_only_their_own_work) {
    check_regions("");
}

Test(regions, work_in_cxx) {
    check_regions("-x c++");
}

Test(regions, can_be_written_as_graphs) {
    shell_ok(STAGED_CC "-DWICK_REGION_FORMAT='\"svg\"' " NET_PROGRAM("regions.c") STAGED_LIBS);
    assert_contains(shell_ok("WICKPROF_TYPES=alloc_space ./a.out && cat last.svg").out, "in_last");
}

Test(regions, a_failing_test_still_leaves_its_profile) {
    shell_ok(STAGED_CC NET_PROGRAM("failing_test.c") STAGED_LIBS CRITERION_LIBS);
    assert_contains(shell("./a.out --color=never").err, "Passing: 1 | Failing: 1");
    cr_assert_str_eq(shell_ok("ls suite.*").out, "suite.fails.pb.gz\n");
    assert_sum(load_profile("suite.fails.pb.gz"), "alloc_space", 64 << 20, 70 << 20, .leaf = "*");
}
