/* A program that is too big in four ways, for the guide "Why is it so big?".
 *
 *     cc -O2 -g big.c -o big && wickprof run -- ./big serve [PAUSE IN MS] | holes | spike | oom */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { KIB = 1024, ROWS = 64 * KIB, KEPT_ROW = 16, REQUESTS = 1000 };

#define KEEP_APART __attribute__((noinline))
#define FILLED(size) memset(malloc(size) ?: (abort(), NULL), 1, size)

static char *volatile last_session, *volatile copy, *volatile pages[REQUESTS], *volatile rows[ROWS];

/* A cache with no bound: every page can still be found. */
KEEP_APART static void cache_page(int request) {
    pages[request] = FILLED(48 * KIB);
}

/* A leak: the only pointer to the last session is overwritten. */
KEEP_APART static void open_session(void) {
    last_session = FILLED(16 * KIB);
}

KEEP_APART static void serve(unsigned pause) {
    for (int request = 0; request < REQUESTS; request++) {
        cache_page(request);
        open_session();
        usleep(500 + 1000 * pause);
    }
}

KEEP_APART static void load_rows(void) {
    for (int row = 0; row < ROWS; row++)
        rows[row] = FILLED(KIB);
}

/* Fragmentation: the few rows that stay are spread over the whole heap. */
KEEP_APART static void drop_most_rows(void) {
    for (int row = 0; row < ROWS; row++)
        if (row % KEPT_ROW != KEPT_ROW - 1)
            free(rows[row]);
}

/* A peak: nothing of it is left at the end. */
KEEP_APART static void sort_in_memory(void) {
    copy = FILLED(80 * KIB * KIB);
    usleep(200 * 1000);
    free(copy);
}

int main(int argc, char **argv) {
    const char *way = argc > 1 ? argv[1] : "";
    if (!strcmp(way, "serve")) {
        serve(argc > 2 ? (unsigned)strtoul(argv[2], NULL, 10) : 0);
    } else if (!strcmp(way, "holes")) {
        load_rows();
        drop_most_rows();
        puts("idle");
        fflush(stdout);
        sleep(60);
    } else if (!strcmp(way, "spike")) {
        sort_in_memory();
    } else if (!strcmp(way, "oom")) {
        serve(0);
        raise(SIGKILL); /* as the OOM killer would */
    } else {
        fputs("usage: big serve [PAUSE IN MS] | holes | spike | oom\n", stderr);
        return 2;
    }
    return 0;
}
