/* Stops its threads with signals, as a garbage collector does, wherever they are. The handler must
 * find itself on the thread's own stack, and the collector goes on to allocate and to wait. */
#include <semaphore.h>

#include "host.h"

static sem_t acknowledged;
static atomic_bool stopped, done;
static _Thread_local char *stack_top;

static void stand_still(int number) {
    int saved = errno;
    CHECK((size_t)(stack_top - (char *)__builtin_frame_address(0)) < 1 << 20);
    sigset_t others;
    sigfillset(&others);
    sigdelset(&others, SIGXCPU);
    if (number == SIGPWR) {
        sem_post(&acknowledged);
        while (stopped)
            sigsuspend(&others);
        sem_post(&acknowledged);
    }
    errno = saved;
}

static void *mutate(void *unused) {
    stack_top = __builtin_frame_address(0);
    host_allocate(1);
    sem_post(&acknowledged);
    while (!done) {
        for (int i = 0; i < 100; i++)
            host_allocate(1000); /* from the thread's cache, so with no lock of malloc's held */
        spin(10000);
    }
    return unused;
}

int main(void) {
    struct sigaction action = {.sa_handler = stand_still, .sa_flags = SA_RESTART};
    sigfillset(&action.sa_mask);
    CHECK(!sigaction(SIGPWR, &action, NULL) && !sigaction(SIGXCPU, &action, NULL));
    CHECK(!sem_init(&acknowledged, 0, 0));
    pthread_t thread = start_thread(mutate, NULL);
    CHECK(!sem_wait(&acknowledged));
    FOR_A_WHILE {
        stopped = true;
        CHECK(!pthread_kill(thread, SIGPWR) && !sem_wait(&acknowledged));
        work(MS / 10);
        stopped = false;
        CHECK(!pthread_kill(thread, SIGXCPU) && !sem_wait(&acknowledged));
        nap(MS / 2);
    }
    done = true;
    join_thread(thread);
    return ok();
}
