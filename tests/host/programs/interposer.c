/* Another tool's preload: it counts calls, and passes them on. */
#include <dlfcn.h>
#include <string.h>

#define FUNCTIONS(X)                                                                               \
    X(posix_spawn)                                                                                 \
    X(posix_spawnp)                                                                                \
    X(execl)                                                                                       \
    X(pthread_mutex_lock)                                                                          \
    X(pthread_mutex_trylock)                                                                       \
    X(pthread_cond_timedwait)                                                                      \
    X(pthread_rwlock_rdlock) X(pthread_rwlock_tryrdlock) X(mtx_lock) X(sigprocmask) X(reallocarray)

typedef long function(long a, long b, long c, long d, long e, long f);

#define INTERPOSE(name)                                                                            \
    static __thread int name##_calls;                                                              \
    long name##_hook(long a, long b, long c, long d, long e, long f) __asm__(#name);               \
    long name##_hook(long a, long b, long c, long d, long e, long f) {                             \
        name##_calls++;                                                                            \
        return ((function *)dlsym(RTLD_NEXT, #name))(a, b, c, d, e, f);                            \
    }
FUNCTIONS(INTERPOSE)

int calls_to(const char *name) {
#define ANSWER(known) !strcmp(name, #known) ? known##_calls:
    return FUNCTIONS(ANSWER) - 1;
}
