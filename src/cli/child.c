#include "cli/child.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/processes.h"

enum { CANNOT_EXECUTE = 126, NOT_FOUND = 127 };

static bool writes_to_descriptors(const struct wp_options *options) {
    WP_LIST_EACH (path, &options->output)
        if (!strcmp(path, "-") || !strncmp(path, "/dev/", 5) || !strncmp(path, "/proc/", 6))
            return true;
    return false;
}

static void list_inherited(struct wp_child *child) {
    DIR *descriptors = opendir("/proc/self/fd");
    for (const struct dirent *entry; descriptors && (entry = readdir(descriptors));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (entry->d_name[0] != '.' && fd != STDERR_FILENO && fd != dirfd(descriptors))
            (void)wp_vec_push(&child->inherited, fd);
    }
    if (descriptors)
        closedir(descriptors);
}

/* Or a reader would not see the end of a pipe that the program has closed. */
static void release_inherited(struct wp_child *child) {
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (size_t i = 0; i < child->inherited.count; i++) {
        if (child->inherited.items[i] > STDERR_FILENO)
            close(child->inherited.items[i]);
        else
            dup2(null, child->inherited.items[i]);
    }
    close(null);
    free(child->inherited.items);
    child->inherited.items = NULL;
}

int wp_child_prepare(struct wp_child *child, const struct wp_options *options,
                     struct wp_error *error) {
    *child = (struct wp_child){.dump_signal = options->signal};
    if (!writes_to_descriptors(options))
        list_inherited(child);
    /* A standard descriptor that is closed stays so for the program, and must not be ours. */
    for (int fd; (fd = open("/dev/null", O_RDWR | O_CLOEXEC)) >= 0;) {
        if (fd > STDERR_FILENO) {
            close(fd);
            break;
        }
    }
    sigset_t taken;
    sigfillset(&taken);
    /* Faults are our own, and we stop with the job as any member does. */
    static const int left[] = {SIGSEGV, SIGBUS,  SIGILL,  SIGFPE, SIGTRAP,
                               SIGSYS,  SIGTSTP, SIGTTIN, SIGTTOU};
    for (size_t i = 0; i < WP_COUNT(left); i++)
        sigdelset(&taken, left[i]);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &child->original_on_child);
    sigprocmask(SIG_BLOCK, &taken, &child->original_mask);
    child->signals = signalfd(-1, &taken, SFD_NONBLOCK | SFD_CLOEXEC);
    return child->signals < 0 ? wp_fail(error, errno, "cannot take signals: %s", strerror(errno))
                              : 0;
}

int wp_child_start(struct wp_child *child, char **arguments, char **environment,
                   struct wp_error *error) {
    int report[2], code = 0;
    if (pipe2(report, O_CLOEXEC) || (child->pid = fork()) < 0) {
        wp_fail(error, errno, "cannot start %s: %s", arguments[0], strerror(errno));
        return CANNOT_EXECUTE;
    }
    if (!child->pid) {
        sigaction(SIGCHLD, &child->original_on_child, NULL);
        sigprocmask(SIG_SETMASK, &child->original_mask, NULL);
        execvpe(arguments[0], arguments, environment);
        code = errno;
        _exit(write(report[1], &code, sizeof code) < 0 ? CANNOT_EXECUTE : NOT_FOUND);
    }
    close(report[1]);
    bool failed = read(report[0], &code, sizeof code) == sizeof code;
    close(report[0]);
    if (failed) {
        waitpid(child->pid, NULL, 0);
        wp_fail(error, code, "cannot run %s: %s", arguments[0], strerror(code));
        return code == ENOENT ? NOT_FOUND : CANNOT_EXECUTE;
    }
    release_inherited(child);
    return 0;
}

static bool reap(struct wp_child *child) {
    struct rusage usage;
    if (child->has_ended || wait4(child->pid, &child->status, WNOHANG, &usage) != child->pid)
        return false;
    child->cpu_used = (uint64_t)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * WP_SECOND +
                      (uint64_t)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000;
    return child->has_ended = true;
}

/* The terminal signals the whole job, and so, as a rule, does a member of the tree. Then the
 * program has the signal already. A hang-up goes only to the session's leader. */
static bool is_for_program(const struct signalfd_siginfo *info) {
    pid_t sender = (pid_t)info->ssi_pid;
    if (info->ssi_code > 0)
        return info->ssi_signo == SIGALRM || (info->ssi_signo == SIGHUP && getsid(0) == getpid());
    return sender != getpid() && !wp_process_descends_from(sender, getpid());
}

enum wp_child_event wp_child_next_event(struct wp_child *child) {
    for (struct signalfd_siginfo info; read(child->signals, &info, sizeof info) == sizeof info;) {
        int number = (int)info.ssi_signo;
        if (number == child->dump_signal)
            return WP_CHILD_DUMP;
        if (number == SIGCHLD) {
            if (reap(child))
                return WP_CHILD_ENDED;
            continue;
        }
        if (!child->has_ended && is_for_program(&info)) {
            if (info.ssi_code == SI_QUEUE)
                sigqueue(child->pid, number, (union sigval){.sival_ptr = (void *)info.ssi_ptr});
            else
                kill(child->pid, number);
        }
        if (number == SIGINT || number == SIGTERM)
            return WP_CHILD_TOLD_TO_END;
    }
    return WP_CHILD_NOTHING;
}

int wp_child_pass_status(const struct wp_child *child) {
    if (!WIFSIGNALED(child->status))
        return WEXITSTATUS(child->status);
    /* A shell stops its script only if the command died of the Ctrl-C. A core of ours would
     * overwrite the program's. */
    int number = WTERMSIG(child->status);
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    fflush(NULL);
    prctl(PR_SET_DUMPABLE, 0);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    raise(number);
    return 128 + number;
}

const char *wp_ending_name(int status, char text[static 32]) {
    static const char *const names[] = {
#define NAME(signal) [signal] = #signal
        NAME(SIGHUP),  NAME(SIGINT),  NAME(SIGQUIT), NAME(SIGILL),  NAME(SIGTRAP),
        NAME(SIGABRT), NAME(SIGBUS),  NAME(SIGFPE),  NAME(SIGKILL), NAME(SIGUSR1),
        NAME(SIGSEGV), NAME(SIGUSR2), NAME(SIGPIPE), NAME(SIGALRM), NAME(SIGTERM),
        NAME(SIGXCPU), NAME(SIGXFSZ), NAME(SIGPROF), NAME(SIGSYS),  NAME(SIGVTALRM),
#undef NAME
    };
    if (!WIFSIGNALED(status))
        return "exit";
    size_t number = (size_t)WTERMSIG(status);
    snprintf(text, 32, "SIG%zu", number);
    return number < WP_COUNT(names) && names[number] ? names[number] : text;
}
