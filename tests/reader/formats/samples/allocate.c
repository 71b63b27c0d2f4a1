/* Something for other profilers to record. */
#include <stdlib.h>
#include <time.h>

static void *volatile kept;

static __attribute__((noinline)) void keep_large(void) {
    for (int i = 0; i < 40; i++)
        kept = malloc(1 << 20);
}

static __attribute__((noinline)) void keep_small(void) {
    for (int i = 0; i < 20000; i++)
        kept = malloc(1024);
}

static __attribute__((noinline)) void keep_nothing(void) {
    for (int i = 0; i < 10000; i++)
        free(kept = malloc(4096));
}

static __attribute__((noinline)) void spin(void) {
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC * 3 / 10;)
        for (volatile int i = 0; i < 1000000; i++)
            continue;
}

int main(void) {
    keep_large();
    keep_small();
    keep_nothing();
    spin();
    return 0;
}
