#include "cli/run/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/patience.h"
#include "cli/common/processes.h"

/* A program that handles a stop signal may tidy its terminal first, or never stop at all. */
#define STOP_FOLLOWS_WITHIN (2 * WP_SECOND)

enum { GROUP_WATCH_MS = 250 };

static void post(struct wp_relay *relay, enum wp_relay_event event) {
    /* The owner may be stuck for long, and the end must always find room. */
    int waiting = 0;
    ioctl(relay->events, FIONREAD, &waiting);
    if (event == WP_RELAY_ENDED || waiting < 1024)
        while (write(relay->posts, &(char){(char)event}, 1) < 0 && errno == EINTR) {
        }
}

/* Lets the signal do to us what it would have done. */
static void suffer(int number) {
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    raise(number);
    pthread_sigmask(SIG_UNBLOCK, &one, NULL);
    pthread_sigmask(SIG_BLOCK, &one, NULL);
}

/* As pid 1, or started by a subreaper's exec, we get every orphan. */
static void reap(struct wp_relay *relay) {
    int adopts = getpid() == 1, status;
    if (!adopts)
        prctl(PR_GET_CHILD_SUBREAPER, &adopts);
    struct rusage usage;
    for (pid_t pid; (adopts || relay->stage == WP_RELAY_PASSING) &&
                    (pid = wait4(adopts ? -1 : relay->program, &status, WNOHANG, &usage)) > 0;) {
        /* A wait also reports the stops of our own scan for leaks. */
        if (relay->stage != WP_RELAY_PASSING || pid != relay->program || WIFSTOPPED(status))
            continue;
        relay->status = status;
        relay->usage = usage;
        relay->stage = WP_RELAY_ALONE;
        relay->stop_signal = 0;
        wp_witness_stop(&relay->witness);
        post(relay, WP_RELAY_ENDED);
    }
}

/* A shell sees only us, so we stop when the job does. Not when a debugger stops the program alone:
 * nobody would continue us. */
static void stop_with_program(struct wp_relay *relay) {
    struct wp_task_facts facts;
    if (relay->stop_signal && wp_now() - relay->stop_signal_at < STOP_FOLLOWS_WITHIN &&
        (relay->stage != WP_RELAY_PASSING ||
         (wp_process_facts(relay->program, &facts) && facts.state == 'T'))) {
        int number = relay->stop_signal;
        relay->stop_signal = 0;
        suffer(number);
    }
}

/* A program may stop itself, as `suspend` does. A shell that waits for us must get its terminal
 * back. */
static void stop_if_it_holds_the_terminal(const struct wp_relay *relay, int number) {
    int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    pid_t front = terminal < 0 ? -1 : tcgetpgrp(terminal);
    close(terminal);
    struct wp_task_facts facts;
    if (front > 0 && getpgrp() != getpgid(getppid()) &&
        (front == getpgrp() || front == getpgid(relay->program)) &&
        wp_process_facts(relay->program, &facts) && facts.state == 'T')
        suffer(number);
}

static void pass_on(const struct wp_relay *relay, const struct signalfd_siginfo *info) {
    if (info->ssi_code == SI_QUEUE)
        sigqueue(relay->program, (int)info->ssi_signo,
                 (union sigval){.sival_ptr = (void *)info->ssi_ptr});
    else
        kill(relay->program, (int)info->ssi_signo);
}

static bool has_reached_program(struct wp_relay *relay, const struct signalfd_siginfo *info) {
    return wp_witness_got_too(&relay->witness, (int)info->ssi_signo, (pid_t)info->ssi_pid) &&
           (getpgid(relay->program) == getpgrp() || getpgid(relay->witness.pid) != getpgrp());
}

/* When the program has left our group, only a signal to each process of the service reaches both.
 * Returns whether that is still to happen. */
static bool move_witness_with_program(struct wp_relay *relay) {
    pid_t witness = relay->witness.pid;
    if (relay->stage == WP_RELAY_STARTING)
        return true;
    if (relay->witness.socket < 0 || getpgid(witness) != getpgrp())
        return false;
    return getpgid(relay->program) == getpgrp() || setpgid(witness, witness);
}

