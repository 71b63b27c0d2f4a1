/* Its constructor and destructor, which run under the loader's lock, wait for a thread that makes
 * the process's first use of many calls. A hook that looks its call up only then would deadlock. */
#include <semaphore.h>
#include <signal.h>

#include "support/program.h"

static void *first_uses(void *unused) {
    pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
    sem_t semaphore;
    sigset_t mask;
    struct timespec soon = from_now(CLOCK_REALTIME, MS);
    CHECK(!pthread_rwlock_timedwrlock(&rwlock, &soon) && !pthread_rwlock_unlock(&rwlock));
    CHECK(!pthread_mutex_lock(&mutex) && pthread_cond_timedwait(&cond, &mutex, &soon));
    CHECK(!sem_init(&semaphore, 0, 0) && sem_timedwait(&semaphore, &soon));
    CHECK(!pthread_sigmask(SIG_BLOCK, NULL, &mask));
    free(used(aligned_alloc(64, 4 << 20)));
    name_thread("in-constructor");
    burn(10 * MS);
    return unused;
}

__attribute__((constructor, destructor)) static void wait_for_thread(void) {
    join_thread(start_thread(first_uses, NULL));
}
