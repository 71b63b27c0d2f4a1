/* Stores in, profiles out. Ordinary code; every function may be called from any thread.
 *
 * A collector adds what each store has counted since it last looked to one long-lived profile, in
 * which a stack is symbolized once however many processes have it. A cursor is a place in the
 * journal of those additions, so consecutive deltas add up to the whole exactly. */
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

enum wp_symbols wp_collector_symbols(const struct wp_collector *collector);

/* Which processes a profile is of. */
struct wp_process_choice {
    bool (*includes)(pid_t pid, void *context); /* NULL for all */
    void *context;
};

/* Its source's read, of some processes. */
int wp_collector_read(struct wp_collector *collector, struct wp_process_choice choice,
                      struct wp_cursor *cursor, uint32_t types, struct wp_profile **profile,
                      struct wp_error *error);

/* Reads the `size` bytes at `region` from now on. They stay the caller's, and must stay mapped
 * until wp_collector_end. `executable` is a descriptor of the process's executable, or -1. */
int wp_collector_add(struct wp_collector *collector, const void *region, size_t size, pid_t pid,
                     int executable, struct wp_store_reader **reader, struct wp_error *error);

/* The same for a store of which the caller has mapped only the first page. The rest is mapped while
 * it is read, so any number of processes fit in a limited address space. */
int wp_collector_add_shared(struct wp_collector *collector, const void *first_page, size_t size,
                            pid_t pid, int executable, struct wp_store_reader **reader,
                            struct wp_error *error);

/* For processes that could not be added. Profiles say how many there are, and the latest cause. */
void wp_collector_count_missing(struct wp_collector *collector, uint64_t count, const char *cause);

/* Takes the last counts and live heap of a process that has ended, and frees the reader. `how` is
 * for the `ended` label; NULL leaves it to the store. */
void wp_collector_end(struct wp_collector *collector, struct wp_store_reader *reader,
                      const char *how);

struct wp_growth {
    bool is_watched, is_growing;
    bool is_at_new_high; /* large, and by a tenth more than when this was last true */
};

/* Looks at each process's resident size, so that one that ends has an account near to its peak. The
 * stores must be mapped for writing. */
struct wp_growth wp_collector_watch(struct wp_collector *collector);

struct wp_looking {
    uint64_t next;
    bool has_new_deadlock;
};

/* Looks at the processes' threads, if that is due: see sleepers.h. It takes a hundredth of a core
 * at most, together with the `crowd` of collectors that do the same. */
struct wp_looking wp_collector_look(struct wp_collector *collector, size_t crowd);

/* A last look, at a process that waits for it before it exits. */
void wp_collector_see_off(struct wp_collector *collector, struct wp_store_reader *reader);

/* Scans a process that waits in its exit or is about to be left, if it has leaks on. */
void wp_collector_scan_last(struct wp_collector *collector, struct wp_store_reader *reader);

/* Maps the files that the stores have named so far, before they can be deleted or replaced, and
 * lets go of those that no process has any more. It also looks at what only a live process shows.
 */
void wp_collector_tend(struct wp_collector *collector);

struct wp_loaded_library {
    uint32_t module; /* its entry in the store */
    uint64_t bias;
    int file; /* stays the caller's */
};

/* Maps a library's file for as long as the process has it loaded. */
void wp_collector_hold(struct wp_collector *collector, struct wp_store_reader *reader,
                       struct wp_loaded_library library);

/* Collects a store's oldest segments and gives them back to its process. Only one collector may do
 * this for a store, which must be mapped for writing. If others read it too, the callback has each
 * of them catch up, and says whether they could. */
void wp_collector_reclaim(struct wp_collector *collector, struct wp_store_reader *reader,
                          bool (*others_catch_up)(void *context), void *context);
bool wp_collector_catch_up(struct wp_collector *collector, struct wp_store_reader *reader);

/* For a host that has no other collector: each read pins modules and reclaims this store first. */
void wp_collector_tend_on_read(struct wp_collector *collector, struct wp_store_reader *reader);

/* For one of many collectors that must fit in collector_memory together. */
void wp_collector_share_memory(struct wp_collector *collector, const struct wp_options *options,
                               size_t collectors);

/* Counts under [unsampled] what the samples of ended processes lack of `cpu_time`, the nanoseconds
 * that the kernel has charged to those that were waited for. See reader/collect/unsampled.h. */
void wp_collector_add_reaped(struct wp_collector *collector, uint64_t cpu_time, bool is_last);

/* A warning for every profile from now on. */
void wp_collector_warn(struct wp_collector *collector, const char *text);

/* The user's way to rename and drop frames; NULL for none. */
void wp_collector_set_frame_callback(struct wp_collector *collector, wick_frame_fn *callback,
                                     void *user);

/* Profiles from now on say that recording began in processes that were running already. */
void wp_collector_note_attaching(struct wp_collector *collector);

/* The recording is over, so what the processes use from now on is not counted. */
void wp_collector_note_leaving(struct wp_collector *collector);

/* Profiles from now on say that the program ended with this status, as waitpid gives it. */
void wp_collector_note_ending(struct wp_collector *collector, int wait_status);
