/* Walks a stack. Signal-safe, except as noted: no lock, no allocation, no fault. */
#pragma once

#include "base/error.h"
#include "base/frame.h"
#include "options/options.h"
#include "unwind/arch.h"
#include "unwind/cfi.h"
#include "unwind/lookahead.h"
#include "unwind/memory.h"
#include "unwind/module.h"

enum { WP_MAX_DEPTH = 1024 };

/* One walk and all of its working space, so that it takes little of the host's stack. */
struct wp_walk {
    /* Set by the caller. */
    struct wp_regs start; /* pc is the next instruction to run, not a return address */
    struct wp_memory memory;
    void *namer_context;
    uint32_t numbering; /* the namer's numbers hold for as long as this stays the same */
    bool foreign;       /* another thread's stack, whose code may be unloaded meanwhile */
    bool is_in_hook;    /* it is known to sleep beneath one of our hooks */

    /* The result: the leaf first, without our own frames, and never empty. A stack that is too deep
     * or was cut short ends with WP_MARK_TRUNCATED. */
    size_t depth;
    bool truncated;

    size_t max_depth;
    uint64_t epoch; /* of the modules and the numbering together */
    struct wp_regs regs, caller;
    uintptr_t vague_caller; /* the start of the next frame's function, if its call is unknown */
    struct wp_module module;
    struct wp_fde fde;
    struct wp_cfi_machine machine;
    struct wp_lookahead lookahead;
    wp_frame frames[WP_MAX_DEPTH + 1];
    char path[4096]; /* for the namer */
};

/* Gives the number that frames use for a module, or 0 to leave them as bare addresses. `path_space`
 * is wp_walk's, and may be NULL. */
typedef uint32_t wp_module_namer(void *context, const struct wp_module *module, char *path_space);

/* Ordinary code. Call it again to forget the namer's numbers. False for lack of memory. */
bool wp_unwind_reset(wp_module_namer *namer);

/* Ordinary code. Fails when the method is not available. */
int wp_unwind_configure(enum wp_unwind_method method, size_t max_depth, struct wp_error *error);

/* musl has no unwind tables for the code that calls main and starts threads, nor has glibc
 * always on these processors. Every stack would look cut short, so we learn where that code is. */
#if !defined(__GLIBC__) || defined(__riscv) || defined(__arm__)
#define WP_ROOTS_UNDESCRIBED 1
#else
#define WP_ROOTS_UNDESCRIBED 0
#endif

enum wp_stack_root { WP_ROOT_MAIN, WP_ROOT_PTHREAD, WP_ROOT_C11_THREAD, WP_STACK_ROOTS };

/* A stack that gets to this return address is whole. Call it before any walk can get there. */
void wp_unwind_ends_at(enum wp_stack_root root, const void *return_address);

void wp_unwind(struct wp_walk *walk);

/* Whether a hook's caller is libunwind, working for us. */
bool wp_unwind_is_in_library(void);

/* The frame for the address of a variable that the caller is using. */
wp_frame wp_unwind_data_frame(struct wp_walk *walk, uintptr_t address);
