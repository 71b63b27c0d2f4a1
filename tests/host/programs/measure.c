/* measure FILE COMMAND...: runs a command and its orphans to their end, and writes their CPU time:
 * own= for the command's process, all= for every process but a collector. The status is the
 * command's. */
#include <sys/prctl.h>
#include <sys/resource.h>

#include "support/program.h"

static bool is_collector(pid_t pid) {
    char path[32], name[16] = "";
    snprintf(path, sizeof path, "/proc/%d/comm", (int)pid);
    FILE *file = fopen(path, "r");
    CHECK(file && fgets(name, sizeof name, file) && !fclose(file));
    return !strcmp(name, "wickprof-collec");
}

int main(int argc, char **argv) {
    CHECK(argc > 2 && !prctl(PR_SET_CHILD_SUBREAPER, 1));
    pid_t child = fork();
    if (!child)
        CHECK(!execvp(argv[2], argv + 2));

    siginfo_t info;
    clockid_t clock;
    CHECK(!clock_getcpuclockid(child, &clock) &&
          !waitid(P_PID, (id_t)child, &info, WEXITED | WNOWAIT));
    int64_t own = read_clock(clock);
    int64_t all = 0;
    for (siginfo_t ended; !waitid(P_ALL, 0, &ended, WEXITED | WNOWAIT);) {
        bool counts = !is_collector(ended.si_pid);
        struct rusage usage;
        CHECK(wait4(ended.si_pid, NULL, 0, &usage) == ended.si_pid);
        if (counts)
            all += (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000 * MS +
                   (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000;
    }
    FILE *file = fopen(argv[1], "w");
    CHECK(file && fprintf(file, "own=%" PRId64 "\nall=%" PRId64 "\n", own, all) > 0 &&
          !fclose(file));
    return info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
}
