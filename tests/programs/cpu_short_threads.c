/* cpu_short_threads [COUNT]: one thread after another, each of which uses 2 ms. */
#include "support/program.h"

static int64_t spent, ticks, lived;

/* On a crowded core a thread gets its turn just after a tick, and may be gone before the next. No
 * timer can see it then, so it counts the ticks that it was running at. A sampler also finds it
 * while a hypervisor has its core, so the most that it can be given is the time that it lived. */
SITE void *short_thread(void *unused) {
    int64_t born = now(), start = thread_cpu();
    for (int64_t before = now(), tick = read_clock(CLOCK_MONOTONIC_COARSE);
         thread_cpu() - start < 2 * MS;) {
        spin(50000);
        int64_t after = now(), latest = read_clock(CLOCK_MONOTONIC_COARSE);
        ticks += latest != tick && after - before < MS / 2;
        before = after, tick = latest;
    }
    spent += thread_cpu() - start;
    lived += now() - born;
    return unused;
}

int main(int argc, char **argv) {
    for (int64_t left = argument(argc, argv, 1, 800); left; left--)
        join_thread(start_thread(short_thread, NULL));
    struct timespec tick;
    CHECK(!clock_getres(CLOCK_MONOTONIC_COARSE, &tick));
    int64_t seen = ticks * tick.tv_nsec;
    truth_between("cpu", "short_thread", seen < spent ? seen : spent, lived, NULL, NULL);
}
