#include "cli/run/witness.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/syscall.h"
#include "cli/common/processes.h"

#define NAME "signal-witness"

enum { ANSWER_WITHIN_MS = 1000 };

struct question {
    int number;
    pid_t sender;
    bool waits; /* a service manager signals its processes one after another */
    bool answer;
};

static bool take(int number, uint64_t patience, siginfo_t *info) {
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    struct timespec limit = wp_timespec(patience);
    return sigtimedwait(&one, info, &limit) == number;
}

/* Of our arguments, which begin with our name unless a loader was run by hand. */
static size_t line_size(void) {
    struct wp_buffer line = {0};
    wp_file_read("/proc/self/cmdline", SIZE_MAX, &line, NULL);
    size_t size = line.size && !strcmp(line.data, program_invocation_name) ? line.size : 0;
    wp_buffer_free(&line);
    return size;
}

/* `pkill wickprof`, or a pattern for the command line, must not make a signal look shared. */
static void take_another_name(void) {
    size_t size = line_size();
    prctl(PR_SET_NAME, NAME);
    memset(program_invocation_name, 0, size);
    if (size > sizeof NAME)
        memcpy(program_invocation_name, NAME, sizeof NAME);
}

static _Noreturn void bear_witness(int socket) {
    dup2(socket, STDIN_FILENO);
    if (wp_syscall(SYS_close_range, STDIN_FILENO + 1, ~0u, 0))
        for (long fd = WP_MIN(sysconf(_SC_OPEN_MAX), 65536); --fd > STDIN_FILENO;)
            close((int)fd);
    for (struct question question;
         read(STDIN_FILENO, &question, sizeof question) == sizeof question;) {
        siginfo_t info;
        while (!question.answer &&
               take(question.number, question.waits ? 20 * WP_MILLISECOND : 0, &info))
            question.answer = info.si_pid == question.sender;
        send(STDIN_FILENO, &question, sizeof question, MSG_NOSIGNAL);
    }
    _exit(0);
}

void wp_witness_start(struct wp_witness *witness) {
    int ends[2];
    *witness = (struct wp_witness){.socket = -1};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
        return;
    if (!(witness->pid = fork())) {
        close(ends[0]);
        take_another_name();
        bear_witness(ends[1]);
    }
    close(ends[1]);
    if (witness->pid > 0)
        witness->socket = ends[0];
    else
        close(ends[0]);
}

void wp_witness_stop(struct wp_witness *witness) {
    if (witness->socket < 0)
        return;
    kill(witness->pid, SIGKILL);
    waitpid(witness->pid, NULL, 0);
    close(witness->socket);
    witness->socket = -1;
}

static bool ask(struct wp_witness *witness, struct question question) {
    if (witness->socket < 0)
        return false;
    /* A stop of the whole job, and then a SIGCONT to us alone, would leave it stopped. */
    struct wp_task_facts facts;
    if (wp_process_facts(witness->pid, &facts) && facts.state == 'T')
        kill(witness->pid, SIGCONT);
    if (send(witness->socket, &question, sizeof question, MSG_NOSIGNAL) > 0 &&
        poll(&(struct pollfd){witness->socket, POLLIN, 0}, 1, ANSWER_WITHIN_MS) == 1 &&
        read(witness->socket, &question, sizeof question) == sizeof question)
        return question.answer;
    wp_witness_stop(witness);
    return false;
}

bool wp_witness_got_too(struct wp_witness *witness, int number, pid_t sender) {
    bool queues = number >= SIGRTMIN;
    if (!ask(witness, (struct question){number, sender, .waits = !queues}))
        return false;
    /* Others do not queue, so two that came close together may be one for it, and two for us. */
    siginfo_t again;
    if (!queues && take(number, 0, &again))
        ask(witness, (struct question){number, again.si_pid, .waits = false});
    return true;
}
