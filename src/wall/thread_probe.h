/* Finds out where another thread is, without disturbing it. Ordinary code, for the observer. */
#pragma once

#include "base/thread_times.h"
#include "host/thread.h"

/* What was last seen of one thread. Zeroed, it is of no thread yet. */
struct wp_sighting {
    int32_t tid;
    uint32_t wait_sequence;
    uint64_t cpu_time; /* while this stands still, so does the thread */
    uint64_t since;    /* when it fell asleep, or 0 */
    wp_handle counter;
    char name[16];
    struct wp_sleep_debt debt;
};

/* Room for a walk, and for a copy of the stack: the thread may wake up and change it, or end. */
struct wp_lookout {
    struct wp_sampling sampling;
    char stack[256 << 10];
};

/* Brings the sighting up to date. False when the thread has gone. */
bool wp_thread_probe(struct wp_lookout *lookout, struct wp_store *store, struct wp_thread *thread,
                     uint64_t now, struct wp_sighting *sighting);
