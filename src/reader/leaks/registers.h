/* The registers of a thread that we have stopped, in terms that every processor shares. Each has
 * its registers_*.c. Ordinary code. */
#pragma once

#include "reader/leaks/calls.h"
#include "store/unfinished_call.h"

#ifdef WP_FINISHES_CALLS

#include <sys/user.h>

#ifdef __x86_64__
enum { WP_CALL_INSTRUCTION_SIZE = 2 };
#else
enum { WP_CALL_INSTRUCTION_SIZE = 4 };
#endif

struct wp_registers {
    struct wp_call_state call; /* the one that it is about to return from */
    int64_t result;
    uint64_t thread_pointer;
    struct user_regs_struct all; /* as they were read */
};

bool wp_registers_get(pid_t tid, struct wp_registers *registers);

/* Sets the result, the call's arguments, its stack and its pc, in one step. */
bool wp_registers_set(pid_t tid, const struct wp_registers *registers);

/* Puts what the finisher needs, besides its struct, into its room at `stack`. */
bool wp_registers_leave_way_back(pid_t tid, const struct wp_registers *registers, uint64_t stack);

/* Changes `registers` so that their call goes on. False if it does so anyway. */
bool wp_call_plan_mending(pid_t tid, struct wp_registers *registers, uint64_t finisher);

#endif
