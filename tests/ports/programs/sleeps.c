/* Has a thread asleep in each of the C library's usual calls for a while, beneath the remains of
 * calls that are over. It prints the stack of each, from the thread's function to the caller. */
#include <alloca.h>
#include <linux/futex.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "support/program.h"

static const struct timespec ages = {.tv_sec = 1000};
static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER, spare = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t written = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static pthread_t first;
static sem_t empty;
static sigset_t unsent;
static int quiet[2], word, result;

// clang-format off
#define SLEEPS(X) \
    X(read, read(quiet[0], room, 1)) \
    X(recv, recv(quiet[0], room, 1, 0)) \
    X(fgets, fgets(room, 2, fdopen(quiet[0], "r")) != NULL) \
    X(sleep, sleep(1000)) \
    X(nanosleep, nanosleep(&ages, NULL)) \
    X(pause, pause()) \
    X(poll, poll(NULL, 0, -1)) \
    X(select, select(0, NULL, NULL, NULL, NULL)) \
    X(epoll_wait, epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, -1)) \
    X(sigwait, sigwait(&unsent, &word)) \
    X(mutex, pthread_mutex_lock(&held)) \
    X(rwlock, pthread_rwlock_rdlock(&written)) \
    X(condition, pthread_mutex_lock(&spare) || pthread_cond_wait(&never, &spare)) \
    X(barrier, pthread_barrier_wait(&barrier)) \
    X(semaphore, sem_wait(&empty)) \
    X(join, pthread_join(first, NULL)) \
    X(flock, flock(open_lock(), LOCK_EX)) \
    X(futex, syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL)) \
    X(second_call, syscall(SYS_getpid) && syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL))
// clang-format on

SITE int open_lock(void) {
    FILE *file = fopen("sleeps.lock", "w");
    CHECK(file);
    return fileno(file);
}

SITE void old_call(int depth) {
    if (depth)
        old_call(depth - 1);
    result += (int)syscall(SYS_getpid);
}

/* The buffers are never written. The middle function's frame has no fixed size. */
#define DEFINE(name, call)                                                                         \
    SITE void in_##name(void) {                                                                    \
        char room[300];                                                                            \
        used(room);                                                                                \
        result += (int)(call);                                                                     \
        used(room);                                                                                \
    }                                                                                              \
    SITE void via_##name(size_t extra) {                                                           \
        used(alloca(extra));                                                                       \
        in_##name();                                                                               \
    }                                                                                              \
    SITE void *for_##name(void *extra) {                                                           \
        old_call(100);                                                                             \
        via_##name((size_t)extra);                                                                 \
        return NULL;                                                                               \
    }
SLEEPS(DEFINE)

int main(void) {
    first = pthread_self();
    CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, quiet) && !pthread_mutex_lock(&held) &&
          !pthread_rwlock_wrlock(&written) && !pthread_barrier_init(&barrier, NULL, 2) &&
          !sem_init(&empty, 0, 0) && !sigemptyset(&unsent) && !flock(open_lock(), LOCK_EX));
#define START(name, call)                                                                          \
    start_thread(for_##name, (void *)700);                                                         \
    puts("for_" #name ";via_" #name ";in_" #name);
    SLEEPS(START)
    nap(20000 * MS); /* under emulation the collector looks seldom */
    fflush(stdout);
    _exit(0);
}
