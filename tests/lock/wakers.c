/* The holders of locks that no mutex hook sees, and the wakers of other waits. */
#include <criterion/criterion.h>
#include <string.h>

#include "support/recording.h"

TestSuite(wakers, .init = enter_with_programs, .fini = leave_scratch);

static struct wp_profile *check(const char *command) {
    struct recording run = RECORD(command, .way = RUN);
    assert_truth(&run, 0.12);
    return run.profile;
}

Test(wakers, a_holder_that_keeps_out_those_it_has_woken_is_blamed) {
    struct wp_profile *profile = check("handoffs relock");
    assert_sum(profile, "block_duration", 0.88 * 600e6, 0x1p62, .function = "consume",
               .label = "lock=queue_lock", .and_label = "wait=mutex");
}

Test(wakers, a_condition_has_its_waker_and_a_timeout_has_none) {
    struct recording run = RECORD("handoffs condition", .way = RUN);
    /* The truth has the time that they took to get the mutex, which may be contention. */
    double whole = (double)figure(run.outcome.out, "waited");
    double contended = (double)sum_all(run.profile, "mutex_duration");
    assert_sum(run.profile, "wake_duration", whole * 0.9 - contended, whole * 1.02,
               .function = "publish");
    assert_none(run.profile, "wake_duration", .without = "publish");
    const char *report = shell_ok("wickprof run -- handoffs condition").err;
    cr_assert(strstr(report, "consume") < strstr(report, "woken by"), "%s", report);
    assert_contains(strstr(report, "woken by"), "publish");
}

Test(wakers, a_cancelled_wait_is_charged_to_nobody) {
    assert_none(RECORD("handoffs cancelled", .way = RUN).profile, "wake_duration", 0);
}

Test(wakers, a_long_reader_is_blamed_and_brief_ones_are_not) {
    check("handoffs readers");
}

Test(wakers, nor_is_a_brief_one_that_is_the_last_to_leave) {
    check("handoffs latecomer");
}

Test(wakers, whoever_initializes_holds_up_those_who_wait_for_it) {
    check("handoffs once");
}

Test(wakers, so_it_does_if_they_run_first_when_it_is_done) {
    check("handoffs overtaken");
}

Test(wakers, an_initializer_owes_nothing_for_an_earlier_one_in_its_place) {
    assert_none(RECORD("handoffs abandoned", .way = RUN).profile, "mutex_duration",
                .function = "initialize_again");
}

Test(wakers, a_slow_holder_of_a_futex_pays_for_the_whole_queue) {
    assert_none(check("handoffs futex"), "wake_duration", 0);
    struct recording alone =
        RECORD("handoffs futex", .way = PRELOAD, .options = "types=mutex_duration");
    assert_truth(&alone, 0.12);
}

Test(wakers, a_channel_is_no_lock) {
    struct wp_profile *profile = RECORD("handoffs channel", .way = RUN).profile;
    assert_none(profile, "mutex_duration", 0);
    assert_some(profile, "wake_duration", .function = "send_all");
    assert_lacks(shell_ok("wickprof run -- handoffs channel").err, "Lock contention");
}

Test(wakers, a_semaphore_that_serves_one_wait_is_no_lock) {
    struct wp_profile *profile = RECORD("handoffs disposable", .way = RUN).profile;
    assert_none(profile, "mutex_duration", 0);
    assert_some(profile, "wake_duration", .function = "post");
}

Test(wakers, a_second_attach_knows_a_lock_too) {
    need_root();
    pid_t pid = start("handoffs endless");
    wait_until("test $(ls /proc/%d/task | wc -l) = 2", pid);
    shell_ok("wickprof attach %d --seconds 500ms -o first.pb.gz && touch slow", pid);
    shell_ok("wickprof attach %d --seconds 600ms -o second.pb.gz", pid);
    assert_some(load_profile("second.pb.gz"), "mutex_duration", .function = "keep_taking_turns");
}

Test(wakers, a_semaphore_that_processes_pass_around_is_a_lock) {
    check("handoffs processes");
}

Test(wakers, an_abseil_mutex_is_one_lock_with_its_holder) {
    shell_ok("c++ -O2 -g -pthread -I$SOURCE/tests $SOURCE/tests/programs/abseil_waits.cc -o abseil "
             "$(pkg-config --libs absl_synchronization)");
    struct wp_profile *profile = check("./abseil");
    cr_assert_eq(count_label_values(profile, "mutex_duration", "lock"), 1);
    assert_some(profile, "block_duration", .label = "lock=[any absl::Mutex]");
}

Test(wakers, a_rust_rwlock_is_one_lock) {
    need_program("rustc");
    shell_ok("rustc -O $SOURCE/tests/programs/rust_rwlock.rs");
    struct wp_profile *profile = RECORD("./rust_rwlock", .way = RUN).profile;
    cr_assert_eq(count_label_values(profile, "mutex_duration", "lock"), 2);
}

Test(wakers, locks_that_no_hook_sees_are_never_called_uncontended) {
    shell_ok("printf '#include <unistd.h>\\nint main(void) {\\n#pragma omp parallel for "
             "num_threads(3)\\n"
             "for (int i = 0; i < 9; i++) {\\n#pragma omp critical\\nusleep(40000); } }' | "
             "gcc -fopenmp -xc - -o serial");
    const char *report = shell_ok("OMP_WAIT_POLICY=passive wickprof run -- ./serial").err;
    assert_contains(report, "Lock contention  unknown");
    assert_contains(strstr(report, "\nAsleep"), "futex");
}
