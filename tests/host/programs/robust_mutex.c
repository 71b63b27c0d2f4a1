/* The results of robust, error-checking and timed mutexes, and of a monotonic condition. */
#include "host.h"

static pthread_mutex_t robust, checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_cond_t cond;
static atomic_bool holding;

static void *die_holding(void *unused) {
    CHECK(!pthread_mutex_lock(&robust));
    holding = true;
    CHECK(pthread_mutex_trylock(&checked) == EBUSY);
    CHECK(pthread_mutex_unlock(&checked) == EPERM);
    struct timespec soon = from_now(CLOCK_REALTIME, 2 * MS);
    CHECK(pthread_mutex_timedlock(&checked, &soon) == ETIMEDOUT);
    return unused;
}

static void inherit_lock(bool owner_already_dead) {
    holding = false;
    pthread_t thread = start_thread(die_holding, NULL);
    AWAIT(holding);
    if (owner_already_dead)
        join_thread(thread);
    CHECK(pthread_mutex_lock(&robust) == EOWNERDEAD);
    if (!owner_already_dead)
        join_thread(thread);
}

static void time_out(void) {
    int64_t start = now();
    struct timespec soon = from_now(CLOCK_MONOTONIC, 2 * MS);
    int result;
    while (!(result = pthread_cond_timedwait(&cond, &checked, &soon))) {
    }
    CHECK(result == ETIMEDOUT && now() - start >= 2 * MS);
}

int main(void) {
    pthread_mutexattr_t mutex_attributes;
    pthread_condattr_t cond_attributes;
    pthread_mutexattr_init(&mutex_attributes);
    pthread_mutexattr_setrobust(&mutex_attributes, PTHREAD_MUTEX_ROBUST);
    pthread_condattr_init(&cond_attributes);
    pthread_condattr_setclock(&cond_attributes, CLOCK_MONOTONIC);
    CHECK(!pthread_mutex_init(&robust, &mutex_attributes));
    CHECK(!pthread_cond_init(&cond, &cond_attributes));
    CHECK(!pthread_mutex_lock(&checked) && pthread_mutex_lock(&checked) == EDEADLK);
    for (int round = 0; round < 40; round++) {
        inherit_lock(round % 2);
        CHECK(!pthread_mutex_consistent(&robust) && !pthread_mutex_unlock(&robust));
        time_out();
    }
    work(300 * MS);

    /* Unlocked without being made consistent, it must refuse everyone, again and again. */
    inherit_lock(true);
    CHECK(!pthread_mutex_unlock(&robust));
    for (int i = 0; i < 3; i++)
        CHECK(pthread_mutex_lock(&robust) == ENOTRECOVERABLE);
    return ok();
}
