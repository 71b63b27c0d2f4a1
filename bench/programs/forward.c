/* The least that an interposer can cost: it passes the hottest calls on, and does nothing else.
 *
 * With -DSAMPLING, the least that one can cost if it samples at our default rates. It also counts
 * bytes down, asks a filter about each free, and takes 100 signals for each second of CPU time. It
 * unwinds and records nothing, and has no collector. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

#ifndef SAMPLING
#define SAMPLING 0
#endif

enum { HEAP_RATE = 512 << 10, FILTER_BITS = 14, FILTER_MULTIPLIER = 1237, PERIOD_NS = 10000000 };

static __thread size_t countdown __attribute__((tls_model("initial-exec")));
static volatile uint8_t filter[1 << FILTER_BITS];

static inline void count_down(size_t size) {
    if (SAMPLING && __builtin_expect(__builtin_sub_overflow(countdown, size, &countdown), 0))
        *(volatile size_t *)&countdown = HEAP_RATE;
}

static inline void ask_filter(const void *block) {
    if (SAMPLING && filter[(uint32_t)(uintptr_t)block * FILTER_MULTIPLIER >> (32 - FILTER_BITS)])
        __builtin_trap();
}

#define FORWARD(type, name, parameters, arguments, work)                                           \
    static type find_##name parameters;                                                            \
    static __typeof__(find_##name) *next_##name = find_##name;                                     \
    static type find_##name parameters {                                                           \
        next_##name = (__typeof__(next_##name))dlsym(RTLD_NEXT, #name);                            \
        return next_##name arguments;                                                              \
    }                                                                                              \
    type name parameters {                                                                         \
        work;                                                                                      \
        return next_##name arguments;                                                              \
    }

FORWARD(void *, malloc, (size_t size), (size), count_down(size))
FORWARD(void *, calloc, (size_t count, size_t size), (count, size), count_down(count *size))
FORWARD(void *, realloc, (void *block, size_t size), (block, size),
        (count_down(size), ask_filter(block)))
FORWARD(void, free, (void *block), (block), ask_filter(block))
FORWARD(int, pthread_mutex_lock, (pthread_mutex_t * mutex), (mutex), )
FORWARD(int, pthread_mutex_unlock, (pthread_mutex_t * mutex), (mutex), )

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
