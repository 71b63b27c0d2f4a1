/* A host to be linked with jemalloc's static library. It keeps 64 MiB, and frees 128 MiB. */
#include <jemalloc/jemalloc.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
#ifdef HANDS_OVER
#include <wickprof.h>
#endif

enum { BLOCK = 4096, KEPT = 16384 };

static void *volatile sink;

__attribute__((noinline)) static void keep(void) {
    for (int i = 0; i < KEPT; i++)
        sink = malloc(BLOCK);
}

__attribute__((noinline)) static void churn(void) {
    for (int i = 0; i < 2 * KEPT; i++) {
        sink = malloc(BLOCK);
        free(sink);
    }
}

int main(int argc, char **argv) {
#ifdef HANDS_OVER
    if (wick_set_mallctl(mallctl) || (!wick_running() && wick_start(WICK_HEAP)))
        return 1;
#endif
    keep();
    churn();
#ifdef HANDS_OVER
    if (argc > 1)
        return wick_dump(argv[1]) != 0;
#endif
    while (argc > 1 && access(argv[1], F_OK)) /* stays until that file appears, and is killed */
        usleep(10000);
    return argc > 1 ? raise(SIGKILL) : 0;
}
