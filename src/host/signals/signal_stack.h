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

/* The host has a handler with SA_ONSTACK, which with no stack of the host's would run on ours. */
void wp_signal_stacks_note_handler(int number, wp_sigmask mask);
