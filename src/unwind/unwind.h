/* Walks a stack. Signal-safe, except as noted: no lock, no allocation, no fault. */
#pragma once

#include "base/error.h"
#include "base/frame.h"
#include "base/options.h"
#include "unwind/arch.h"
#include "unwind/cfi.h"
#include "unwind/memory.h"
#include "unwind/module.h"

enum { WP_MAX_DEPTH = 1024 };

/* One walk and all of its working space, so that it takes little of the host's stack. */
struct wp_walk {
    /* Set by the caller. */
    struct wp_regs start; /* pc is the next instruction to run, not a return address */
    struct wp_memory memory;
    bool foreign; /* another thread's stack, whose code may be unloaded meanwhile */

    /* The result: the leaf first, without our own frames, and never empty. A stack that is too deep
     * or was cut short ends with WP_MARK_TRUNCATED. */
    size_t depth;
    bool truncated;

    size_t max_depth;
    uint64_t epoch;
    struct wp_regs regs, caller;
    struct wp_module module;
    struct wp_fde fde;
    struct wp_cfi_machine machine;
    wp_frame frames[WP_MAX_DEPTH + 1];
    char path[4096]; /* for the namer */
};

/* Gives the number that frames use for a module, or 0 to leave them as bare addresses. `path_space`
 * is wp_walk's, and may be NULL. */
typedef uint32_t wp_module_namer(const struct wp_module *module, char *path_space);

/* Ordinary code. Call it again to forget the namer's numbers. False for lack of memory. */
bool wp_unwind_reset(wp_module_namer *namer);

/* Ordinary code. Fails when the method is not available. */
int wp_unwind_configure(enum wp_unwind_method method, size_t max_depth, struct wp_error *error);

void wp_unwind(struct wp_walk *walk);

/* The frame for the address of a variable that the caller is using. */
wp_frame wp_unwind_data_frame(struct wp_walk *walk, uintptr_t address);
