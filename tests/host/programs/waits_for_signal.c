/* waits_for_signal sigwait|signalfd NUMBER: takes a signal with no handler, once `up` exists. */
#include <sys/signalfd.h>
#include <sys/syscall.h>

#include "host.h"

static sigset_t set;

static bool main_thread_waits(void) {
    char call[32] = "";
    FILE *file = fopen("/proc/self/syscall", "r");
    CHECK(file && fgets(call, sizeof call, file) && !fclose(file));
    char *end;
    long number = strtol(call, &end, 10);
    return end > call && (number == SYS_rt_sigtimedwait || number == SYS_read);
}

static void *announce(void *unused) {
    AWAIT(main_thread_waits());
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
