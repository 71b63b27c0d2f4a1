/* own_sigprof [virtual|both]: runs a 20 Hz profiling timer of its own, which must start unarmed,
 * tick at that rate and stop. "virtual" uses SIGVTALRM, with SIGPROF blocked. */
#include <sys/time.h>

#include "host.h"

static volatile sig_atomic_t ticks[NSIG];

static void tick(int number) {
    ticks[number]++;
}

static void try_timer(int which, int number) {
    struct itimerval on = {{0, 50000}, {0, 50000}}, off = {{0, 0}, {0, 0}}, before;
    handle(number, tick, SA_RESTART);
    work(50 * MS);
    CHECK(!ticks[number]);
    CHECK(!setitimer(which, &on, &before) && !timerisset(&before.it_value));
    while (ticks[number] < 2)
        work(MS);
    work(300 * MS);
    CHECK(!setitimer(which, &off, NULL));
    int counted = ticks[number];
    CHECK(counted >= 3 && counted <= 20);
    work(50 * MS);
    CHECK(ticks[number] == counted);
}

int main(int argc, char **argv) {
    if (argc > 1 && !strcmp(argv[1], "virtual"))
        change_mask(SIG_BLOCK, SIGPROF);
    else
        try_timer(ITIMER_PROF, SIGPROF);
    if (argc > 1)
        try_timer(ITIMER_VIRTUAL, SIGVTALRM);
    return ok();
}
