#include "cli/inject/injection.h"

#if WP_CAN_INJECT

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/syscall.h"
#include "base/task_facts.h"
#include "cli/common/processes.h"
#include "cli/inject/host_filters.h"
#include "cli/inject/processor.h"
#include "cli/inject/safe_point.h"
#include "cli/inject/stopped_thread.h"
#include "reader/leaks/calls.h"

enum { REMEMBERED_SLEEPS = 256, MOST_DENIALS = 100 };

struct wp_injection {
    struct wp_target target;
    struct wp_safe_points *points;
    wp_pids threads; /* that are still to be tried in this round */
    /* Each stop starts a timeout again, so a thread that sleeps at a bad place is left there. */
    uint64_t unsafe_sleeps[REMEMBERED_SLEEPS];
    int verdict; /* of the latest try */
    uint64_t pause;
    int denials; /* in a row */
    char filters[WP_SANDBOX_TEXT_MAX];
};

int wp_injection_begin(struct wp_injection **injection, pid_t pid, const struct wp_stub_door *door,
                       struct wp_error *error) {
    struct wp_injection *fresh = *injection = calloc(1, sizeof *fresh);
    if (!fresh)
        return wp_fail(error, ENOMEM, "there is not enough memory");
    struct wp_target *target = &fresh->target;
    int result = wp_target_open(target, pid, error)
                     ?: wp_stub_write(&target->stub, &target->image, door, error);
    if (!result && !(fresh->points = wp_safe_points_new(&target->image, pid)))
        return wp_fail(error, ENOMEM, "there is not enough memory");
    return result;
}

void wp_injection_free(struct wp_injection *injection) {
    if (!injection)
        return;
    wp_safe_points_free(injection->points);
    wp_target_close(&injection->target);
    free(injection->threads.items);
    free(injection);
}

uint64_t wp_injection_pause(const struct wp_injection *injection) {
    return injection->pause;
}

bool wp_injection_is_outdated(const struct wp_injection *injection) {
    const struct wp_target *target = &injection->target;
    return !wp_process_image_read(&target->image, target->stub.address, &(char){0}, 1);
}

bool wp_injection_finds_library(const struct wp_injection *injection) {
    return injection->target.has_library;
}

const char *wp_injection_filters(const struct wp_injection *injection) {
    return injection->filters;
}

static uint64_t sleep_key(pid_t tid, uint64_t sp, uint64_t pc) {
    return wp_hash_word(wp_hash_word((uint64_t)tid, sp), pc) | 1;
}

static uint64_t *place_of(struct wp_injection *injection, uint64_t key) {
    return &injection->unsafe_sleeps[key / 2 % REMEMBERED_SLEEPS];
}

static bool is_worth_stopping(struct wp_injection *injection, pid_t tid) {
    struct wp_task_facts facts;
    pid_t pid = injection->target.pid;
    if (!wp_thread_facts(pid, tid, &facts) || (facts.state != 'R' && facts.state != 'S') ||
        !strncmp(facts.name, "iou-", strlen("iou-")) ||
        (tid != pid && !strcmp(facts.name, "wickprof")))
        return false;
    struct wp_call_state call;
    if (!wp_call_read(pid, tid, &call) || call.number < 0)
        return true;
    uint64_t key = sleep_key(tid, call.stack, call.pc);
    return wp_call_only_waits(&call) && *place_of(injection, key) != key;
}

static int use(struct wp_injection *injection, struct wp_stopped_thread *thread, long own_tid,
               struct wp_error *error) {
    int result = injection->target.has_filters
                     ? wp_host_filters_judge(thread->tid, injection->filters, error)
                     : 0;
    wp_stopped_thread_mend(thread, !result);
    const struct wp_registers *registers = &thread->registers;
    /* A child of vfork or of a bare clone has its parent's record of the thread. */
    if (result || !thread->is_free || !wp_processor_record_has(thread->tid, registers, own_tid))
        return result;
    bool sleeps = wp_stopped_thread_sleeps(thread);
    enum wp_safety safety = wp_safe_points_judge(injection->points, thread->tid, registers, sleeps);
    uint64_t key = sleep_key(thread->tid, registers->call.stack, registers->call.pc);
    if (safety == WP_UNSAFE && sleeps)
        *place_of(injection, key) = key;
    return safety == WP_SAFE && wp_stopped_thread_send_to_stub(thread);
}

