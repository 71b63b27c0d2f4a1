/* Whether a running process can take the library, found out without touching it. Ordinary code. */
#pragma once

#include "cli/inject/stub.h"

struct wp_target {
    pid_t pid;
    struct wp_process_image image;
    struct wp_stub stub;
    bool has_library;
    bool has_filters; /* seccomp's, which can be read only once a thread is stopped */
};

/* A refusal gives its cause and the way out, in words that can follow "cannot attach to PID: ". It
 * is -ESRCH for a process that has ended, and -EBUSY for one that is being recorded. Close the
 * target either way. */
int wp_target_open(struct wp_target *target, pid_t pid, struct wp_error *error);
void wp_target_close(struct wp_target *target);

/* Words a refusal in full. Returns whether the process can still be looked at from outside. */
bool wp_target_explain(pid_t pid, int result, struct wp_error *error);

/* The last number on a line of a thread's status file, such as "TracerPid"; or -1. */
long wp_thread_status(pid_t pid, pid_t tid, const char *key);

typedef WP_VEC(pid_t) wp_pids;

/* Appends the numbers in a folder of /proc. */
void wp_list_pids(const char *folder, wp_pids *pids);
void wp_list_threads(pid_t pid, wp_pids *tids);
