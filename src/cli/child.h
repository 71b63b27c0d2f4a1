/* The program that `run` starts, which must not notice us between it and the user: its streams,
 * terminal, signals and exit status pass through. Ordinary code. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/signalfd.h>
#include <sys/types.h>

#include "base/options.h"
#include "base/vec.h"

struct wp_child {
    pid_t pid;
    int signals; /* a signalfd: readable when wp_child_next_event has something */
    bool has_ended;
    int status;        /* as waitpid gives it */
    uint64_t cpu_used; /* in nanoseconds, with that of the descendants that were waited for */

    int dump_signal;
    sigset_t original_mask;
    struct sigaction original_on_child;
    WP_VEC(int) inherited; /* descriptors that we hold only to pass them on */
};

enum wp_child_event { WP_CHILD_NOTHING, WP_CHILD_ENDED, WP_CHILD_DUMP, WP_CHILD_TOLD_TO_END };

/* Takes over this process's signals. Call it before opening anything or starting a thread. */
int wp_child_prepare(struct wp_child *child, const struct wp_options *options,
                     struct wp_error *error);

/* Returns 0, or the exit status that a shell gives for a program that cannot start. */
int wp_child_start(struct wp_child *child, char **arguments, char **environment,
                   struct wp_error *error);

/* Reads a signal, and passes it on if it was meant for the program. It does not block. */
enum wp_child_event wp_child_next_event(struct wp_child *child);

/* Ends this process as the program ended: by the same signal, or by returning its status. */
int wp_child_pass_status(const struct wp_child *child);

/* "exit" or "SIGKILL", for a wait status. */
const char *wp_ending_name(int status, char text[static 32]);
