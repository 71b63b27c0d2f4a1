/* A host does something that has broken profilers, checks that all is as it would be without one,
 * and prints "ok". Each allocates in `host_allocate`, which its profile must show. */
#pragma once

#include <signal.h>
#include <sys/mman.h>

#include "support/program.h"

#ifndef __cplusplus
#include <stdatomic.h>
#endif

#define HOST_TIME (600 * MS)
#define FOR_A_WHILE for (int64_t end = now() + HOST_TIME; now() < end;)

SITE void host_allocate(size_t size) {
    free(used(malloc(size)));
}

/* Computes and allocates for this much CPU time. */
static inline void work(int64_t nanos) {
    for (int64_t end = thread_cpu() + nanos; thread_cpu() < end;) {
        for (size_t i = 1; i < 40; i++)
            host_allocate(i * 211);
        spin(50000);
    }
}

static inline void *map_memory(size_t size, int protection) {
    void *memory = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(memory != MAP_FAILED);
    return memory;
}

static inline sigset_t only(int number) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

static inline void change_mask(int how, int number) {
    sigset_t set = only(number);
    CHECK(!pthread_sigmask(how, &set, NULL));
}

static inline bool is_blocked(int number) {
    sigset_t mask;
    CHECK(!pthread_sigmask(SIG_BLOCK, NULL, &mask));
    return sigismember(&mask, number);
}

static inline void handle(int number, void (*handler)(int), int flags) {
    struct sigaction action;
    memset(&action, 0, sizeof action);
    action.sa_handler = handler;
    action.sa_flags = flags;
    CHECK(!sigaction(number, &action, NULL));
}

static inline sighandler_t handler_of(int number) {
    struct sigaction action;
    CHECK(!sigaction(number, NULL, &action));
    return action.sa_handler;
}

static inline int ok(void) {
    return puts("ok") < 0;
}
