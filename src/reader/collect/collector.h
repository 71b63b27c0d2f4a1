/* Stores in, profiles out. Ordinary code; every function may be called from any thread.
 *
 * A collector adds what each store has counted since it last looked to one long-lived profile, in
 * which a stack is symbolized once however many processes have it. A cursor is a copy of that
 * profile's values, so consecutive deltas add up to the whole exactly. */
#pragma once

#include <sys/types.h>
#include <wickprof.h>

#include "options/options.h"
#include "pprof/source.h"

struct wp_collector;
struct wp_symbolizer;
/* One process's store, as the collector reads it. */
struct wp_store_reader;

/* `symbols` stands in for the option's `auto`. `parent` is NULL or, in a forked child, the
 * inherited collector, whose mapped files are taken over. NULL for lack of memory. */
struct wp_collector *wp_collector_new(const struct wp_options *options, enum wp_symbols symbols,
                                      struct wp_collector *parent);
/* One of many that share a symbolizer, which stays the caller's. They are for one thread at a time.
 */
struct wp_collector *wp_collector_new_with(const struct wp_options *options,
                                           struct wp_symbolizer *symbolizer);
void wp_collector_free(struct wp_collector *collector);

struct wp_source *wp_collector_source(struct wp_collector *collector);

/* Reads the `size` bytes at `region` from now on. They stay the caller's, and must stay mapped
 * until wp_collector_end. `executable` is a descriptor of the process's executable, or -1. */
int wp_collector_add(struct wp_collector *collector, const void *region, size_t size, pid_t pid,
                     int executable, struct wp_store_reader **reader, struct wp_error *error);

/* The same for a store of which the caller has mapped only the first page. The rest is mapped while
 * it is read, so any number of processes fit in a limited address space. */
int wp_collector_add_shared(struct wp_collector *collector, const void *first_page, size_t size,
                            pid_t pid, int executable, struct wp_store_reader **reader,
                            struct wp_error *error);

/* For a process that could not be added. Profiles say how many there are, and the first one's
 * cause. */
void wp_collector_count_missing(struct wp_collector *collector, const char *cause);

/* Takes the last counts and live heap of a process that has ended, and frees the reader. `how` is
 * for the `ended` label; NULL leaves it to the store. */
void wp_collector_end(struct wp_collector *collector, struct wp_store_reader *reader,
                      const char *how);

/* Maps the files that the stores have named so far, before they can be deleted or replaced, and
 * lets go of those whose processes have ended. */
void wp_collector_pin_all(struct wp_collector *collector);

/* Counts under [unsampled] what the samples so far lack of `cpu_used`, the nanoseconds that the
 * kernel charged to the processes that have ended. See reader/collect/unsampled.h. */
void wp_collector_add_unsampled(struct wp_collector *collector, uint64_t cpu_used);

/* A warning for every profile from now on. */
void wp_collector_warn(struct wp_collector *collector, const char *text);

/* The user's way to rename and drop frames; NULL for none. */
void wp_collector_set_frame_callback(struct wp_collector *collector, wick_frame_fn *callback,
                                     void *user);
