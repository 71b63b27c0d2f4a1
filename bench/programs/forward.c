/* The least that an interposer can cost: it passes the hottest calls on, and does nothing else. */
#include <dlfcn.h>
#include <pthread.h>
#include <stddef.h>

#define FORWARD(type, name, parameters, arguments)                                                 \
    static type find_##name parameters;                                                            \
    static __typeof__(find_##name) *next_##name = find_##name;                                     \
    static type find_##name parameters {                                                           \
        next_##name = (__typeof__(next_##name))dlsym(RTLD_NEXT, #name);                            \
        return next_##name arguments;                                                              \
    }                                                                                              \
    type name parameters {                                                                         \
        return next_##name arguments;                                                              \
    }

FORWARD(void *, malloc, (size_t size), (size))
FORWARD(void *, calloc, (size_t count, size_t size), (count, size))
FORWARD(void *, realloc, (void *block, size_t size), (block, size))
FORWARD(void, free, (void *block), (block))
FORWARD(int, pthread_mutex_lock, (pthread_mutex_t * mutex), (mutex))
FORWARD(int, pthread_mutex_unlock, (pthread_mutex_t * mutex), (mutex))
