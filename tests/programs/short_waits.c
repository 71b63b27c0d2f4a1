/* short_waits mutex|semaphore [COUNT [ONE_IN [US]]]: thousands of waits of 100 us or so.
 * The truth allows five standard deviations for a sampler that keeps one wait in ONE_IN. */
#include <math.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "support/program.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t semaphore, may_ask, has_asked;
static bool use_mutex;
static int64_t count, length, waited, certain;
static _Atomic int64_t released;
static double squares;

SITE void *holder(void *unused) {
    for (int64_t i = 0; i < count; i++) {
        CHECK(!use_mutex || !pthread_mutex_lock(&mutex));
        CHECK(!sem_post(&may_ask));
        nap(length);
        released = now();
        CHECK(!(use_mutex ? pthread_mutex_unlock(&mutex) : sem_post(&semaphore)));
        CHECK(!sem_wait(&has_asked));
    }
    return unused;
}

SITE void waiter(void) {
    int64_t start = now();
    CHECK(!(use_mutex ? pthread_mutex_lock(&mutex) : sem_wait(&semaphore)));
    int64_t wait = now() - start;
    CHECK(!use_mutex || !pthread_mutex_unlock(&mutex));
    certain += released - start > MS / 50; /* a late waiter may have walked straight in */
    waited += wait;
    squares += (double)wait * (double)wait;
}

int main(int argc, char **argv) {
    use_mutex = argc < 2 || !strcmp(argv[1], "mutex");
    count = argument(argc, argv, 2, 4000);
    length = argument(argc, argv, 4, 100) * 1000;
    double skipped = (double)argument(argc, argv, 3, 1) - 1;
    CHECK(!sem_init(&semaphore, 0, 0) && !sem_init(&may_ask, 0, 0) && !sem_init(&has_asked, 0, 0));
    pthread_t thread = start_thread(holder, NULL);
    for (int64_t i = 0; i < count; i++) {
        CHECK(!sem_wait(&may_ask));
        waiter();
        CHECK(!sem_post(&has_asked));
    }
    join_thread(thread);

    int64_t time_error = (int64_t)(5 * sqrt(skipped * squares));
    int64_t count_error = (int64_t)(5 * sqrt(skipped * (double)count));
    for (int blame = 0; blame <= use_mutex; blame++) {
        const char *function = blame ? "holder" : "waiter";
        truth_between(blame ? "mutex_duration" : "block_duration", function, waited - time_error,
                      waited + time_error, NULL, NULL);
        truth_between(blame ? "mutex_count" : "block_count", function, certain - count_error,
                      count + count_error, NULL, NULL);
    }
}
