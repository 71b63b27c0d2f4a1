/* Uses the first version of the condition calls, as programs linked long ago do. There a condition
 * is a pointer, and the new calls would write past it. */
#include "host.h"

#ifdef __x86_64__
__asm__(".symver pthread_cond_wait, pthread_cond_wait@GLIBC_2.2.5\n"
        ".symver pthread_cond_timedwait, pthread_cond_timedwait@GLIBC_2.2.5\n"
        ".symver pthread_cond_signal, pthread_cond_signal@GLIBC_2.2.5");
#endif

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t cond;
static size_t turn;

static void *take_turns(void *number) {
    struct timespec late = from_now(CLOCK_REALTIME, 20000 * MS);
    CHECK(!pthread_mutex_lock(&mutex));
    for (int round = 0; round < 20; round++) {
        while (turn != (size_t)number)
            CHECK(!(number ? pthread_cond_wait(&cond, &mutex)
                           : pthread_cond_timedwait(&cond, &mutex, &late)));
        work(10 * MS);
        turn = !turn;
        CHECK(!pthread_cond_signal(&cond));
    }
    CHECK(!pthread_mutex_unlock(&mutex));
    return NULL;
}

int main(void) {
    run_threads(2, take_turns);
    return ok();
}
