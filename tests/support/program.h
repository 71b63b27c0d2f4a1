/* What the programs that the tests profile have in common. It serves C and C++. */
#pragma once

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MS INT64_C(1000000)
#define COUNT(array) (sizeof(array) / sizeof *(array))

/* A function that a test looks for: it keeps a frame of its own, and its plain name. */
#ifdef __clang__
#define SITE_ATTRIBUTES __attribute__((noinline, used))
#else
#define SITE_ATTRIBUTES __attribute__((noipa, used))
#endif
#ifdef __cplusplus
#define SITE extern "C" SITE_ATTRIBUTES
#else
#define SITE static SITE_ATTRIBUTES
#endif

#define CHECK(condition) ((condition) ? (void)0 : check_failed(__FILE__, __LINE__, #condition))

__attribute__((noreturn)) static inline void check_failed(const char *file, int line,
                                                          const char *condition) {
    dprintf(STDOUT_FILENO, "%s:%d: failed with errno %d: %s\n", file, line, errno, condition);
    _exit(1);
}

/* Hides a block from the optimizer, which would otherwise remove its allocation. */
#ifdef __clang_analyzer__
void *used(void *block); /* it would lose track of the block, and report a leak */
#else
static inline void *used(void *block) {
    __asm__ volatile("" : "+r"(block) : : "memory");
    return block;
}
#endif

static inline int64_t argument(int argc, char **argv, int position, int64_t fallback) {
    return position < argc ? strtoll(argv[position], NULL, 0) : fallback;
}

static inline int64_t read_clock(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static inline int64_t now(void) {
    return read_clock(CLOCK_MONOTONIC);
}

/* How much reading the clock twice adds to the time that is measured between. */
static inline int64_t cost_of_timing(void) {
    int64_t least = INT64_MAX;
    for (int attempt = 0; attempt < 100; attempt++) {
        int64_t start = now(), cost = now() - start;
        least = cost < least ? cost : least;
    }
    return least;
}

static inline int64_t thread_cpu(void) {
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

static inline struct timespec to_timespec(int64_t nanos) {
    struct timespec time = {(time_t)(nanos / (1000 * MS)), (long)(nanos % (1000 * MS))};
    return time;
}

static inline struct timespec from_now(clockid_t clock, int64_t nanos) {
    return to_timespec(read_clock(clock) + nanos);
}

static inline void nap(int64_t nanos) {
    struct timespec end = from_now(CLOCK_MONOTONIC, nanos);
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL)) {
    }
}

#ifdef __GLIBC__
#include <linux/futex.h>
#define HAS_WAITER(mutex) ((mutex)->__data.__lock == 2)
#else
#include "support/musl.h"
#define HAS_WAITER(mutex) ((mutex)->__u.__vi[2] > 0)
#endif

/* Waits in a way that no profile counts as blocking. */
#define AWAIT(condition)                                                                           \
    while (!(condition))                                                                           \
    nap(MS / 5)

__attribute__((always_inline)) static inline void spin(int64_t turns) {
    for (int64_t i = 0; i < turns; i++)
        __asm__ volatile("");
}

/* Uses this much CPU time in the calling function itself, and returns how much it really was. It
 * reads its clock seldom while much is left, since time in the kernel is sampled by chance. */
__attribute__((always_inline)) static inline int64_t burn(int64_t nanos) {
    int64_t start = thread_cpu(), spent;
    while ((spent = thread_cpu() - start) < nanos)
        spin(200000 + (nanos - spent) / 16);
    return spent;
}

static inline pthread_t start_thread(void *(*run)(void *), void *data) {
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, run, data));
    return thread;
}

static inline void *join_thread(pthread_t thread) {
    void *result;
    CHECK(!pthread_join(thread, &result));
    return result;
}

/* Runs up to 64 threads, each given its number, and waits for them. */
static inline void run_threads(size_t count, void *(*run)(void *)) {
    pthread_t threads[64];
    CHECK(count <= COUNT(threads));
    for (size_t i = 0; i < count; i++)
        threads[i] = start_thread(run, (void *)i);
    for (size_t i = 0; i < count; i++)
        join_thread(threads[i]);
}

static inline void name_thread(const char *name) {
    CHECK(!pthread_setname_np(pthread_self(), name));
}

static inline int wait_status(pid_t child) {
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    return status;
}

/* Prints "truth COLUMN FUNCTION LOW HIGH [KEY=VALUE]": what a perfect profile has under that
 * function and label. It is a range where the program cannot know better. */
static inline void truth_between(const char *column, const char *function, int64_t low,
                                 int64_t high, const char *key, const char *value) {
    printf("truth %s %s %" PRId64 " %" PRId64, column, function, low, high);
    if (key)
        printf(" %s=%s", key, value);
    putchar('\n');
}

static inline void truth(const char *column, const char *function, int64_t value) {
    truth_between(column, function, value, value, NULL, NULL);
}

static inline void heap_truth(const char *function, int64_t size, int64_t made, int64_t live) {
    truth("alloc_objects", function, made);
    truth("alloc_space", function, made * size);
    truth("inuse_objects", function, live);
    truth("inuse_space", function, live * size);
}
