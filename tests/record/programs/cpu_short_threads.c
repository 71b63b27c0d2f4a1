/* cpu_short_threads [COUNT]: one thread after another, each of which uses 2 ms. */
#include "support/program.h"

static int64_t spent;

SITE void *short_thread(void *unused) {
    spent += burn(2 * MS);
    return unused;
}

int main(int argc, char **argv) {
    for (int64_t left = argument(argc, argv, 1, 800); left; left--)
        join_thread(start_thread(short_thread, NULL));
    truth("cpu", "short_thread", spent);
}