static int stop_and_use(struct wp_injection *injection, pid_t tid, struct wp_error *error) {
    struct wp_target *target = &injection->target;
    struct wp_stopped_thread thread = {.pid = target->pid, .tid = tid, .stub = &target->stub};
    long own_tid = wp_thread_status(target->pid, tid, "NSpid");
    uint64_t start = wp_now();
    int result = wp_thread_stop(&thread);
    /* A thread that is ending gives this too, and one that another command has stopped. */
    injection->denials = result == -EPERM ? injection->denials + 1 : 0;
    if (injection->denials == MOST_DENIALS)
        return wp_fail(error, EPERM,
                       "ptrace is refused; a debugger may have its threads, or a seccomp "
                       "filter or security module forbids it to this command");
    if (result)
        return 0;
    result = use(injection, &thread, own_tid < 0 ? tid : own_tid, error);
    injection->verdict = result; /* our alarm may end us from here on */
    if (result > 0)
        wp_stopped_thread_bring_back(&thread);
    else
        wp_stopped_thread_release(&thread);
    injection->pause = WP_MAX(injection->pause, wp_now() - start);
    return result;
}

/* Out of reach of what kills or stops the command, it always gets to mend the call that its stop
 * has interrupted. Should it hang, its end lets the thread go. */
static WP_NOINLINE __attribute__((noreturn)) void be_tracer(struct wp_injection *injection,
                                                            pid_t tid, struct wp_error *error) {
    enum { LONGEST_SECONDS = 3 };
    setsid();
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    wp_change_sigmask(SIG_SETMASK, ~WP_SIGNAL_BIT(SIGALRM));
    alarm(LONGEST_SECONDS);
    injection->verdict = stop_and_use(injection, tid, error);
    _exit(0);
}

static int try_thread(struct wp_injection *injection, pid_t tid, struct wp_error *error) {
    injection->verdict = 0;
    pid_t tracer = vfork(); // NOLINT(*vfork*): it works in our memory, while this thread waits
    if (!tracer)
        be_tracer(injection, tid, error); // NOLINT(*Vfork*)
    if (tracer < 0)
        return wp_fail(error, errno, "we cannot start a process: %s", strerror(errno));
    waitpid(tracer, NULL, 0);
    wp_safe_points_catch_up(injection->points);
    return injection->verdict;
}

int wp_injection_try(struct wp_injection *injection, struct wp_error *error) {
    wp_pids *threads = &injection->threads;
    pid_t pid = injection->target.pid;
    if (wp_process_has_ended(pid))
        return wp_fail(error, ESRCH, "it has ended");
    if (!threads->count)
        wp_list_threads(pid, threads);
    while (threads->count) {
        /* Any of them, so that repeated visits do not all trouble the same one. */
        pid_t *place = &threads->items[wp_hash_word(0, wp_now()) % threads->count], tid = *place;
        *place = threads->items[--threads->count];
        if (is_worth_stopping(injection, tid))
            return try_thread(injection, tid, error);
    }
    return 0;
}

#else

int wp_injection_begin(struct wp_injection **injection, pid_t pid, const struct wp_stub_door *door,
                       struct wp_error *error) {
    (void)door;
    *injection = NULL;
    return wp_target_open(&(struct wp_target){0}, pid, error);
}

/* With no injection, none of these is of any use. */
void wp_injection_free(struct wp_injection *injection) {
    (void)injection;
}

int wp_injection_try(struct wp_injection *injection, struct wp_error *error) {
    return (void)injection, wp_target_open(&(struct wp_target){0}, 0, error);
}

uint64_t wp_injection_pause(const struct wp_injection *injection) {
    return (void)injection, 0;
}

bool wp_injection_is_outdated(const struct wp_injection *injection) {
    return (void)injection, false;
}

bool wp_injection_finds_library(const struct wp_injection *injection) {
    return (void)injection, false;
}

const char *wp_injection_filters(const struct wp_injection *injection) {
    return (void)injection, "";
}

#endif
