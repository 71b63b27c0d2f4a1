#include "cli/driver/driver.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/common/processes.h"
#include "cli/common/programs.h"
#include "cli/driver/driver_commands.h"
#include "cli/driver/driver_source.h"
#include "cli/run/child.h"
#include "cli/run/publishing.h"

struct run {
    const struct wp_options *options;
    char **command;
    struct wp_child child; /* with `pid`, only for our own signals */
    struct wp_tool tool;
    struct wp_source *source;
    struct wp_publishing publishing;

    /* With `pid`. */
    int watch;
    struct wp_task_facts facts;
    char *name_only[2];
};

static int check_usage(const struct wp_invocation *invocation, struct wp_error *error) {
    const struct wp_options *options = &invocation->options;
    if (!options->driver)
        return wp_fail(error, EINVAL,
                       "a running process cannot be preloaded; add --driver perf, py-spy or rbspy, "
                       "or use `wickprof dump PID` if it has the library");
    if (!options->pid == !invocation->operand_count)
        return wp_fail(error, EINVAL, "give a program to run or --pid%s",
                       options->pid ? ", not both" : "");
    return 0;
}

/* The spies would only go on finding nothing. */
static int check_readable(pid_t pid, struct wp_error *error) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/mem", (int)pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return wp_fail(error, errno,
                       "cannot read the memory of process %d: %s; run this as root, or as its user "
                       "with kernel.yama.ptrace_scope=0",
                       (int)pid, strerror(errno));
    close(fd);
    return 0;
}

static int find_process(struct run *run, struct wp_error *error) {
    pid_t pid = run->tool.target = (pid_t)run->options->pid;
    wp_relay_go_alone(&run->child.relay);
    if (!wp_process_facts(pid, &run->facts))
        return wp_fail(error, ESRCH, "cannot record process %d: %s", (int)pid, strerror(ESRCH));
    if ((run->watch = wp_process_watch(pid, -1)) < 0 && errno != ENOSYS)
        return wp_fail(error, errno, "cannot record process %d: %s", (int)pid, strerror(errno));
    run->name_only[0] = run->facts.name;
    run->command = run->name_only;
    return wp_tool_streams(&run->tool) ? 0 : check_readable(pid, error);
}

static int prepare(struct run *run, struct wp_error *error) {
    int result = wp_tool_init(&run->tool, run->options, error)
                     ?: wp_child_prepare(&run->child, run->options, error);
    if (result || (run->options->pid && (result = find_process(run, error))))
        return result;
    if (!(run->source = wp_driver_source_new(&run->tool)))
        return wp_fail(error, errno, "cannot start recording: %s", strerror(errno));
    return wp_publishing_open(&run->publishing, run->source, run->options, run->command, error);
}

/* Yama lets only ancestors read a process's memory, and the spy is a sibling. */
static void admit_siblings(void) {
    prctl(PR_SET_PTRACER, getppid());
}

/* perf sees only what happens after it has attached, forks included. So a shell stops itself, and
 * becomes the program when it is continued. Returns as wp_child_start. */
static int start_stopped(struct run *run, struct wp_error *error) {
    static const char *const gate[] = {"/bin/sh", "-c", "kill -STOP $$ && exec \"$@\"", "wickprof"};
    size_t count = 0;
    while (run->command[count])
        count++;
    char **words = calloc(WP_COUNT(gate) + count + 1, sizeof *words);
    if (!words) {
        wp_fail(error, ENOMEM, "out of memory");
        return WP_EXIT_FAILURE;
    }
    memcpy(words, gate, sizeof gate);
    memcpy(words + WP_COUNT(gate), run->command, count * sizeof *words);
    int status = wp_child_start(&run->child, words, environ, error);
    free(words);
    siginfo_t change;
    if (!status)
        waitid(P_PID, (id_t)run->child.pid, &change, WSTOPPED | WEXITED | WNOWAIT);
    return status;
}

