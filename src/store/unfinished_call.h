/* A scan for leaks stops every thread, which cuts short a write that has begun. The scanner then
 * puts this on the thread's stack, and lets it go on in a few instructions of the library's. They
 * move the rest and return the sum, with no further need of the scanner. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "base/compiler.h"

/* The room is how far the stack pointer is lowered. */
#if defined __x86_64__ && defined __LP64__
#define WP_FINISHES_CALLS 1
#define WP_UNFINISHED_CALL_ROOM 384
#elif defined __aarch64__ && defined __LP64__
#define WP_FINISHES_CALLS 1
#define WP_UNFINISHED_CALL_ROOM 1536
#define WP_UNFINISHED_CALL_WAY_BACK 256 /* where in it the frame for rt_sigreturn is */
#endif

/* The first call's arguments are in the registers. src/heap/call_finisher.c knows these offsets. */
struct wp_unfinished_call {
    uint64_t done;       /* bytes */
    uint64_t first_size; /* if the first call moves this many, the second follows; 0 for none */
    uint64_t number, second[2]; /* the call, and its second and third argument */
    uint64_t saved[4];          /* the first four arguments of the original call */
    uint64_t return_to;
    struct iovec part; /* for those arguments to point to */
    struct msghdr messages[2];
};

/* In the library: the address just after the finisher's system call, or 0 where there is none. */
uint64_t wp_call_finisher(void);
