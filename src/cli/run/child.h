/* The program that `run` starts, which must not notice us between it and the user: its streams,
 * terminal, signals and exit status pass through. Ordinary code. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

#include "cli/run/descriptors.h"
#include "cli/run/relay.h"

struct wp_child {
    pid_t pid;
    struct wp_relay relay;
    bool has_ended;
    int status;        /* as waitpid gives it */
    uint64_t cpu_used; /* in nanoseconds, with that of the descendants that were waited for */

    sigset_t original_mask;
    struct sigaction original_on_child;
    wp_descriptors inherited; /* those that we hold only to pass them on */
};

/* Takes over this process's signals. Call it before opening anything or starting a thread. */
int wp_child_prepare(struct wp_child *child, const struct wp_options *options,
                     struct wp_error *error);

/* Returns 0, or the exit status that a shell gives for a program that cannot start. */
int wp_child_start(struct wp_child *child, char **arguments, char **environment,
                   struct wp_error *error);

/* The next thing that has happened; relay.events is readable while there is one. It does not block.
 */
enum wp_relay_event wp_child_next_event(struct wp_child *child);

/* Ends this process as the program ended: by the same signal, or by returning its status. */
int wp_child_pass_status(const struct wp_child *child);
