/* Asks each source of names for a module in turn, the cheapest first. Ordinary code. */
#pragma once

#include "pprof/profile.h"
#include "reader/symbol/batch.h"
#include "reader/symbol/binary.h"
#include "reader/symbol/debug_index.h"
#include "reader/symbol/dwarf.h"

/* How much is wanted, and where else to look. */
struct wp_search {
    uint64_t patience; /* with a download */
    enum wp_symbols detail;
    struct wp_debug_index *index; /* of the folders */

    /* Only for a stored profile, whose files may have been rebuilt since. */
    const bool *is_caller;   /* by location */
    struct timespec written; /* zero if unknown */

    struct wp_list folders;
};

/* A module's files while they are open. */
struct wp_lookup {
    struct wp_binary *module;
    const struct wp_search *search;
    struct wp_elf binary, debug;
    bool failed; /* memory ran out */
};

/* Returns 0 when there is a binary or a debug file, else wp_binary_open's error. wp_lookup_end is
 * called either way. */
int wp_lookup_begin(struct wp_lookup *lookup, struct wp_binary *module,
                    const struct wp_search *search);
void wp_lookup_end(struct wp_lookup *lookup);

/* Releases all that lookups have left in the module. */
void wp_lookup_forget(struct wp_binary *module);

/* Turns an address in a mapping into the one it had at link time, or returns false. */
bool wp_lookup_link_address(const struct wp_lookup *lookup, const struct wp_mapping *mapping,
                            uint64_t *address);

/* Name the places of a sorted batch. Code that stays unnamed gets its function's start. */
void wp_lookup_code(struct wp_lookup *lookup, struct wp_batch *batch);
void wp_lookup_data(struct wp_lookup *lookup, struct wp_batch *batch);

/* As wp_dwarf_resolve, when the module has DWARF and lines are wanted. */
void wp_lookup_source(struct wp_lookup *lookup, const struct wp_batch *batch, wp_source_fn *visit,
                      void *opaque);

/* Has the next lookup search for the module's debug files anew. */
void wp_lookup_again(struct wp_binary *module);
