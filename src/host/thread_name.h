/* The calling thread's name. Signal-safe, except as noted. */
#pragma once

#include "host/thread.h"

void wp_thread_name_ask(char name[16]);

/* Asking costs as much as the rest of a sample, so this one remembers the answer. A name that was
 * changed past our hooks shows from the kernel's next tick on. Only for a hook's sample, not a
 * signal's. */
const char *wp_thread_name_recall(struct wp_thread *thread);

/* After a call that may have renamed a thread. */
void wp_thread_names_forget(void);
