#include "host/own_thread.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/futex.h"
#include "host/credentials.h"
#include "host/thread.h"

enum { CLOSE_RANGE_AND_UNSHARE = 2, STACK_SIZE = 4 << 20 };

#define LONGEST_WAIT (30 * WP_SECOND)

static _Atomic int32_t
    errand_tid; /* of the latest, which another thread of ours may be waiting for */

static void *enter(void *argument) {
    struct wp_own_thread *own = argument;
    wp_tls.inside++;
    own->tid = wp_gettid();
    wp_syscall(SYS_prctl, PR_SET_NAME, "wickprof");
    struct wp_thread *thread = wp_thread_self(); /* new here if pthread_create is not hooked */
    if (thread && !thread->ours) {
        thread->ours = true;
        if (wp_sampler)
            wp_sampler->disarm(thread);
    }
    return own->run(own->argument);
}

static void free_stack(struct wp_own_thread *thread) {
    void *stack = thread->stack;
    thread->stack = NULL; /* first, or a child that is forked meanwhile would run on it */
    wp_pages_free(stack, STACK_SIZE);
    wp_credentials_thread_ended();
}

int wp_own_thread_start(struct wp_own_thread *thread, void *(*run)(void *), void *argument) {
    if (!wp_sandbox_allows_ordinary_code())
        return -EPERM;
    /* A stack of our own making stays out of the host's mlockall. */
    *thread = (struct wp_own_thread){.stack = thread->stack ?: wp_pages_private(NULL, STACK_SIZE),
                                     .run = run,
                                     .argument = argument};
    pthread_attr_t attributes;
    if (!thread->stack || pthread_attr_init(&attributes))
        return -ENOMEM;
    wp_syscall(SYS_mprotect, thread->stack, WP_LARGEST_PAGE, PROT_NONE);
    pthread_attr_setstack(&attributes, (char *)thread->stack + WP_LARGEST_PAGE,
                          STACK_SIZE - WP_LARGEST_PAGE);
    wp_credentials_thread_starting();
    sigset_t all; /* without the C library's own signals, which setuid needs in every thread */
    sigfillset(&all);
    wp_sigmask mask = wp_change_sigmask(SIG_BLOCK, wp_sigmask_of(&all));
    wp_tls.inside++;
    int result = pthread_create(&thread->handle, &attributes, enter, thread);
    wp_tls.inside--;
    wp_change_sigmask(SIG_SETMASK, mask);
    pthread_attr_destroy(&attributes);
    if (result)
        free_stack(thread);
    return -result;
}

void wp_own_thread_join(struct wp_own_thread *thread) {
    pthread_join(thread->handle, NULL);
    free_stack(thread);
}

static uint64_t time_used(int32_t tid) {
    return tid ? wp_cpu_clock(wp_thread_clock(tid)) : 0;
}

bool wp_own_thread_await(const struct wp_own_thread *thread, _Atomic uint32_t *done,
                         uint64_t patience) {
    uint64_t start = wp_now(), moved_at = start, used = 0;
    for (uint64_t now = start;
         !*done && now - moved_at < patience && now - start < LONGEST_WAIT + patience;) {
        wp_futex_wait(done, 0, patience / 4);
        uint64_t used_now = thread->tid ? time_used(thread->tid) + time_used(errand_tid) : used + 1;
        now = wp_now();
        moved_at = used_now != used ? now : moved_at;
        used = used_now;
    }
    return *done;
}

static long descriptor_table_size(void) {
    enum { USUAL_MOST = 1 << 20 };
    static const char key[] = "\nFDSize:";
    char status[512] = "";
    long fd = wp_syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/status", O_RDONLY | O_CLOEXEC);
    if (fd >= 0)
        wp_syscall(SYS_read, fd, status, sizeof status - 1);
    const char *line = strstr(status, key);
    return line ? strtol(line + strlen(key), NULL, 10) : USUAL_MOST;
}

static bool leave_hosts_descriptors(void) {
    long result = wp_syscall(SYS_close_range, 0, ~0u, CLOSE_RANGE_AND_UNSHARE);
    /* Before Linux 5.9 it takes two steps, and a sandbox must not stop us between them. */
    if (result != -ENOSYS || !wp_sandbox_allows_any(SYS_close) ||
        wp_syscall(SYS_unshare, CLONE_FILES))
        return !result;
    wp_syscall(SYS_close, STDIN_FILENO); /* the table may be full */
    for (long fd = descriptor_table_size(); fd--;)
        wp_syscall(SYS_close, fd);
    return true;
}

bool wp_own_thread_isolate_files(void) {
    /* A sanitizer takes the same number in two threads for the same file. */
    if (wp_hooks_are_sanitized || !leave_hosts_descriptors())
        return false;
    /* A library that prints must not write into a file of ours that got number 1 or 2. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (open("/dev/null", O_RDWR | O_CLOEXEC) < 0)
            open("/", O_PATH | O_CLOEXEC);
    return true;
}

struct errand {
    int (*work)(void *argument);
    void *argument;
    bool own_files;
    int result;
};

static void *run_errand(void *context) {
    struct errand *errand = context;
    errand_tid = wp_gettid();
    if (errand->own_files)
        wp_own_thread_isolate_files();
    errand->result = errand->work(errand->argument);
    return NULL;
}

int wp_own_thread_run(int (*work)(void *argument), void *argument, bool own_files) {
    struct errand errand = {work, argument, own_files, 0};
    struct wp_own_thread thread = {0};
    /* When the last thread has ended and calls exit, a new one would call it again as it ends. */
    if (wp_threads_alone() || wp_tls.retired || wp_own_thread_start(&thread, run_errand, &errand))
        return work(argument);
    wp_own_thread_join(&thread);
    return errand.result;
}
