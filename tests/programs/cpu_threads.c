/* cpu_threads [MS]: three threads use CPU time at 1:2:4. */
#include "support/program.h"

static int64_t unit, spent[3];

/* Timers are looked at only when a tick finds their thread running, and one that shares a core can
 * miss many in a row. What it used since the last would go unsampled if it ended then. */
__attribute__((always_inline)) static inline void run_into_a_tick(void) {
    for (int attempt = 0; attempt < 5000; attempt++) {
        int64_t start = now(), tick = read_clock(CLOCK_MONOTONIC_COARSE);
        spin(100000);
        if (read_clock(CLOCK_MONOTONIC_COARSE) != tick && now() - start < MS)
            break;
    }
    spin(100000);
}

/* The clock is read seldom, because on some ports a sample in it cannot be unwound. */
#define SHARE(share, slot)                                                                         \
    SITE void *burn_##share(void *unused) {                                                        \
        name_thread("share-" #share);                                                              \
        int64_t start = thread_cpu();                                                              \
        while (thread_cpu() - start < (share)*unit)                                                \
            spin(3000000);                                                                         \
        run_into_a_tick();                                                                         \
        spent[slot] = thread_cpu() - start;                                                        \
        return unused;                                                                             \
    }
SHARE(1, 0)
SHARE(2, 1)
SHARE(4, 2)

int main(int argc, char **argv) {
    unit = argument(argc, argv, 1, 400) * MS;
    pthread_t threads[] = {start_thread(burn_1, NULL), start_thread(burn_2, NULL),
                           start_thread(burn_4, NULL)};
    for (size_t i = 0; i < COUNT(threads); i++)
        join_thread(threads[i]);
    truth_between("cpu", "burn_1", spent[0], spent[0], "thread", "share-1");
    truth_between("cpu", "burn_2", spent[1], spent[1], "thread", "share-2");
    truth_between("cpu", "burn_4", spent[2], spent[2], "thread", "share-4");
}
