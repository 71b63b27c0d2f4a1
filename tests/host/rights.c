/* A host can do all that it can do bare with credentials, namespaces, limits and filters. */
#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/recording.h"

TestSuite(rights, .init = enter_with_programs, .fini = leave_scratch);

/* For a user who may not be able to reach the build. */
#define FROM_A_COPY "env PATH=$PWD/copy/bin:$PATH "

static void copy_for_nobody(const char *program) {
    need_root();
    shell_ok("cp -r $STAGE copy && cp $(command -v %s) copy/bin && chmod 777 .", program);
    setenv("LIB", shell_ok("printf %%s $PWD/copy/lib/libwickprof.so").out, 1);
}

static void need_namespaces(void) {
    need_root();
    if (shell("unshare -Urnpf --mount-proc true").status)
        cr_skip_test("namespaces are not permitted");
}

Test(rights, credentials_change_as_they_do_bare) {
    need_root();
    check_unharmed("", "changes_rights keepcaps");
    check_unharmed("", "changes_rights securebits");
    check_unharmed("", "changes_rights raw_drop");
}

Test(rights, namespaces_can_be_made_and_entered) {
    need_namespaces();
    check_unharmed("", "changes_rights namespaces");
    check_unharmed("", "changes_rights raw_unshare");
}

Test(rights, so_they_can_where_no_collector_can_run) {
    need_namespaces();
    const char *ways[] = {"keepcaps", "securebits", "raw_drop", "namespaces", "raw_unshare"};
    for (size_t i = 0; i < WP_COUNT(ways); i++) {
        struct outcome outcome =
            shell_ok("unshare -pf --mount-proc %s changes_rights %s",
                     PROFILED(.way = PRELOAD, .options = "heap_rate=4096 types=all"), ways[i]);
        assert_contains(outcome.err, "no collector can run");
        cr_assert_gt(SUM(take_profile(), "alloc_space", .function = "host_allocate"), 0);
    }
}

Test(rights, children_in_other_namespaces_or_under_another_user_stay_in_the_profile) {
    need_namespaces();
    copy_for_nobody("acts");
    const char *ways[] = {"unshare -n", "unshare -U", "unshare -Unpf", AS_NOBODY,
                          ("unshare -n " AS_NOBODY)};
    for (size_t i = 0; i < WP_COUNT(ways); i++) {
        EACH_WAY(way) {
            shell_ok(FROM_A_COPY "%s %s acts leak fork leak",
                     PROFILED(.way = way, .options = "heap_rate=1"), ways[i]);
            assert_sum(take_profile(), "alloc_objects", 200, 200, .function = "leak");
        }
    }
}

Test(rights, a_program_started_as_another_user_owns_its_file_in_a_sticky_folder) {
    copy_for_nobody("acts");
    shell_ok("chmod 1777 . && %s " AS_NOBODY "copy/bin/acts leak", PROFILED(.way = PRELOAD));
    cr_assert_str_eq(shell_ok("stat -c %%u out.pb.gz").out, "65534\n");
}

Test(rights, a_collector_follows_no_link_that_its_process_has_made) {
    copy_for_nobody("acts");
    shell_ok("echo kept >precious");
    struct outcome outcome =
        shell_ok("%s " AS_NOBODY "ln -s precious out.pb.gz", PROFILED(.way = PRELOAD));
    assert_contains(outcome.err, "Permission denied");
    cr_assert_str_eq(shell_ok("cat precious").out, "kept\n");
}

Test(rights, mlockall_locks_the_hosts_memory_and_not_ours) {
    copy_for_nobody("locks_memory");
    const char *commands[] = {"locks_memory 1", "locks_memory 2", "locks_memory 3",
                              "locks_memory 7"};
    for (size_t i = 0; i < WP_COUNT(commands); i++)
        check_unharmed(FROM_A_COPY AS_NOBODY "prlimit --memlock=8388608", commands[i]);
    check_unharmed("", "locks_memory 3");
}

Test(rights, hundreds_of_live_children_fit_under_tight_limits) {
    copy_for_nobody("many_children");
    EACH_WAY(way) {
        struct outcome outcome =
            shell_ok(FROM_A_COPY AS_NOBODY "prlimit --as=4294967296 --nofile=64 %s many_children",
                     PROFILED(.way = way, .options = "types=alloc_objects"));
        cr_assert_str_empty(outcome.err);
        assert_sum(take_profile(), "alloc_objects", 300, 300, .function = "marker");
    }
}

Test(rights, those_that_cannot_be_recorded_are_counted) {
    struct outcome outcome =
        shell_ok("%s sh -c 'ulimit -f 1; acts leak; acts leak; acts leak; :'", PROFILED(0));
    assert_contains(outcome.err, "3 processes are missing");
}

Test(rights, a_filter_that_the_host_installs_kills_nobody) {
    check_unharmed("", "filters_itself few");
    check_unharmed("", "filters_itself strict");
    check_unharmed("", "filters_itself ours acts leak burn=30 fork burn=30");
    check_unharmed("", "filters_itself ours sh -c 'acts burn=30; :'");
}

Test(rights, nor_does_one_that_was_there_before) {
    check_unharmed("filters_itself timers", "exits_in_malloc");
    assert_contains(shell_ok("filters_itself timers %s acts burn=30", PROFILED(0)).err,
                    "forbids timer_create");
}
