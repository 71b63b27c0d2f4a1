/* Works and executes itself again ten times, the last time with an empty environment. */
#include "host.h"

int main(int argc, char **argv) {
    int step = (int)argument(argc, argv, 1, 0);
    sigset_t mask;
    sigemptyset(&mask);
    CHECK(!sigprocmask(SIG_BLOCK, NULL, &mask) && sigisemptyset(&mask));
    if (step == 10)
        return ok();
    work(25 * MS);
    char next[16], *arguments[] = {argv[0], next, NULL}, *empty[] = {NULL};
    snprintf(next, sizeof next, "%d", step + 1);
    CHECK(execv("/dev/null/absent", arguments) == -1 && errno == ENOTDIR);
    work(25 * MS);
    CHECK(!execve("/proc/self/exe", arguments, step == 9 ? empty : environ));
}
