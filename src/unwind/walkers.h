/* The ways to walk a stack. Each adds to walk->frames from walk->start, and returns whether it
 * reached the outermost frame. Signal-safe, except as noted. */
#pragma once

#include "unwind/unwind.h"

/* With every register and every kind of rule, and frame records where there are no rules. With
 * `records_first`, rules serve only for the leaf and for our own frames. */
bool wp_walk_thoroughly(struct wp_walk *walk, bool records_first);

/* Ordinary code. */
int wp_libunwind_load(struct wp_error *error);
bool wp_walk_with_libunwind(struct wp_walk *walk);
