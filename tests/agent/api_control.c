/* Options, starting, stopping and dumping. */
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "api.h"

TestSuite(api_control, .init = enter_with_programs, .fini = leave_scratch);

Test(api_control, a_linked_library_is_dormant) {
    cr_assert_eq(wick_running(), 0);
    cr_assert_eq(wick_dump("out.pb.gz"), -ENODATA);
    cr_assert_eq(wick_stop(WICK_CPU), -EALREADY);
    cr_assert(access("out.pb.gz", F_OK));
    cr_assert_str_eq(wick_version(), PACKAGE_VERSION);
}

Test(api_control, bad_options_are_refused_by_name_and_errno_is_kept) {
    errno = EDOM;
    int result = wick_set("hertz", "5"), kept = errno;
    cr_assert(result == -EINVAL && kept == EDOM);
    assert_contains(wick_last_error(), "hertz");
    cr_assert_eq(wick_set("hz", "fast"), -EINVAL);
    assert_contains(wick_last_error(), "fast");
    cr_assert_eq(wick_set(NULL, "1"), -EINVAL);
    cr_assert_eq(wick_set("hz", NULL), -EINVAL);
    cr_assert_eq(wick_start(1u << 20), -EINVAL);
}

Test(api_control, an_option_is_busy_only_while_its_type_runs) {
    assert_ok(wick_set("hz", "250"));
    assert_ok(wick_start(WICK_CPU));
    cr_assert_eq(wick_set("hz", "50"), -EBUSY);
    assert_ok(wick_set("heap_rate", "1"));
    cr_assert_eq(dumped()->period, 4 * MS);
    assert_ok(wick_stop(WICK_CPU));
    assert_ok(wick_set("hz", "50"));
}

Test(api_control, starting_a_running_type_is_an_error_and_starts_nothing) {
    start_exactly(WICK_ALLOC_OBJECTS);
    leak(3);
    cr_assert_eq(wick_start(WICK_ALLOC_OBJECTS | WICK_CPU), -EALREADY);
    cr_assert_eq(wick_running(), WICK_ALLOC_OBJECTS);
    assert_sum(dumped(), "alloc_objects", 3, 3, .function = "leak");
}

Test(api_control, zero_starts_the_types_option) {
    assert_ok(wick_set("types", "cpu,mutex"));
    assert_ok(wick_start(0));
    cr_assert_eq(wick_running(), WICK_CPU | WICK_MUTEX);
}

static void do_everything(void) {
    leak(10);
    hot_loop(50);
    contend(NULL);
}

Test(api_control, each_type_starts_and_stops_while_the_others_run) {
    const char *sites[] = {"hot_loop", "leak", "leak",     "leak",    "leak",
                           "hold",     "hold", "kept_out", "kept_out"};
    start_exactly(WICK_DEFAULT);
    do_everything();
    for (size_t off = 0; off < COUNT(sites); off++) {
        assert_ok(wick_stop(1u << off));
        cr_assert_eq(wick_running(), WICK_DEFAULT & ~(1u << off));
        struct wp_profile *before = dumped();
        do_everything();
        struct wp_profile *after = dumped();
        for (size_t i = 0; i < COUNT(sites); i++) {
            const char *type = wp_profile_string(after, after->columns[i].type);
            int64_t growth =
                SUM(after, type, .function = sites[i]) - SUM(before, type, .function = sites[i]);
            /* The inuse types describe one set of blocks, which freezes only when both stop. */
            if (i != off || !(1u << off & (WICK_INUSE_OBJECTS | WICK_INUSE_SPACE)))
                cr_assert_eq(growth > 0, i != off, "%s grew by %ld with type %zu off", type,
                             (long)growth, off);
        }
        assert_ok(wick_start(1u << off));
    }
}

Test(api_control, a_file_has_a_column_for_each_type_ever_started) {
    assert_ok(wick_start(WICK_MUTEX_DURATION));
    assert_ok(wick_stop(WICK_MUTEX_DURATION));
    assert_ok(wick_start(WICK_CPU));
    cr_assert_str_eq(column_names(dumped()), "cpu,mutex_duration");
}

