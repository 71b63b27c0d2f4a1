/* A thread that a condition has woken must take its mutex again, inside the C library and out of
 * our hooks' sight. So whoever signals enters it as a waiter in a channel for the mutex. Hook-safe;
 * errno is kept. */
#pragma once

#include "host/thread.h"
#include "lock/channels.h"

/* For a condition's channel, as one or all of its waiters are woken. */
void wp_relocking_signal(struct wp_channel *condition, bool wakes_all);

/* Before an unlock that others may be waiting for: blames a long hold for those it has kept out. */
void wp_relocking_release(const void *mutex);

/* For a waiter that has its mutex again, and has not left the condition's channel yet. Returns how
 * long holders kept it out. */
uint64_t wp_relocking_end(struct wp_thread *thread, struct wp_channel *condition, bool was_woken,
                          uint64_t now);

/* Once it has left: a signal may have come for it in between. */
void wp_relocking_left(struct wp_channel *condition, const void *lock);
