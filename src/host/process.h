/* This process's store, and noticing that we have become a child. Signal-safe, except as noted. */
#pragma once

#include "store/writer.h"

/* In a page that any kind of fork leaves zeroed, so a child never writes to its parent's store. */
struct wp_process {
    struct wp_store *_Atomic store; /* NULL until recording begins */
    _Atomic int32_t pid;
};

extern WP_HIDDEN struct wp_process *wp_process;

/* What a seccomp filter puts an end to. */
struct wp_sandbox_effects {
    bool ends_threads, ends_sampling;
};

/* How the layer above hears of things. */
struct wp_process_events {
    /* In a new child, before anything is recorded there. It must be signal-safe. */
    void (*forked)(void);
    /* Ends any threads of ours, and starts those that should run. The second also follows fork()
     * proper and all of its handlers, when malloc may be used again. errno is kept. */
    void (*stop_threads)(void), (*start_threads)(void);
    /* The host is about to lose access to files: chroot, or another user id. */
    void (*losing_access)(void);
    void (*entering_sandbox)(struct wp_sandbox_effects effects);
    /* The host calls _exit. It must be signal-safe. */
    void (*exiting_at_once)(int status);
};

extern WP_HIDDEN struct wp_process_events wp_process_events;

/* Sets up this folder, and registers the calling thread. Ordinary code; later calls do nothing.
 * False for lack of memory, and under another C library than the one that we were built for. */
bool wp_host_init(void);

/* The part of that which waits for any fork that is under way. */
bool wp_process_watch_forks(void);

/* Whether this thread is inside fork() proper, after which a child may run ordinary code. */
bool wp_process_is_in_fork(void);

/* Set while `wickprof attach` records. Our hooks will go again, so they hide nothing from the host
 * that would have to stay hidden. */
extern WP_HIDDEN _Atomic bool wp_process_is_visited;

/* Makes a fresh store this process's own. */
bool wp_process_adopt_store(struct wp_store *store);

void wp_process_notice_fork(void);

WP_INLINE struct wp_store *wp_process_store(void) {
    if (WP_UNLIKELY(!atomic_load_explicit(&wp_process->pid, memory_order_relaxed)))
        wp_process_notice_fork();
    return wp_process->store;
}

/* For use just after a call that may have forked. It works where the page is not zeroed too. */
void wp_process_check_fork(void);

/* True in a vfork child, which shares our memory and must change nothing in it. */
bool wp_process_borrowed(void);

/* Fills in the store's first figures from the kernel. */
void wp_process_note_beginning(struct wp_store *store);

/* Says in the store how the process is ending, and what it has used. */
void wp_process_note_ending(struct wp_store *store, enum wp_ending ending);

/* Counts a child in the store, so that the collector expects it. -1 takes that back. */
void wp_process_count_child(int change);

/* Keeps fork waiting for a moment, so that no child inherits a descriptor of ours. False, with
 * nothing to release, while one is under way. */
bool wp_process_hold_forks(void);
void wp_process_release_forks(void);

/* Around a fork: counts the child, and keeps what it inherits in wp_tls.bequest meanwhile. */
void wp_process_begin_fork(void);
void wp_process_end_fork(void);

/* The state of the calling thread's random numbers. */
uint64_t *wp_thread_random(void);
