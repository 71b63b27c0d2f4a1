/* A wait, blamed on the thread that ends it. Hook-safe; errno is kept.
 *
 * A waker takes all the waiting on its channel since the last one did, so a slow holder of a futex
 * lock pays for the whole queue. The reader decides which channels are locks. */
#pragma once

#include <semaphore.h>

#include "host/thread.h"
#include "lock/channels.h"

/* Just before the caller wakes those who sleep on the address, or just after for pthread_once.
 * Returns their channel, or NULL. */
struct wp_channel *wp_wakers_wake(enum wp_wait_kind kind, const void *address);

/* Drops the ended waits that nobody was charged with: they were for an earlier object there. */
void wp_wakers_start_afresh(const void *address);

/* For a waiter that has been woken, `kept_out` nanoseconds before `now`. */
void wp_wakers_leave(struct wp_thread *thread, struct wp_channel *channel, uint64_t now,
                     uint64_t kept_out);

/* As it is destroyed. One that served a single wait was no lock, though its waiter may have posted
 * it again, as Python's do. */
void wp_wakers_forget(const sem_t *semaphore);

/* Other processes cannot see our table. So a semaphore that they share has a balance of its own, in
 * a word that the C library does not use. NULL for any other. */
wp_balance *wp_wakers_shared_balance(sem_t *semaphore);
void wp_wakers_join_shared(sem_t *semaphore, uint64_t now);
void wp_wakers_wake_shared(sem_t *semaphore);
