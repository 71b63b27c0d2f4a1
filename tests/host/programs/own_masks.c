/* Blocks the signals that profilers use, one by one and together. Masks read back and are inherited
 * as set, and its own blocked signals stay pending until it takes them. */
#include <setjmp.h>

#include "host.h"

static volatile sig_atomic_t received;

static void note(int number) {
    CHECK(is_blocked(number));
    received++;
}

static void *expect_blocked(void *number) {
    CHECK(is_blocked((int)(size_t)number));
    work(20 * MS);
    return NULL;
}

static bool is_pending(int number) {
    sigset_t pending;
    CHECK(!sigpending(&pending));
    return sigismember(&pending, number);
}

static void pass_mask_to_threads(int number) {
    pthread_attr_t attributes;
    pthread_t thread;
    sigset_t set = only(number);
    CHECK(!pthread_attr_init(&attributes) && !pthread_attr_setsigmask_np(&attributes, &set));
    CHECK(!pthread_create(&thread, &attributes, expect_blocked, (void *)(size_t)number));
    join_thread(thread);
    change_mask(SIG_BLOCK, number);
    join_thread(start_thread(expect_blocked, (void *)(size_t)number));
}

static void take_own_signals(int number) {
    sigset_t set = only(number), none;
    siginfo_t info;
    sigemptyset(&none);
    received = 0;
    work(20 * MS);
    CHECK(!is_pending(number));
    CHECK(!raise(number));
    work(20 * MS);
    CHECK(!received && is_pending(number));
    CHECK(sigwaitinfo(&set, &info) == number && info.si_pid == getpid());
    CHECK(!kill(getpid(), number) && !received);
    CHECK(sigsuspend(&none) && errno == EINTR && received == 1 && is_blocked(number));
    CHECK(!raise(number));
    change_mask(SIG_UNBLOCK, number);
    CHECK(received == 2 && !is_blocked(number));
}

static void restore_mask_by_jumping(int number) {
    sigjmp_buf place;
    if (!sigsetjmp(place, 1)) {
        change_mask(SIG_BLOCK, number);
        siglongjmp(place, 1);
    }
    CHECK(!is_blocked(number));
    work(20 * MS);
}

/* Often enough that a sample comes in the same instant. One that is lost never arrives. */
static void raise_while_both_are_blocked(void) {
    sigset_t both = only(SIGPROF);
    sigaddset(&both, SIGVTALRM);
    CHECK(!sigprocmask(SIG_BLOCK, &both, NULL));
    for (int round = 0; round < 20000; round++) {
        int number = round % 2 ? SIGPROF : SIGVTALRM;
        sigset_t set = only(number);
        CHECK(!raise(number) && sigtimedwait(&set, NULL, &(struct timespec){0}) == number);
    }
}

int main(void) {
    static const int numbers[] = {SIGPROF, SIGVTALRM, SIGUSR2};
    for (size_t i = 0; i < COUNT(numbers); i++) {
        handle(numbers[i], note, 0);
        pass_mask_to_threads(numbers[i]);
        take_own_signals(numbers[i]);
        restore_mask_by_jumping(numbers[i]);
    }
    change_mask(SIG_BLOCK, SIGPROF);
    change_mask(SIG_BLOCK, SIGVTALRM);
    take_own_signals(SIGVTALRM);
    change_mask(SIG_BLOCK, SIGVTALRM);
    take_own_signals(SIGPROF);
    raise_while_both_are_blocked();
    work(400 * MS);
    return ok();
}
