/* The dynamic symbols of loaded modules. Unlike dlsym, this says which module defines a name, and
 * leaves no error behind. Ordinary code, for modules that are never unloaded. */
#pragma once

#include "unwind/module.h"

/* An entry of the dynamic section, as a number or as an address; 0 when it is absent. */
uintptr_t wp_dynamic_value(const struct link_map *link, intptr_t tag);
void *wp_dynamic_address(const struct link_map *link, intptr_t tag);

/* The module's definition of `name`, or NULL. */
const ElfW(Sym) * wp_dynamic_symbol(const struct link_map *link, const char *name);

/* Its function of that name, or NULL. */
void (*wp_dynamic_function(const struct link_map *link, const char *name))(void);

/* Of its versions, one that is at `address`; or NULL. */
const ElfW(Sym) *
    wp_dynamic_symbol_at(const struct link_map *link, const char *name, uintptr_t address);

/* The first module from `link` on that defines `name`, or NULL. */
const struct link_map *wp_dynamic_definer(const struct link_map *link, const char *name);

/* The first module after this library that defines `name`, or NULL. */
const struct link_map *wp_dynamic_next(const char *name);

/* That module's function, or NULL. It allocates nothing, and works before our constructor. */
void *wp_dynamic_next_function(const char *name);

/* NULL if the host's calls to this hooked function come to us, else the module that gets them. */
const struct link_map *wp_dynamic_rival(const char *name);

/* This library, or NULL. */
const struct link_map *wp_dynamic_self(void);

bool wp_dynamic_is_c_library(const struct link_map *link);
bool wp_dynamic_is_under_valgrind(void);

/* Whether the C library is that one. */
bool wp_dynamic_has_our_libc(void);
