/* lock_kinds [MS]: for each kind of lock and each way to take it, a holder keeps one waiter out.
 * Both threads are named after the kind. */
#include <stdatomic.h>
#include <threads.h>

#include "support/program.h"

enum call {
    LOCK,
    TIMEDLOCK,
    CLOCKLOCK,
    RDLOCK,
    TIMEDRDLOCK,
    CLOCKRDLOCK,
    WRLOCK,
    TIMEDWRLOCK,
    CLOCKWRLOCK,
    C11_LOCK,
    C11_TIMEDLOCK
};

static struct trial {
    const char *name;
    enum call holder, waiter;
    int type, robust, protocol;
    bool released_by_waiting;

    atomic_bool held;
    pthread_mutex_t mutex;
    pthread_rwlock_t rwlock;
    mtx_t c11;
    _Atomic int64_t asked, released, entered;
} trials[] = {
    {.name = "mutex"},
    {.name = "timedlock", .waiter = TIMEDLOCK},
    {.name = "clocklock", .waiter = CLOCKLOCK},
    {.name = "recursive", .type = PTHREAD_MUTEX_RECURSIVE},
    {.name = "errorcheck", .type = PTHREAD_MUTEX_ERRORCHECK},
    {.name = "adaptive", .type = PTHREAD_MUTEX_ADAPTIVE_NP},
    {.name = "robust", .robust = PTHREAD_MUTEX_ROBUST},
    {.name = "inherit", .protocol = PTHREAD_PRIO_INHERIT},
    {.name = "cond-release", .released_by_waiting = true},
    {.name = "rdlock", .holder = WRLOCK, .waiter = RDLOCK},
    {.name = "timedrdlock", .holder = WRLOCK, .waiter = TIMEDRDLOCK},
    {.name = "clockrdlock", .holder = WRLOCK, .waiter = CLOCKRDLOCK},
    {.name = "wrlock", .holder = WRLOCK, .waiter = WRLOCK},
    {.name = "timedwrlock", .holder = RDLOCK, .waiter = TIMEDWRLOCK},
    {.name = "clockwrlock", .holder = RDLOCK, .waiter = CLOCKWRLOCK},
    {.name = "c11", .holder = C11_LOCK, .waiter = C11_LOCK},
    {.name = "c11-timed", .holder = C11_LOCK, .waiter = C11_TIMEDLOCK},
};

static int64_t hold_time;

static int take(struct trial *trial, enum call call) {
    struct timespec real = from_now(CLOCK_REALTIME, 60000 * MS);
    struct timespec steady = from_now(CLOCK_MONOTONIC, 60000 * MS);
    switch (call) {
    case LOCK:
        return pthread_mutex_lock(&trial->mutex);
    case TIMEDLOCK:
        return pthread_mutex_timedlock(&trial->mutex, &real);
    case CLOCKLOCK:
        return pthread_mutex_clocklock(&trial->mutex, CLOCK_MONOTONIC, &steady);
    case RDLOCK:
        return pthread_rwlock_rdlock(&trial->rwlock);
    case TIMEDRDLOCK:
        return pthread_rwlock_timedrdlock(&trial->rwlock, &real);
    case CLOCKRDLOCK:
        return pthread_rwlock_clockrdlock(&trial->rwlock, CLOCK_MONOTONIC, &steady);
    case WRLOCK:
        return pthread_rwlock_wrlock(&trial->rwlock);
    case TIMEDWRLOCK:
        return pthread_rwlock_timedwrlock(&trial->rwlock, &real);
    case CLOCKWRLOCK:
        return pthread_rwlock_clockwrlock(&trial->rwlock, CLOCK_MONOTONIC, &steady);
    case C11_LOCK:
        return mtx_lock(&trial->c11);
    default:
        return mtx_timedlock(&trial->c11, &real);
    }
}

static int release(struct trial *trial) {
    return trial->holder == LOCK       ? pthread_mutex_unlock(&trial->mutex)
           : trial->holder == C11_LOCK ? mtx_unlock(&trial->c11)
                                       : pthread_rwlock_unlock(&trial->rwlock);
}

SITE void *holder(void *data) {
    struct trial *trial = data;
    name_thread(trial->name);
    CHECK(!take(trial, trial->holder));
    trial->held = true;
    AWAIT(trial->asked);
    nap(hold_time);
    trial->released = now();
    while (trial->released_by_waiting && !trial->entered) {
        static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
        struct timespec end = from_now(CLOCK_REALTIME, hold_time / 2);
        pthread_cond_timedwait(&never, &trial->mutex, &end);
    }
    CHECK(!release(trial));
    return NULL;
}

SITE void *waiter(void *data) {
    struct trial *trial = data;
    name_thread(trial->name);
    AWAIT(trial->held);
    trial->asked = now();
    CHECK(!take(trial, trial->waiter));
    trial->entered = now();
    CHECK(!release(trial));
    return NULL;
}

SITE void uncontended(struct trial *trial) {
    for (int i = 0; i < 1000; i++)
        CHECK(!take(trial, trial->waiter) && !release(trial));
}

static void prepare(struct trial *trial) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, trial->type);
    pthread_mutexattr_setrobust(&attributes, trial->robust);
    pthread_mutexattr_setprotocol(&attributes, trial->protocol);
    CHECK(!pthread_mutex_init(&trial->mutex, &attributes));
    CHECK(!pthread_rwlock_init(&trial->rwlock, NULL));
    CHECK(mtx_init(&trial->c11, mtx_timed) == thrd_success);
}

int main(int argc, char **argv) {
    hold_time = argument(argc, argv, 1, 400) * MS;
    pthread_t threads[COUNT(trials)][2];
    for (size_t i = 0; i < COUNT(trials); i++) {
        prepare(&trials[i]);
        threads[i][0] = start_thread(holder, &trials[i]);
        threads[i][1] = start_thread(waiter, &trials[i]);
    }
    for (size_t i = 0; i < COUNT(trials); i++) {
        struct trial *trial = &trials[i];
        join_thread(threads[i][0]);
        join_thread(threads[i][1]);
        uncontended(trial);
        /* The time that the waiter takes to wake may or may not be the holder's fault. */
        int64_t held = trial->released - trial->asked, waited = trial->entered - trial->asked;
        truth_between("mutex_duration", "holder", held, waited, "thread", trial->name);
        truth_between("mutex_count", "holder", 1, 1, "thread", trial->name);
        truth_between("block_duration", "waiter", waited, waited, "thread", trial->name);
        truth_between("block_count", "waiter", 1, 1, "thread", trial->name);
    }
    truth("mutex_count", "uncontended", 0);
    truth("block_count", "uncontended", 0);
}
