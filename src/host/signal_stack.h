/* A signal stack for each thread, so that a sample takes nothing from a stack that is nearly full
 * or belongs to a coroutine. The host does not see it, and one of its own replaces it.
 * Signal-safe. */
#pragma once

#include "host/thread.h"

/* Ordinary code. */
void wp_signal_stacks_init(void);

/* On the thread itself. */
void wp_signal_stack_install(struct wp_thread *thread);
void wp_signal_stack_remove(struct wp_thread *thread);
