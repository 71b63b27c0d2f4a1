/* Finds the frame pointer of a sleeping thread's function. The kernel tells only the stack pointer,
 * and the calls in between may not have saved the other. Signal-safe. */
#pragma once

#include "unwind/unwind.h"

/* walk->machine has the row for walk->regs, and its CFA is from the frame pointer. */
bool wp_find_frame_pointer(struct wp_walk *walk);

/* For a function that has its return address only in the link register, which is unknown too.
 * walk->machine has its row. Moves walk->regs on to its caller. */
bool wp_find_caller_of_leaf(struct wp_walk *walk);
