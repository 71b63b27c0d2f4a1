/* Calls functions that wickprof hooks, and checks that interposer.so, preloaded after it, saw each
 * exactly once. */
#include <dlfcn.h>
#include <spawn.h>
#include <threads.h>

#include "host.h"

static int (*calls_to)(const char *name);

#define SEEN(name, ...)                                                                            \
    do {                                                                                           \
        int before = calls_to(#name);                                                              \
        used((void *)(intptr_t)name(__VA_ARGS__));                                                 \
        CHECK(calls_to(#name) == before + 1 && #name);                                             \
    } while (0)

static void *idle(void *unused) {
    pause();
    return unused;
}

int main(void) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
    static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    char *arguments[] = {"true", NULL};
    sigset_t set = only(SIGPROF);
    mtx_t c11;
    pid_t child;
    CHECK((calls_to = dlsym(RTLD_DEFAULT, "calls_to")) &&
          mtx_init(&c11, mtx_plain) == thrd_success);
    start_thread(idle, NULL);
    SEEN(posix_spawn, &child, "/bin/true", NULL, NULL, arguments, environ);
    CHECK(!wait_status(child));
    SEEN(posix_spawnp, &child, "true", NULL, NULL, arguments, environ);
    CHECK(!wait_status(child));
    SEEN(execl, "/absent", "absent", NULL);
    SEEN(pthread_mutex_lock, &mutex);
    SEEN(pthread_cond_timedwait, &condition, &mutex, &(struct timespec){0});
    SEEN(pthread_rwlock_rdlock, &rwlock);
    SEEN(mtx_lock, &c11);
    SEEN(sigprocmask, SIG_UNBLOCK, &set, NULL);
    SEEN(reallocarray, NULL, 10, 10);
    CHECK(!calls_to("pthread_mutex_trylock") && !calls_to("pthread_rwlock_tryrdlock"));
    work(20 * MS);
    return ok();
}
