/* The slots through which a loaded module calls other modules. Ordinary code. */
#pragma once

#include "hook/dynamic.h"

struct wp_got_slot {
    const struct link_map *link;
    const char *name;
    uintptr_t *address;
    bool is_for_calls;    /* certainly; another may be for calls or for data */
    bool is_defined_here; /* the module has that symbol itself */
};

void wp_got_each(const struct link_map *link,
                 void (*visit)(const struct wp_got_slot *slot, void *context), void *context);

/* Changes a word of the module, even in a page that the loader has made read-only. */
void wp_got_overwrite(const struct link_map *link, uintptr_t *word, uintptr_t value);

/* Whatever is bound to this function of the module from now on gets `to`, or with 0 passes it over.
 */
void wp_got_redefine(const struct link_map *link, const char *name, uintptr_t from, uintptr_t to);

struct wp_got_change {
    uintptr_t from, to;
};

/* Makes these changes in whichever of the module's global variables hold such a value. */
void wp_got_change_variables(const struct link_map *link, const struct wp_got_change *changes,
                             size_t count);

/* Has this library call the C library's own string and clock functions. A sanitizer's stand-ins
 * must not run in our signal handler, which may have interrupted the sanitizer itself. */
void wp_got_bypass_sanitizer(void);
