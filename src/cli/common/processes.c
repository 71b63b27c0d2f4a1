#include "cli/common/processes.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/syscall.h"

#ifndef SO_PEERPIDFD
#define SO_PEERPIDFD 77
#endif

enum { LARGEST_FILE = 16 << 20, DEEPEST_TREE = 4096 };

static bool read_proc(pid_t pid, const char *file, struct wp_buffer *text) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", (int)pid, file);
    return !wp_file_read(path, LARGEST_FILE, text, NULL) && text->size;
}

bool wp_process_has_ended(pid_t pid) {
    struct wp_task_facts facts;
    if (wp_process_facts(pid, &facts))
        return facts.state == 'Z' && facts.threads <= 1;
    return kill(pid, 0) && errno == ESRCH;
}

bool wp_process_may_take(pid_t pid, int number) {
    struct wp_buffer text = {0};
    uint64_t signals = 0;
    static const char *const keys[] = {"\nSigCgt:", "\nSigBlk:"};
    bool is_known = read_proc(pid, "status", &text);
    for (size_t i = 0; is_known && i < WP_COUNT(keys); i++) {
        const char *line = strstr(text.data, keys[i]);
        signals |= line ? strtoull(line + strlen(keys[i]), NULL, 16) : 0;
    }
    wp_buffer_free(&text);
    return signals & WP_SIGNAL_BIT(number);
}

int wp_process_umask(pid_t pid) {
    struct wp_buffer text = {0};
    const char *line = read_proc(pid, "status", &text) ? strstr(text.data, "\nUmask:") : NULL;
    int mask = line ? (int)strtol(strchr(line, ':') + 1, NULL, 8) : -1;
    wp_buffer_free(&text);
    return mask;
}

bool wp_process_descends_from(pid_t pid, pid_t ancestor) {
    struct wp_task_facts facts;
    for (int depth = 0; depth < DEEPEST_TREE && wp_process_facts(pid, &facts); depth++)
        if ((pid = facts.parent) == ancestor)
            return true;
    return false;
}

pid_t wp_process_adopter(void) {
    /* Nothing says who is a subreaper, so make an orphan and ask it. */
    static pid_t adopter;
    int answer[2];
    if (adopter || pipe(answer))
        return adopter ?: 1;
    pid_t middle = fork();
    if (!middle) {
        pid_t parent = getpid();
        if (fork())
            _exit(0);
        while ((adopter = getppid()) == parent)
            usleep(100);
        _exit(write(answer[1], &adopter, sizeof adopter) < 0);
    }
    close(answer[1]);
    if (middle > 0)
        waitpid(middle, NULL, 0);
    if (read(answer[0], &adopter, sizeof adopter) != sizeof adopter)
        adopter = 1;
    close(answer[0]);
    return adopter;
}

int wp_process_watch(pid_t pid, int socket) {
    int watch = -1;
    socklen_t size = sizeof watch;
    if (socket >= 0 && !getsockopt(socket, SOL_SOCKET, SO_PEERPIDFD, &watch, &size))
        return watch;
    long result = wp_syscall(SYS_pidfd_open, pid, 0);
    errno = result < 0 ? (int)-result : 0;
    return result < 0 ? -1 : (int)result;
}

/* Linux 6.15 keeps the status with the pidfd once the process is reaped. */
static bool status_from_watch(int watch, int *status) {
    enum { WANTS_EXIT = 1 << 3 };
    struct {
        uint64_t mask, cgroup;
        uint32_t ids[11];
        int32_t status;
    } info = {.mask = WANTS_EXIT};
    if (watch < 0 || ioctl(watch, _IOWR(0xff, 11, info), &info) || !(info.mask & WANTS_EXIT))
        return false;
    *status = info.status;
    return true;
}

bool wp_process_status(pid_t pid, int watch, int *status) {
    struct wp_task_facts facts;
    if (status_from_watch(watch, status))
        return true;
    /* A zombie's is shown as 0 to those without the right to see it, so 0 proves nothing. */
    if (wp_process_facts(pid, &facts) && facts.state == 'Z' &&
        (facts.status || !geteuid() || !kill(pid, 0))) {
        *status = facts.status;
        return true;
    }
    return status_from_watch(watch, status);
}

bool wp_process_find_stranger(const char *text, bool (*is_known)(pid_t pid, void *context),
                              void *context) {
    struct wp_task_facts self, other;
    DIR *all = wp_process_facts(getpid(), &self) ? opendir("/proc") : NULL;
    struct wp_buffer environment = {0};
    bool found = false;
    for (const struct dirent *entry; all && !found && (entry = readdir(all));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        wp_buffer_clear(&environment);
        found = pid > 0 && pid != getpid() && !is_known(pid, context) &&
                wp_process_facts(pid, &other) && other.start_ticks >= self.start_ticks &&
                read_proc(pid, "environ", &environment) &&
                memmem(environment.data, environment.size, text, strlen(text));
    }
    wp_buffer_free(&environment);
    if (all)
        closedir(all);
    return found;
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
