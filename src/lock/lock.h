/* The mutex and block recorders, as the agent drives them. Signal-safe. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct wp_lock_settings {
    _Atomic uint32_t types;
    _Atomic uint32_t mutex_rate;
    _Atomic uint64_t block_rate;
    uint64_t since;      /* when recording began: a wait may be from an earlier time */
    uint64_t clock_cost; /* of one reading */
    /* Another library that hooks locks must get the host's own call, and no try or limit of ours.
     */
    bool mutexes_are_shared, only_looks_at_rwlocks;
    int plain_kind; /* see mutex_state.h; 0 matches no mutex */
};

extern __attribute__((visibility("hidden"))) struct wp_lock_settings wp_lock_settings;

/* The agent switches the hooks. False for lack of memory. */
bool wp_lock_configure(uint32_t types, uint32_t mutex_rate, uint64_t block_rate);

/* In a child: the waiters were other threads. */
void wp_lock_forked(void);
