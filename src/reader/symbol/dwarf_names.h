/* The names of functions in DWARF. Ordinary code.
 *
 * gcc gives no linkage name to a C++ function that is local to its file: a lambda, a member of an
 * anonymous namespace, or a template instantiated with one. Its own name may be just "operator()",
 * so the rest is spelled from the entries around it, as the demangler would. */
#pragma once

#include "pprof/id_map.h"
#include "reader/symbol/libdw.h"

/* A zeroed one is ready. It remembers entries, so it must not outlast their files. */
struct wp_dwarf_names {
    WP_VEC(char *) spelled;
    WP_VEC(struct wp_children {
        Dwarf_Die *items;
        size_t count;
    })
    families;
    struct wp_id_map spelled_by_entry, families_by_parent;
    bool failed; /* memory ran out */
};

void wp_dwarf_names_free(struct wp_dwarf_names *names);

/* The mangled name if there is one, else the entry's own, or NULL. */
const char *wp_dwarf_symbol(Dwarf_Die function);

/* The same, with the scopes that a name that is not mangled lacks. It lasts as long as `names`. */
const char *wp_dwarf_full_name(struct wp_dwarf_names *names, Dwarf_Die function);