Test(api_control, stopping_freezes_the_live_heap_and_restarting_clears_it) {
    void *unseen = leak(1);
    start_exactly(WICK_HEAP);
    free(unseen);
    void *block = leak(5);
    assert_ok(wick_stop(WICK_HEAP));
    free(block);
    leak(7);
    assert_sum(dumped(), "inuse_objects", 5, 5, .function = "leak");
    assert_ok(wick_start(WICK_HEAP));
    leak(2);
    assert_sum(dumped(), "inuse_objects", 2, 2, .function = "leak");
    assert_sum(dumped(), "alloc_objects", 7, 7, .function = "leak");
}

static atomic_int phase;

static void *work_once_started(void *unused) {
    name_thread("elder");
    free(leak(1));
    phase = 1;
    AWAIT(phase == 2);
    hot_loop(400);
    /* It may be part of the way through a countdown that was set while the heap was off. */
    leak(20000);
    return unused;
}

Test(api_control, a_thread_older_than_the_start_is_recorded) {
    pthread_t thread = start_thread(work_once_started, NULL);
    AWAIT(phase == 1);
    assert_ok(wick_set("hz", "400"));
    start_exactly(WICK_DEFAULT);
    phase = 2;
    join_thread(thread);
    struct wp_profile *profile = dumped();
    assert_sum(profile, "cpu", 370e6, 430e6, .function = "hot_loop", .label = "thread=elder");
    assert_sum(profile, "alloc_objects", 19000, 20000, .function = "leak", .label = "thread=elder");
}

static void allocate_in_handler(int number) {
    free(leak(number)); /* NOLINT(*signal-handler,*sig30-c): the thread has run nothing else yet */
}

static void *return_at_once(void *tid) {
    *(pid_t *)tid = gettid();
    return NULL;
}

static void *exit_unseen(void *tid) {
    syscall(SYS_exit, return_at_once(tid));
    return NULL;
}

/* The C library keeps a thread's TLS in its stack, so after this a write there is a crash. */
static void run_on_a_stack_that_goes(void *(*run)(void *)) {
    enum { SIZE = 1 << 20 };
    void *stack = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_attr_t attributes;
    pthread_t thread;
    pid_t tid = 0;
    sigset_t none;
    sigemptyset(&none);
    CHECK(stack != MAP_FAILED && !pthread_attr_init(&attributes) &&
          !pthread_attr_setstack(&attributes, stack, SIZE) &&
          !pthread_attr_setsigmask_np(&attributes, &none) &&
          !pthread_create(&thread, &attributes, run, &tid));
    join_thread(thread);
    AWAIT(tgkill(getpid(), tid, 0));
    CHECK(!pthread_attr_destroy(&attributes) && !mprotect(stack, SIZE, PROT_NONE));
}

Test(api_control, a_start_leaves_alone_a_thread_that_was_sampled_before_it_began) {
    start_exactly(WICK_HEAP);
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, SIGUSR1);
    signal(SIGUSR1, allocate_in_handler);
    /* The new thread takes the signal as it sets its mask, before its function is called. */
    cr_assert(!pthread_sigmask(SIG_BLOCK, &one, NULL) && !kill(getpid(), SIGUSR1));
    run_on_a_stack_that_goes(return_at_once);
    assert_ok(wick_stop(WICK_HEAP));
    assert_ok(wick_start(WICK_HEAP));
    assert_sum(dumped(), "alloc_objects", SIGUSR1, SIGUSR1, .function = "allocate_in_handler");
}

Test(api_control, a_start_leaves_alone_a_thread_that_ended_without_its_destructors) {
    run_on_a_stack_that_goes(exit_unseen);
    start_exactly(WICK_HEAP);
    leak(3);
    assert_sum(dumped(), "alloc_objects", 3, 3, .function = "leak");
}

Test(api_control, no_timer_is_left_running_after_a_stop) {
    assert_ok(wick_set("hz", "1000"));
    for (int round = 0; round < 30; round++) {
        assert_ok(wick_start(WICK_CPU));
        hot_loop(5);
        assert_ok(wick_stop(WICK_CPU));
    }
    /* Behind the C library's back, so that any signal of wickprof's would be seen. */
    uint64_t all = UINT64_MAX, pending = 0;
    cr_assert(!syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, sizeof all));
    hot_loop(100);
    cr_assert(!syscall(SYS_rt_sigpending, &pending, sizeof pending));
    cr_assert_eq(pending, 0);
}

