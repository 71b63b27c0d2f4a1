/* Attributes of DWARF entries, with those that an entry takes from its declaration. Ordinary code.
 */
#pragma once

#include "reader/symbol/libdw.h"

/* Goes to the entry that an attribute of this very entry refers to. `to` may be `entry`. */
bool wp_entry_follow(Dwarf_Die *entry, unsigned name, Dwarf_Die *to);

/* The entry that an inlined or defined function was first declared by. */
Dwarf_Die wp_entry_declaration(Dwarf_Die entry);

/* Looks in the entry, and then towards its declaration. Leaves `entry` at the one that has it. */
Dwarf_Attribute *wp_entry_find(Dwarf_Die *entry, unsigned name, Dwarf_Attribute *attribute);

/* These look as wp_entry_find does. */
bool wp_entry_has(Dwarf_Die entry, unsigned name);
const char *wp_entry_text(Dwarf_Die entry, unsigned name);
int32_t wp_entry_number(Dwarf_Die entry, unsigned name, int32_t fallback);

/* Moves to the next sibling. It never moves back, where damaged links could lead. */
bool wp_entry_next(Dwarf_Die *entry);

#define WP_EACH_CHILD(child, parent)                                                               \
    for (Dwarf_Die child, *more_ = wp_libdw.dwarf_child(parent, &child) ? NULL : &child; more_;    \
         more_ = wp_entry_next(&child) ? more_ : NULL)
