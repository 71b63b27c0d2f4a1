/* Computes, allocates and waits in threads with the smallest stack, and uses 6 KiB of it itself. */
#include <limits.h>

#include "host.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void step(void) {
    pthread_mutex_lock(&lock);
    host_allocate(3000);
    pthread_mutex_unlock(&lock);
}

static void *run(void *unused) {
    volatile char buffer[6144];
    FOR_A_WHILE {
        for (size_t i = 0; i < sizeof buffer; i++)
            buffer[i] = (char)i;
        step();
        for (size_t i = 0; i < sizeof buffer; i++)
            CHECK(buffer[i] == (char)i);
    }
    return unused;
}

int main(void) {
    step(); /* binds the symbols, which takes more stack than the threads have */
    now();
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    CHECK(!pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN));
    CHECK(!pthread_setattr_default_np(&attributes));
    run_threads(3, run);
    return ok();
}
