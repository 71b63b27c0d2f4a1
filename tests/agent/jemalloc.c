/* A host with jemalloc inside its executable. */
#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "support/recording.h"

#define MIB 1048576.0

static void set_up(void) {
    enter_scratch();
    setenv("MALLOC_CONF", "prof:true,prof_accum:true,lg_prof_sample:11", 1);
}

TestSuite(inner_jemalloc, .init = set_up, .fini = leave_scratch);

static void build(const char *flags) {
    if (shell("test -f \"$(cc -print-file-name=libjemalloc_pic.a)\"").status)
        cr_skip_test("libjemalloc-dev is not installed");
    shell_ok("cc -O2 -g -pthread -I\"$STAGE/include\" \"$SOURCE/tests/agent/inner_jemalloc.c\""
             " -ljemalloc_pic -lstdc++ -lm %s -o host",
             flags);
}

static void assert_heap(const struct wp_profile *profile) {
    assert_sum(profile, "inuse_space", 60 * MIB, 68 * MIB, .leaf = "keep");
    assert_sum(profile, "inuse_objects", 15400, 17400, .leaf = "keep");
    assert_sum(profile, "alloc_space", 120 * MIB, 136 * MIB, .leaf = "churn");
    assert_none(profile, "inuse_space", .function = "churn");
}

Test(inner_jemalloc, its_profiler_gives_the_heap_when_mallctl_is_exported) {
    build("-rdynamic");
    EACH_WAY(way) {
        assert_heap(RECORD("./host", .way = way).profile);
    }
}

Test(inner_jemalloc, the_heap_outlives_a_kill) {
    build("-rdynamic");
    pid_t run = start("wickprof run -q --interval 100ms -o now.folded -t inuse_space -o end.pb.gz"
                      " ./host go");
    wait_until("grep -q 'main;keep' now.folded");
    shell_ok("sleep 1.5; touch go");
    cr_assert_eq(finish(run).status, 137);
    assert_sum(load_profile("end.pb.gz"), "inuse_space", 60 * MIB, 68 * MIB, .leaf = "keep",
               .label = "ended=SIGKILL");
}

Test(inner_jemalloc, mallctl_can_be_handed_over) {
    build("-DHANDS_OVER -L\"$STAGE/lib\" -Wl,-rpath,\"$STAGE/lib\" -lwickprof"
          " -Wl,--exclude-libs,libjemalloc_pic.a");
    shell_ok("./host api.pb.gz");
    assert_heap(load_profile("api.pb.gz"));
    assert_heap(RECORD("./host", .way = RUN).profile);
}

Test(inner_jemalloc, without_its_profiler_the_remedy_is_named) {
    build("-rdynamic");
    unsetenv("MALLOC_CONF");
    EACH_WAY(way) {
        struct recording recording = RECORD("./host", .way = way);
        assert_contains(recording.outcome.err, "MALLOC_CONF=prof:true");
        assert_lacks(column_names(recording.profile), "inuse_space");
    }
}
