/* Four threads hammer one mutex: most waits take a microsecond, and a few a scheduler's slice. */
#include <stdatomic.h>

#include "support/program.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Atomic int64_t waited;

SITE void *hammer(void *unused) {
    int64_t own = 0, timing = cost_of_timing();
    for (int i = 0; i < 5000000; i++) {
        if (pthread_mutex_trylock(&mutex)) {
            own -= now();
            pthread_mutex_lock(&mutex);
            own += now() - timing;
        }
        spin(20);
        pthread_mutex_unlock(&mutex);
    }
    waited += own;
    return unused;
}

int main(void) {
    run_threads(4, hammer);
    /* Its own figure includes its reading of the clock, and the profiler's work. */
    truth_between("mutex_duration", "hammer", waited / 2, waited, NULL, NULL);
    truth_between("block_duration", "hammer", waited / 2, waited, NULL, NULL);
}
