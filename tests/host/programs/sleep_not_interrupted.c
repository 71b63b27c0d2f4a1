/* Has no handlers, so it expects no EINTR from sleeps between bouts of work, beside a busy thread.
 */
#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/select.h>

#include "host.h"

static void *run(void *sleepy) {
    struct epoll_event event;
    int epoll = epoll_create1(0);
    sem_t never;
    sigset_t set = only(SIGWINCH);
    struct timespec moment = {0, 200000};
    CHECK(epoll >= 0 && !sem_init(&never, 0, 0));
    FOR_A_WHILE {
        work(MS);
        if (!sleepy)
            continue;
        CHECK(!nanosleep(&moment, NULL));
        CHECK(!poll(NULL, 0, 1));
        CHECK(!select(0, NULL, NULL, NULL, &(struct timeval){0, 200}));
        CHECK(!epoll_wait(epoll, &event, 1, 1));
        CHECK(sigtimedwait(&set, NULL, &moment) < 0 && errno == EAGAIN);
        struct timespec soon = from_now(CLOCK_REALTIME, MS);
        CHECK(sem_timedwait(&never, &soon) && errno == ETIMEDOUT);
    }
    return NULL;
}

int main(void) {
    run_threads(2, run);
    return ok();
}
