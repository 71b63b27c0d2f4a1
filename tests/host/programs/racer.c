/* Preloaded after wickprof, it stops, starts and dumps for as long as the host runs. */
#include <signal.h>
#include <wickprof.h>

#include "support/program.h"

static void *race(void *unused) {
    for (uint32_t round = 1;; round++) {
        uint32_t types = (round * 2654435761u >> 16 & WICK_ALL) | WICK_CPU;
        wick_stop(types);
        nap(MS);
        int result = wick_start(types); /* the first may come with the start of the preload */
        /* While the host is in an exec, the kernel refuses us a thread. */
        if (result && result != -EALREADY && result != -EAGAIN)
            check_failed(__FILE__, __LINE__, wick_last_error());
        nap(5 * MS);
        if (round % 8 == 0)
            wick_dump("raced.pb.gz"); /* it may fail in a host that is out of descriptors */
    }
    return unused;
}

__attribute__((constructor)) static void start_racing(void) {
    int saved = errno;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    start_thread(race, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = saved;
}
