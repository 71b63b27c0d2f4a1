/* Cancels threads in each kind of wait and while they compute. Cleanup handlers run, and neither
 * malloc nor a mutex is a cancellation point. */
#include <semaphore.h>

#include "host.h"

enum { IN_COND, IN_SEMAPHORE, IN_JOIN, COMPUTING, ALLOCATING, PLACES };

static pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
static sem_t never;
static pthread_t main_thread;
static atomic_int started, cleaned, survived;

static void clean_up(void *place) {
    CHECK((size_t)place != IN_COND || !pthread_mutex_unlock(&mutex));
    host_allocate(100000);
    cleaned++;
}

static void allocate_with_cancel_pending(void) {
    pthread_cancel(pthread_self());
    work(5 * MS);
    CHECK(!pthread_mutex_lock(&mutex) && !pthread_mutex_unlock(&mutex));
    survived++;
    pthread_testcancel();
}

static void stay_in(size_t place) {
    switch (place) {
    case IN_COND:
        pthread_cond_wait(&cond, &mutex);
        break;
    case IN_SEMAPHORE:
        sem_wait(&never);
        break;
    case IN_JOIN:
        pthread_join(main_thread, NULL);
        break;
    case COMPUTING:
        /* NOLINTNEXTLINE(*-asynchronous): it is what is being tested */
        pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
        spin(INT64_MAX);
        break;
    default:
        allocate_with_cancel_pending();
    }
}

static void *run(void *place) {
    CHECK((size_t)place != IN_COND || !pthread_mutex_lock(&mutex));
    pthread_cleanup_push(clean_up, place);
    started++;
    for (;;)
        stay_in((size_t)place);
    pthread_cleanup_pop(0);
    return NULL;
}

int main(void) {
    int rounds = 0;
    main_thread = pthread_self();
    CHECK(!sem_init(&never, 0, 0));
    FOR_A_WHILE {
        pthread_t threads[PLACES];
        rounds++;
        for (size_t place = 0; place < PLACES; place++)
            threads[place] = start_thread(run, (void *)place);
        AWAIT(started == rounds * PLACES);
        work(5 * MS);
        for (size_t place = 0; place < PLACES; place++) {
            pthread_cancel(threads[place]);
            CHECK(join_thread(threads[place]) == PTHREAD_CANCELED);
        }
    }
    CHECK(cleaned == started && survived == rounds);
    return ok();
}
