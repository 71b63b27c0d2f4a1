/* Has POSIX timers of its own: one on its CPU clock that sends SIGPROF, as Go's and Ruby's
 * profilers do, and one that runs a function in threads that the C library starts. */
#include "host.h"

static atomic_int ticks, calls;

static void tick(int number, siginfo_t *info, void *context) {
    CHECK(number == SIGPROF && context);
    CHECK(info->si_code == SI_TIMER && info->si_value.sival_ptr == &ticks);
    ticks++;
}

static void call(union sigval value) {
    host_allocate((size_t)value.sival_int);
    calls++;
}

static timer_t start_timer(clockid_t clock, struct sigevent event) {
    timer_t timer;
    struct itimerspec every = {to_timespec(20 * MS), to_timespec(20 * MS)};
    CHECK(!timer_create(clock, &event, &timer) && !timer_settime(timer, 0, &every, NULL));
    return timer;
}

int main(void) {
    struct sigaction action = {.sa_sigaction = tick, .sa_flags = SA_SIGINFO};
    CHECK(!sigaction(SIGPROF, &action, NULL));
    timer_t cpu =
        start_timer(CLOCK_THREAD_CPUTIME_ID, (struct sigevent){.sigev_notify = SIGEV_SIGNAL,
                                                               .sigev_signo = SIGPROF,
                                                               .sigev_value.sival_ptr = &ticks});
    timer_t wall = start_timer(CLOCK_MONOTONIC, (struct sigevent){.sigev_notify = SIGEV_THREAD,
                                                                  .sigev_notify_function = call,
                                                                  .sigev_value.sival_int = 100000});
    work(400 * MS);
    CHECK(!timer_delete(cpu) && !timer_delete(wall));
    CHECK(ticks >= 5 && ticks <= 21 && calls > 0);
    return ok();
}
