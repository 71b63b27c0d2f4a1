/* loads_wickprof LIBRARY: gets wickprof through dlopen, with a thread already running. */
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <wickprof.h>

#include "support/program.h"

#define CALL(name) ((__typeof__(name) *)dlsym(library, #name))

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t may_lock;
static void *volatile kept;

SITE void hot_loop(void) {
    burn(200 * MS);
}

SITE void allocate(void) {
    for (int i = 0; i < 100; i++) {
        free(kept);
        kept = malloc(1000);
    }
}

SITE void allocate_in_c_library(void) {
    static const char *volatile text = "123456789";
    kept = strdup(text);
}

SITE void *wait_for_lock(void *unused) {
    CHECK(!sem_wait(&may_lock) && !pthread_mutex_lock(&lock) && !pthread_mutex_unlock(&lock));
    return unused;
}

SITE void hold_lock(void) {
    CHECK(!pthread_mutex_lock(&lock) && !sem_post(&may_lock));
    hot_loop();
    CHECK(!pthread_mutex_unlock(&lock));
}

int main(int argc, char **argv) {
    pthread_t waiter;
    CHECK(!sem_init(&may_lock, 0, 0) && !pthread_create(&waiter, NULL, wait_for_lock, NULL));
    free(kept = malloc(1)); /* so that some calls are bound already, and some are not */
    kept = NULL;
    void *library = dlopen(argv[argc - 1], RTLD_NOW);
    CHECK(library && !CALL(wick_set)("heap_rate", "1") && !CALL(wick_set)("hz", "400"));
    CHECK(!CALL(wick_start)(WICK_DEFAULT));
    allocate();
    allocate_in_c_library();
    hold_lock();
    CHECK(!pthread_join(waiter, NULL) && !CALL(wick_dump)("late.pb.gz"));
    CHECK(!dlclose(library)); /* with its timer still running */
    burn(30 * MS);
}
