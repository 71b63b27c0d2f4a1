/* Relies on what glibc does without promising it: key 0 is the first to be given out and holds
 * nothing until then, and a mutex names its owner, on threads that the C library starts too. */
#include <semaphore.h>

#include "host.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t done;

static void check_owner(union sigval unused) {
    (void)unused;
    CHECK(!pthread_mutex_lock(&lock) && lock.__data.__owner == gettid() &&
          !pthread_mutex_unlock(&lock));
    sem_post(&done);
}

int main(void) {
    pthread_key_t key = 0;
    CHECK(!pthread_getspecific(key) && !pthread_key_create(&key, NULL) && key == 0);
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = check_owner};
    CHECK(!sem_init(&done, 0, 0) && !timer_create(CLOCK_MONOTONIC, &event, &timer));
    CHECK(!timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL) &&
          !sem_wait(&done));
    work(20 * MS);
    return ok();
}
