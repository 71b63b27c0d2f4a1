#include "cli/driver/driver_commands.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { NUMBER_SIZE = 24, EXIT_NOT_RUN = 127 };

/* After fork in a process with threads, so only system calls. */
static _Noreturn void become(const char *const *words, struct wp_tool_files files, pid_t parent) {
    /* A profiler left behind would sample the program for ever. */
    if (setpgid(0, 0) || prctl(PR_SET_PDEATHSIG, SIGINT) || getppid() != parent)
        _exit(EXIT_NOT_RUN);
    int sources[] = {files.in, files.out, files.err, files.extra};
    for (int i = 0; i <= WP_TOOL_FD; i++) {
        int source = sources[i] < 0 ? open("/dev/null", O_RDWR | O_CLOEXEC) : sources[i];
        sources[i] = fcntl(source, F_DUPFD_CLOEXEC, WP_TOOL_FD + 1);
    }
    for (int i = 0; i <= WP_TOOL_FD; i++)
        if (dup2(sources[i], i) < 0)
            _exit(EXIT_NOT_RUN);
    sigset_t none;
    sigemptyset(&none);
    signal(SIGINT, SIG_DFL);
    signal(SIGPIPE, SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execvp(words[0], (char *const *)words);
    _exit(EXIT_NOT_RUN);
}

static pid_t spawn(const char *const *words, struct wp_tool_files files) {
    pid_t parent = getpid(), child = fork();
    if (!child)
        become(words, files, parent);
    return child < 0 ? -errno : child;
}

/* clang-format off */
pid_t wp_spawn_recorder(const struct wp_tool *tool, struct wp_tool_files files) {
    const struct wp_options *options = tool->options;
    char pid[NUMBER_SIZE], rate[NUMBER_SIZE];
    snprintf(pid, sizeof pid, "%d", (int)tool->target);
    snprintf(rate, sizeof rate, "%" PRIu64, tool->hz);
    /* Neither spy may pause the program: that slows it, and interrupts its system calls. */
    if (options->driver == WP_DRIVER_PY_SPY)
        return spawn((const char *[]){
            "py-spy", "record", "--pid", pid, "--rate", rate, "--subprocesses", "--nonblocking",
            "--threads", "--full-filenames", "--format", "raw", "--output", "/proc/self/fd/3",
            tool->type != WP_CPU ? "--idle" : tool->gil_only ? "--gil" : NULL, NULL}, files);
    if (options->driver == WP_DRIVER_RBSPY)
        return spawn((const char *[]){
            "rbspy", "record", "--pid", pid, "--rate", rate, "--subprocesses", "--nonblocking",
            "--silent", "--format", "summary", "--file", "/dev/null", "--raw-file", "/proc/self/fd/3",
            tool->type == WP_CPU ? "--on-cpu" : NULL, NULL}, files);
    return spawn((const char *[]){
        "perf", "record", "--pid", pid, "--freq", rate, "--event", "cpu-clock",
        "--call-graph", options->unwind == WP_UNWIND_FP ? "fp" : "dwarf,16384",
        "--no-buffering", "--no-buildid", "--no-buildid-cache", "--control", "fd:3,3",
        "--output", "-", tool->user_frames_only ? "--user-callchains" : NULL, NULL}, files);
}

pid_t wp_spawn_decoder(const struct wp_tool *tool, struct wp_tool_files files) {
    char depth[NUMBER_SIZE];
    snprintf(depth, sizeof depth, "%" PRIu64, tool->options->max_depth);
    /* Inline frames would cost a run of addr2line for each library. */
    return spawn((const char *[]){
        "perf", "script", "--input", "-", "--fields", "comm,pid,tid,time,period,event,ip,sym,dso",
        "--max-stack", depth, "--no-inline", "--show-lost-events", NULL}, files);
}
/* clang-format on */
