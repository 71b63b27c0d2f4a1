/* Looks at a process's threads from outside, with no signal and no thread in it: how long each has
 * slept and where, and how long it has waited for a core. Ordinary code, under the collector's
 * lock.
 *
 * The scheduler's counts give the times, however seldom we look. Looks only choose the stacks. */
#pragma once

#include "reader/collect/store_reader.h"

/* The store is unfolded for the first, and folded for the others. */
void wp_sleepers_begin(struct wp_store_reader *reader);
void wp_sleepers_look(struct wp_store_reader *reader);

/* A thread that sleeps on is left alone. This adds its time so far, or until the process's end. */
void wp_sleepers_catch_up(struct wp_store_reader *reader, bool has_ended);

void wp_sleepers_free(struct wp_store_reader *reader);

/* Whether any of its types needs looks. */
bool wp_sleepers_are_wanted(const struct wp_store_reader *reader);

/* Whether it has not run since the last look. */
bool wp_sleeper_lies_still(const struct wp_store_reader *reader,
                           const struct wp_seen_thread *thread);

/* The same, and nothing has woken it either: one that is woken lies still until it gets a core. */
bool wp_sleeper_sleeps_on(const struct wp_store_reader *reader,
                          const struct wp_seen_thread *thread);
