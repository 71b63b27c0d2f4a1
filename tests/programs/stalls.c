/* stalls WAY: is slow without being busy. It is built with frame pointers. */
#include <alloca.h>

#include "support/program.h"

static int never[2];

SITE void fill_with_old_calls(int depth) {
    if (depth)
        fill_with_old_calls(depth - 1);
    used(NULL);
}

/* Its buffers are never written, so they hold the return addresses of calls that are over. */
SITE void load_config(size_t extra, int64_t time) {
    char fixed[512];
    used(fixed);
    used(alloca(extra));
    usleep((useconds_t)(time / 1000));
    used(fixed);
}

SITE void start_up(int64_t time) {
    fill_with_old_calls(100);
    int64_t start = now();
    load_config(700, time);
    truth("wall", "load_config", now() - start);
}

SITE void *await_job(void *unused) {
    char job;
    CHECK(read(never[0], &job, 1) == 1);
    return unused;
}

SITE void serve(int64_t time) {
    for (int64_t end = now() + time; now() < end; nap(8 * MS))
        burn(MS / 2);
}

SITE void rebuild_index(int64_t origin) {
    int64_t start = now();
    while (now() < start + 400 * MS)
        spin(200000);
    printf("from=%" PRId64 "\nuntil=%" PRId64 "\n", origin + start, origin + now());
}

int main(int argc, char **argv) {
    CHECK(argc == 2 && !pipe(never));
    for (int i = 0; !strcmp(argv[1], "pool") && i < 20; i++)
        start_thread(await_job, NULL);
    if (!strcmp(argv[1], "burst")) {
        serve(500 * MS);
        rebuild_index(read_clock(CLOCK_REALTIME) - now());
        serve(500 * MS);
    } else {
        serve(100 * MS);
        start_up(800 * MS);
        serve(100 * MS);
    }
    return 0;
}
