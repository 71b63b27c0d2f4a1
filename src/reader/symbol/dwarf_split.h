/* Split DWARF: the functions of a unit that was built with -gsplit-dwarf are in its .dwo file, or
 * in the .dwp package of the whole binary. Ordinary code. */
#pragma once

#include "options/options.h"
#include "reader/symbol/libdw.h"

/* Start with a zeroed one that has a path and folders. */
struct wp_split_files {
    const char *binary; /* its path */
    const struct wp_list *folders;
    struct wp_libdw_file package;
    bool sought_package;
};

/* A zeroed one is closed. */
struct wp_split_unit {
    struct wp_libdw_file object, view;
    Dwarf_Die entry; /* its `addr` is NULL when there is no such unit */
};

/* Finds the unit that `skeleton`, a unit of `whole`, stands for, if it is one that does. Returns 0
 * or -ENOMEM; wp_split_unit_close is called either way. */
int wp_split_unit_open(struct wp_split_unit *unit, struct wp_split_files *files,
                       const struct wp_libdw_file *whole, Dwarf_Die skeleton);
void wp_split_unit_close(struct wp_split_unit *unit);
