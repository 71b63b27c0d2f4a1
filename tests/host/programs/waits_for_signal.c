/* waits_for_signal sigwait|signalfd NUMBER: takes a signal with no handler, once `up` exists. */
#include <sys/signalfd.h>

#include "host.h"

static sigset_t set;

static void *announce(void *unused) {
    nap(50 * MS);
    FILE *file = fopen("up", "w");
    CHECK(file && !fclose(file));
    return unused;
}

int main(int argc, char **argv) {
    struct signalfd_siginfo info;
    int number = (int)argument(argc, argv, 2, 0), taken;
    set = only(number);
    change_mask(SIG_BLOCK, number);
    start_thread(announce, NULL);
    if (!strcmp(argv[1], "sigwait"))
        CHECK(!sigwait(&set, &taken));
    else
        CHECK(read(signalfd(-1, &set, 0), &info, sizeof info) == sizeof info);
    return ok();
}
