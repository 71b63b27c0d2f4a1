/* What /proc and pidfds say about other processes. Ordinary code. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/memory_map.h"
#include "base/task_facts.h"

/* Whether it is gone, or only waits to be reaped. */
bool wp_process_has_ended(pid_t pid);

/* Whether it has a handler for the signal, or blocks it as one who waits for it does. */
bool wp_process_may_take(pid_t pid, int number);

/* -1 if it is not known. */
int wp_process_umask(pid_t pid);

bool wp_process_descends_from(pid_t pid, pid_t ancestor);

/* The process that gets the orphans of our children: init, or a service manager. */
pid_t wp_process_adopter(void);

/* A descriptor that is readable once the process has ended; -1 with errno. `socket`, unless -1, is
 * a connection that the process made, which names it even if its pid has been reused. */
int wp_process_watch(pid_t pid, int socket);

/* The wait status of a process that has ended, where the kernel tells one who is not its parent. */
bool wp_process_status(pid_t pid, int watch, int *status);

/* Whether a process that is younger than we are has `text` in its environment, and `is_known` says
 * no of it. */
bool wp_process_find_stranger(const char *text, bool (*is_known)(pid_t pid, void *context),
                              void *context);

/* "exit" or "SIGKILL", for a wait status. */
const char *wp_ending_name(int status, char text[static 32]);