static void handle(struct wp_relay *relay, const struct signalfd_siginfo *info) {
    int number = (int)info->ssi_signo;
    bool ends = number == SIGTERM || number == SIGINT;
    if (relay->stage == WP_RELAY_STARTING && ends) {
        suffer(number);
        return;
    }
    bool passes = relay->stage == WP_RELAY_PASSING && !(number == SIGCHLD && info->ssi_code > 0);
    bool has_it = passes && has_reached_program(relay, info);
    pid_t sender = (pid_t)info->ssi_pid;
    if (number == relay->dump_signal)
        post(relay, has_it ? WP_RELAY_SHARED_DUMP_SIGNAL : WP_RELAY_DUMP_SIGNAL);
    else if (passes && !has_it && sender != getpid() && sender != relay->program)
        pass_on(relay, info); /* not one that the program meant for its parent */

    /* For many programs Ctrl-C is an everyday key. */
    if (number == SIGTERM || (ends && relay->stage == WP_RELAY_ALONE))
        wp_lose_patience();
    if (ends)
        post(relay, WP_RELAY_TOLD_TO_END);
    if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU || number == SIGCONT) {
        relay->stop_signal = number == SIGCONT ? 0 : number;
        relay->stop_signal_at = wp_now();
    }
}

static void *stand_in(void *argument) {
    struct wp_relay *relay = argument;
    for (bool watches_group = true;;) {
        struct pollfd sources[] = {{relay->signals, POLLIN, 0}, {relay->manager.socket, POLLIN, 0}};
        poll(sources, WP_COUNT(sources), watches_group ? GROUP_WATCH_MS : -1);
        pthread_mutex_lock(&relay->lock);
        struct signalfd_siginfo info;
        bool has_signal = read(relay->signals, &info, sizeof info) == sizeof info;
        wp_manager_relay(&relay->manager, relay->program); /* its last words come before its end */
        if (has_signal)
            handle(relay, &info);
        if (has_signal && info.ssi_signo == SIGCHLD)
            reap(relay);
        if (has_signal && info.ssi_signo == SIGCHLD && info.ssi_code == CLD_STOPPED &&
            (pid_t)info.ssi_pid == relay->program && !relay->stop_signal)
            stop_if_it_holds_the_terminal(relay, info.ssi_status);
        stop_with_program(relay);
        watches_group = move_witness_with_program(relay);
        pthread_mutex_unlock(&relay->lock);
    }
    return NULL;
}

static int start_thread(struct wp_relay *relay) {
    int ends[2];
    sigset_t all;
    sigfillset(&all);
    pthread_mutex_init(&relay->lock, NULL);
    if ((relay->signals = signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC)) < 0 ||
        pipe2(ends, O_NONBLOCK | O_CLOEXEC))
        return -errno;
    relay->events = ends[0];
    relay->posts = ends[1];
    /* A small stack, since we may be under the program's limit on address space. */
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 512 << 10);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    int code = pthread_create(&thread, &attributes, stand_in, relay);
    pthread_attr_destroy(&attributes);
    return -code;
}

int wp_relay_start(struct wp_relay *relay, int dump_signal, struct wp_error *error) {
    *relay = (struct wp_relay){.dump_signal = dump_signal, .witness.socket = -1};
    int result = wp_manager_open(&relay->manager) ?: start_thread(relay);
    return result ? wp_fail(error, -result, "cannot take the program's signals and messages: %s",
                            strerror(-result))
                  : 0;
}

pid_t wp_relay_fork(struct wp_relay *relay) {
    enum { LONGEST_HOLD_MS = 1000 };
    /* The program is held until there is a witness, or a signal to the group would come twice. */
    int gate = eventfd(0, EFD_CLOEXEC);
    if (gate < 0)
        return -1;
    pthread_mutex_lock(&relay->lock);
    pid_t pid = fork();
    int code = errno;
    if (!pid) /* not for ever, since we may have been killed */
        poll(&(struct pollfd){gate, POLLIN, 0}, 1, LONGEST_HOLD_MS);
    if (pid > 0) {
        relay->program = pid;
        relay->stage = WP_RELAY_PASSING;
        wp_witness_start(&relay->witness);
        eventfd_write(gate, 1);
    }
    close(gate);
    if (pid)
        pthread_mutex_unlock(&relay->lock);
    errno = code;
    return pid;
}

void wp_relay_go_alone(struct wp_relay *relay) {
    pthread_mutex_lock(&relay->lock);
    relay->stage = WP_RELAY_ALONE;
    pthread_mutex_unlock(&relay->lock);
}

int wp_relay_restart(struct wp_relay *relay) {
    close(relay->signals);
    close(relay->events);
    close(relay->posts);
    return start_thread(relay);
}

enum wp_relay_event wp_relay_next_event(struct wp_relay *relay) {
    char event;
    return read(relay->events, &event, 1) == 1 ? (enum wp_relay_event)event : WP_RELAY_NOTHING;
}

void wp_relay_send(struct wp_relay *relay, int number) {
    pthread_mutex_lock(&relay->lock);
    if (relay->stage == WP_RELAY_PASSING)
        kill(relay->program, number);
    pthread_mutex_unlock(&relay->lock);
}
