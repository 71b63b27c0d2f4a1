/* stuck WAY [COUNT]: gets stuck in one way, creates the file `stuck`, and stays so. */
#include <fcntl.h>
#include <semaphore.h>
#include <sys/prctl.h>

#include "support/program.h"

static pthread_mutex_t forks[16], ledger = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t index_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t posted = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t seated;
static size_t diners;

static void announce(void) {
    close(creat("stuck", 0600));
}

SITE void *dine(void *seat) {
    pthread_mutex_lock(&forks[(size_t)seat]);
    if (pthread_barrier_wait(&seated))
        announce();
    pthread_mutex_lock(&forks[((size_t)seat + 1) % diners]);
    return used(NULL);
}

SITE void *take_ledger(void *unused) {
    pthread_mutex_lock(&ledger);
    return used(unused);
}

SITE void *take_ledger_with_limit(void *unused) {
    pthread_rwlock_wrlock(&index_lock);
    pthread_barrier_wait(&seated);
    struct timespec limit = from_now(CLOCK_REALTIME, 600000 * MS);
    pthread_mutex_timedlock(&ledger, &limit);
    return used(unused);
}

SITE void *reindex(void *unused) {
    pthread_rwlock_wrlock(&index_lock);
    pthread_barrier_wait(&seated);
    return used(take_ledger(unused));
}

SITE void *await_post(void *unused) {
    pthread_rwlock_wrlock(&index_lock);
    pthread_mutex_lock(&ledger);
    pthread_barrier_wait(&seated);
    pthread_cond_wait(&posted, &ledger);
    return used(unused);
}

SITE void hold_on(void) {
    announce();
    pause();
    used(NULL);
}

SITE void *read_on(void *unused) {
    pthread_rwlock_rdlock(&index_lock);
    pthread_barrier_wait(&seated);
    hold_on();
    return unused;
}

SITE void *await_ledger(void *unused) {
    take_ledger(NULL);
    pthread_barrier_wait(&seated);
    pthread_cond_wait(&posted, &ledger);
    return used(unused);
}

SITE void cross(void *(*other)(void *), bool signals) {
    pthread_barrier_init(&seated, NULL, 2);
    if (!signals)
        take_ledger(NULL);
    start_thread(other, NULL);
    pthread_barrier_wait(&seated);
    if (signals)
        take_ledger(NULL), pthread_cond_signal(&posted);
    announce();
    pthread_rwlock_rdlock(&index_lock);
    used(NULL);
}

static void meet(void *(*other)(void *)) {
    pthread_barrier_init(&seated, NULL, 2);
    start_thread(other, NULL);
    pthread_barrier_wait(&seated);
}

int main(int argc, char **argv) {
    const char *way = argv[1];
    if (getenv("HIDDEN"))
        CHECK(!prctl(PR_SET_DUMPABLE, 0));
    if (!strcmp(way, "cycle")) {
        diners = (size_t)argument(argc, argv, 2, 2);
        pthread_barrier_init(&seated, NULL, (unsigned)diners);
        run_threads(diners, dine);
    } else if (!strcmp(way, "relock")) {
        take_ledger(NULL);
        announce();
        take_ledger(NULL);
    } else if (!strcmp(way, "exited")) {
        join_thread(start_thread(take_ledger, NULL));
        announce();
        take_ledger(NULL);
    } else if (!strcmp(way, "join")) {
        take_ledger(NULL);
        announce();
        join_thread(start_thread(take_ledger, NULL));
    } else if (!strcmp(way, "rwlock")) {
        cross(reindex, false);
    } else if (!strcmp(way, "signalled")) {
        cross(await_post, true);
    } else if (!strcmp(way, "reader")) {
        meet(read_on);
        pthread_rwlock_wrlock(&index_lock);
    } else if (!strcmp(way, "woken")) {
        meet(await_ledger);
        take_ledger(NULL);
        nap(500 * MS);
        pthread_cond_signal(&posted);
        hold_on();
    } else if (!strcmp(way, "timed")) {
        cross(take_ledger_with_limit, false);
    } else {
        take_ledger(NULL);
        if (!strcmp(way, "forked") && fork())
            pause();
        start_thread(take_ledger, NULL);
        hold_on();
    }
    return 1;
}
