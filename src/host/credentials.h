/* The kernel keeps credentials for each thread, and lets only a lone thread change some namespaces.
 * So threads of ours, where there are any, step aside for the host. Signal-safe while there are
 * none. */
#pragma once

#include <stdint.h>

#include "host/raw_calls.h"

/* Counts a thread that the caller starts, and one that has ended. */
void wp_credentials_thread_starting(void);
void wp_credentials_thread_ended(void);
void wp_credentials_forked(void);

/* Makes unshare, setns, capset or a call that sets ids, as syscall() would. */
long wp_credentials_call(wp_syscall_function *real, long number, long a, long b, long c);
