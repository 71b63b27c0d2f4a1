/* busy CPU_SECONDS SLEEP_SECONDS: see drivers.c. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static __attribute__((noinline)) void hot(double seconds) {
    while ((double)clock() < seconds * CLOCKS_PER_SEC)
        for (volatile int i = 0; i < 1000000; i++)
            continue;
}

int main(int argc, char **argv) {
    if (argc < 3)
        return 2;
    hot(strtod(argv[1], NULL));
    sleep((unsigned)strtoul(argv[2], NULL, 10));
    for (int c; (c = getchar()) != EOF;)
        putchar(c);
    return 3;
}