Test(api_control, a_dump_goes_to_a_pattern_or_to_the_output_option) {
    assert_ok(wick_set("output", "chosen.pb.gz"));
    assert_ok(wick_start(WICK_CPU));
    hot_loop(50);
    assert_ok(wick_dump(NULL));
    assert_ok(wick_dump("%p.folded"));
    assert_some(load_profile("chosen.pb.gz"), "cpu", .function = "hot_loop");
    assert_contains(shell_ok("cat %d.folded", getpid()).out, "hot_loop");
    cr_assert_eq(wick_dump("absent/out.pb.gz"), -ENOENT);
    assert_contains(wick_last_error(), "absent");
    assert_ok(wick_set("output", "")); /* or the dump at exit, with our folder gone, goes to /tmp */
}

Test(api_control, a_failed_dump_takes_nothing_from_the_next_delta) {
    assert_ok(wick_set("delta", "1"));
    start_exactly(WICK_ALLOC_OBJECTS);
    leak(3);
    cr_assert_lt(wick_dump("absent/out.pb.gz"), 0);
    assert_ok(wick_dump("out.%n.pb.gz"));
    assert_sum(take_profile(), "alloc_objects", 3, 3, .function = "leak");
}

SITE void leak_deep(int depth) {
    if (depth)
        leak_deep(depth - 1);
    else
        leak(4);
    used(NULL);
}

Test(api_control, stats_count_samples_and_memory) {
    struct wick_stats before, after;
    assert_ok(wick_set("max_memory", "8M"));
    start_exactly(WICK_HEAP);
    assert_ok(wick_stats(&before, sizeof before));
    leak_deep(300);
    assert_ok(wick_stats(&after, sizeof after));
    cr_assert_geq(after.samples - before.samples, 4);
    cr_assert_eq(after.truncated_samples - before.truncated_samples, 4);
    cr_assert(!after.dropped_samples && !after.overflowed_samples);
    cr_assert(after.memory_used > before.memory_used && after.memory_used < after.memory_limit);
    cr_assert_leq(after.memory_limit, 8 << 20);

    after.dropped_samples = 99; /* an older caller's struct is shorter */
    assert_ok(wick_stats(&after, sizeof after.samples));
    cr_assert_eq(after.dropped_samples, 99);
}

#define BUILD_FIRST_FLAGS                                                                          \
    "cc -D_GNU_SOURCE -I$STAGE/include -I$SOURCE/tests -o old "                                    \
    "$SOURCE/tests/programs/first_flags.c "                                                        \
    "-pthread -L$STAGE/lib -Wl,-rpath,$STAGE/lib -lwickprof"

Test(api_control, a_program_with_the_first_flags_sees_no_newer_type) {
    shell_ok(BUILD_FIRST_FLAGS);
    cr_assert_str_eq(shell_ok("./old").out, "ok\n");
    EACH_WAY(way)
    cr_assert_str_eq(shell_ok("%s ./old", PROFILED(.way = way)).out, "ok\n");
}

Test(api_control, the_first_flags_stop_everything_where_the_heap_is_out_of_reach) {
    shell_ok("echo 'void *__libc_malloc(__SIZE_TYPE__);"
             " void *malloc(__SIZE_TYPE__ size) { return __libc_malloc(size); }' >own.c");
    shell_ok(BUILD_FIRST_FLAGS " own.c");
    cr_assert_str_eq(shell_ok("%s ./old", PROFILED(.way = RUN)).out, "no heap\n");
}

Test(api_control, the_header_serves_cxx_and_strict_c) {
    shell_ok("c++ -O2 -Wall -Wextra -Wpedantic -Werror -I$STAGE/include -I$SOURCE/tests -o cxx "
             "$SOURCE/tests/programs/api_from_cxx.cc -pthread -L$STAGE/lib "
             "-Wl,-rpath,$STAGE/lib -lwickprof && ./cxx");
    struct wp_profile *profile = load_profile("cxx.pb.gz");
    assert_sum(profile, "inuse_space", 1010, 1010, .function = "allocate");
    assert_sum(profile, "inuse_space", 1000, 1000, .function = "allocate", .label = "stage=trying");
    shell_ok(
        "cc -std=c99 -Wall -Wextra -Wpedantic -Werror -fsyntax-only $STAGE/include/wickprof.h");
}