/* Returns 0 or the exit status. */
static int start(struct run *run, struct wp_error *error) {
    bool ours = !run->options->pid;
    bool stopped = ours && wp_tool_streams(&run->tool) && wp_is_runnable(run->command[0]);
    if (ours) {
        if (!wp_tool_streams(&run->tool))
            pthread_atfork(NULL, NULL, admit_siblings);
        int status = stopped ? start_stopped(run, error)
                             : wp_child_start(&run->child, run->command, environ, error);
        if (status)
            return status;
        run->tool.target = run->child.pid;
    }
    int result = wp_publishing_set_pid(&run->publishing, run->tool.target, error)
                     ?: wp_driver_source_start(run->source, error);
    if (stopped)
        kill(run->child.pid, result ? SIGKILL : SIGCONT);
    if (ours && result) /* one that has begun is left to finish */
        waitpid(run->child.pid, NULL, 0);
    return result ? WP_EXIT_FAILURE : 0;
}

static bool has_ended(const struct run *run) {
    struct wp_task_facts now;
    return !wp_process_facts(run->tool.target, &now) || now.start_ticks != run->facts.start_ticks ||
           (now.state == 'Z' && now.threads <= 1);
}

/* Returns false when the recording is over. */
static bool step(struct run *run, uint64_t end) {
    uint64_t now = wp_now(), due = run->publishing.next_dump;
    if (now >= end)
        return false;
    due = end < (due ?: UINT64_MAX) ? end : due;
    bool must_look = run->options->pid && run->watch < 0; /* before Linux 5.3 */
    if (must_look)
        due = WP_MIN(due ?: UINT64_MAX, now + 100 * WP_MILLISECOND);
    struct timespec pause = wp_timespec(due > now ? due - now : 0);
    struct pollfd events[] = {{run->child.relay.events, POLLIN, 0}, {run->watch, POLLIN, 0}};
    ppoll(events, WP_COUNT(events), due ? &pause : NULL, NULL);
    for (enum wp_relay_event event; (event = wp_child_next_event(&run->child));) {
        if (event == WP_RELAY_ENDED || (event == WP_RELAY_TOLD_TO_END && run->options->pid))
            return false;
        if (event == WP_RELAY_DUMP_SIGNAL &&
            wp_process_may_take(run->child.pid, run->options->signal))
            wp_relay_send(&run->child.relay, run->options->signal);
        if (event == WP_RELAY_DUMP_SIGNAL || event == WP_RELAY_SHARED_DUMP_SIGNAL)
            wp_publishing_dump(&run->publishing, false);
    }
    if (events[1].revents || (must_look && has_ended(run)))
        return false;
    wp_publishing_dump_if_due(&run->publishing);
    return true;
}

int wp_driver_run(struct wp_invocation *invocation) {
    static struct run run = {.watch = -1};
    struct wp_error error;
    run.options = &invocation->options;
    run.command = invocation->operands;
    if (check_usage(invocation, &error) || prepare(&run, &error))
        return wp_command_fail(WP_EXIT_USAGE, &error);
    int status = start(&run, &error);
    uint64_t end = run.options->seconds ? wp_now() + run.options->seconds : UINT64_MAX;
    while (!status && step(&run, end))
        continue;
    wp_driver_source_finish(run.source);
    if (status) {
        wp_net_stop(run.publishing.net);
        return wp_command_fail(status, &error);
    }
    if (run.child.has_ended)
        wp_driver_source_note_ending(run.source, run.child.status);
    bool written = wp_publishing_finish(&run.publishing);
    wp_dumper_free(run.publishing.dumper);
    wp_net_state_clear(&run.publishing.net_state);
    wp_driver_source_free(run.source);
    wp_tool_free(&run.tool);
    return wp_child_pass_status(&run.child) ?: written ? 0 : WP_EXIT_FAILURE;
}
