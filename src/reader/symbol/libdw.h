/* libdw, loaded on first use and given private copies of files. Ordinary code.
 *
 * Left to itself it would keep descriptors open, touch mapped files, open whatever path the DWARF
 * names, and inflate sections that lines and inline frames do not need. */
#pragma once

#include <elfutils/libdw.h>

#include "base/library.h"
#include "reader/symbol/elf_file.h"

// clang-format off
#define WP_LIBDW_FUNCTIONS(X) \
    X(elf_version) X(elf_memory) X(elf_end) X(dwarf_begin_elf) \
    X(dwarf_end) X(dwarf_setalt) X(dwarf_new_oom_handler) X(dwarf_nextcu) \
    X(dwarf_offdie) X(dwarf_ranges) X(dwarf_child) X(dwarf_siblingof) \
    X(dwarf_tag) X(dwarf_attr) X(dwarf_attr_integrate) X(dwarf_formstring) \
    X(dwarf_formudata) X(dwarf_getsrc_die) X(dwarf_lineno) X(dwarf_linesrc) \
    X(dwarf_getsrcfiles) X(dwarf_filesrc)
// clang-format on

extern struct wp_libdw { WP_LIBDW_FUNCTIONS(WP_LIBRARY_POINTER) } wp_libdw;

/* Fills in wp_libdw. The first failure is logged. */
bool wp_libdw_load(void);

/* A zeroed one is closed. */
struct wp_libdw_file {
    struct wp_image copy;
    Elf *elf;
    Dwarf *dwarf; /* NULL when the file is damaged */
};

/* Returns 0 or -ENOMEM; wp_libdw_close is called either way. */
int wp_libdw_open(struct wp_libdw_file *file, struct wp_elf *elf);
void wp_libdw_close(struct wp_libdw_file *file);

/* Runs `work`, and returns false if libdw ran out of memory in it, where it would have exited.
 * The files that it was reading are then fit only to be closed. */
bool wp_libdw_guard(void (*work)(void *opaque), void *opaque);
