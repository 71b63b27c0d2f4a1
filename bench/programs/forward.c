/* The least that an interposer can cost: it passes the hottest calls on, and does nothing else.
 *
 * With -DSAMPLING, the least that one can cost if it samples at our default rates. It also counts
 * bytes down, asks a filter about each free, and takes 100 signals for each second of CPU time. It
 * unwinds and records nothing, and has no collector. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

#ifndef SAMPLING
#define SAMPLING 0
#endif

/* As in wickprof's defaults, and src/heap/filter.h. */
enum { HEAP_RATE = 512 << 10, FILTER_BITS = 14, FILTER_MULTIPLIER = 9001, PERIOD_NS = 10000000 };

static __thread size_t countdown __attribute__((tls_model("initial-exec")));
static volatile uint8_t filter[1 << FILTER_BITS];

static inline bool is_due(size_t size) {
    return SAMPLING && __builtin_expect(__builtin_sub_overflow(countdown, size, &countdown), 0);
}

static inline volatile uint8_t *mark_of(const void *block) {
    return &filter[(uint32_t)(uintptr_t)block * FILTER_MULTIPLIER >> (32 - FILTER_BITS)];
}

static void *sample(void *block) {
    countdown = HEAP_RATE;
    *mark_of(block) = 1;
    return block;
}

static inline void forget(const void *block) {
    if (SAMPLING && __builtin_expect(*mark_of(block), 0))
        *mark_of(block) = 0;
}

/* Declares next_NAME, and begins the definition of NAME. */
#define INTERPOSE(type, name, parameters, arguments)                                               \
    static type find_##name parameters;                                                            \
    static __typeof__(find_##name) *next_##name = find_##name;                                     \
    static type find_##name parameters {                                                           \
        next_##name = (__typeof__(next_##name))dlsym(RTLD_NEXT, #name);                            \
        return next_##name arguments;                                                              \
    }                                                                                              \
    type name parameters

/* The sample has a function of its own, or every call would need a frame. */
#define INTERPOSE_ALLOCATION(name, parameters, arguments, due)                                     \
    static void *sample_##name parameters;                                                         \
    INTERPOSE(void *, name, parameters, arguments) {                                               \
        return (due) ? sample_##name arguments : next_##name arguments;                            \
    }                                                                                              \
    static __attribute__((noinline)) void *sample_##name parameters {                              \
        return sample(next_##name arguments);                                                      \
    }

INTERPOSE_ALLOCATION(malloc, (size_t size), (size), is_due(size))
INTERPOSE_ALLOCATION(calloc, (size_t count, size_t size), (count, size), is_due((count) * (size)))
INTERPOSE_ALLOCATION(realloc, (void *block, size_t size), (block, size),
                     (forget(block), is_due(size)))

INTERPOSE(void, free, (void *block), (block)) {
    forget(block);
    next_free(block);
}

INTERPOSE(int, pthread_mutex_lock, (pthread_mutex_t * mutex), (mutex)) {
    return next_pthread_mutex_lock(mutex);
}

INTERPOSE(int, pthread_mutex_unlock, (pthread_mutex_t * mutex), (mutex)) {
    return next_pthread_mutex_unlock(mutex);
}

static void ignore(int signal) {
    (void)signal;
}

/* setitimer's timer would outlast an exec, and kill the new program. */
__attribute__((constructor)) static void start_timer(void) {
    if (!SAMPLING)
        return;
    timer_t timer;
    struct timespec period = {.tv_nsec = PERIOD_NS};
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = ignore, .sa_flags = SA_RESTART}, NULL);
    if (timer_create(CLOCK_PROCESS_CPUTIME_ID, &(struct sigevent){.sigev_signo = SIGPROF},
                     &timer) ||
        timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL))
        _exit(1);
}
