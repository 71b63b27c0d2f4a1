/* What each thread keeps in static TLS. It is small, because a library that is dlopened gets only
 * the loader's spare room; the rest is in the thread's record. Signal-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/compiler.h"

struct wp_tls {
    size_t heap_countdown; /* bytes until the next heap sample */
    struct wp_thread *thread;
    uint64_t random;
    uint64_t heap_latest;       /* the mark of the latest heap sample, or 0 */
    struct wp_bequest *bequest; /* during a fork */
    uintptr_t sampling_at;      /* where on the stack a hook is taking a sample, or 0 */
    int32_t tid;                /* 0 until the thread has a record */
    uint32_t inside;            /* not 0 while our own ordinary code runs: nothing is recorded */
    bool heap_primed;           /* the countdown was drawn, and is not just the initial 0 */
    bool retired;               /* the record was given back at the thread's exit */
    bool in_unmasking_wait;
    volatile uint8_t sample_signals; /* how many have come; it wraps */
};

/* Initial-exec: one instruction to reach, and never a call into the loader. */
extern WP_HIDDEN __thread struct wp_tls wp_tls __attribute__((tls_model("initial-exec")));
