#include "host/own_thread.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "host/thread.h"

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

enum { CLOSE_RANGE_AND_UNSHARE = 2, STACK_SIZE = 4 << 20 };

struct launch {
    void *(*run)(void *);
    void *argument;
};

static void *enter(void *allocated) {
    struct launch launch = *(struct launch *)allocated;
    wp_tls.inside++;
    free(allocated);
    prctl(PR_SET_NAME, "wickprof");
    struct wp_thread *thread = wp_thread_self(); /* new here if pthread_create is not hooked */
    if (thread && !thread->ours) {
        thread->ours = true;
        if (wp_sampler)
            wp_sampler->disarm(thread);
    }
    return launch.run(launch.argument);
}

int wp_own_thread_start(pthread_t *handle, void *(*run)(void *), void *argument) {
    struct launch *launch = malloc(sizeof *launch);
    pthread_attr_t attributes;
    if (!launch || pthread_attr_init(&attributes)) {
        free(launch);
        return -ENOMEM;
    }
    *launch = (struct launch){run, argument};
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    sigset_t all; /* without the C library's own signals, which setuid needs in every thread */
    sigfillset(&all);
    wp_sigmask mask = wp_change_sigmask(SIG_BLOCK, wp_sigmask_of(&all));
    wp_tls.inside++;
    int result = pthread_create(handle, &attributes, enter, launch);
    wp_tls.inside--;
    wp_change_sigmask(SIG_SETMASK, mask);
    pthread_attr_destroy(&attributes);
    if (result)
        free(launch);
    return -result;
}

bool wp_own_thread_isolate_files(void) {
    if (wp_syscall(SYS_close_range, 0, ~0u, CLOSE_RANGE_AND_UNSHARE))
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
    if (errand->own_files)
        wp_own_thread_isolate_files();
    errand->result = errand->work(errand->argument);
    return NULL;
}

int wp_own_thread_run(int (*work)(void *argument), void *argument, bool own_files) {
    struct errand errand = {work, argument, own_files, 0};
    pthread_t thread;
    /* When the last thread has ended and calls exit, a new one would call it again as it ends. */
    if (wp_threads_alone() || wp_tls.retired || wp_own_thread_start(&thread, run_errand, &errand))
        return work(argument);
    pthread_join(thread, NULL);
    return errand.result;
}
