/* A user's program, for scripts/check-install. It is both C and C++. */
#include <stdlib.h>

#ifdef USE_API
#include <wickprof.h>
#endif

static void *volatile block;

static __attribute__((noinline)) void make_garbage(void) {
    for (int i = 0; i < 1000; i++) {
        block = malloc(100000);
        free(block);
    }
}

int main(int argc, char **argv) {
#ifdef USE_API
    if (argc != 2 || wick_start(WICK_HEAP))
        return 1;
    make_garbage();
    return wick_dump(argv[1]) != 0;
#else
    (void)argc, (void)argv;
    make_garbage();
    return 0;
#endif
}
