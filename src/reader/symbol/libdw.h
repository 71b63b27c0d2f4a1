/* libdw, loaded on first use and given private copies of files. Ordinary code.
 *
 * Left to itself it would keep descriptors open, touch mapped files, open whatever path the DWARF
 * names, and inflate sections that lines and inline frames do not need. */
#pragma once

#include <elfutils/libdw.h>
#include <string.h>

#include "base/library.h"
#include "reader/symbol/elf_file.h"

// clang-format off
#define WP_LIBDW_FUNCTIONS(X) \
    X(elf_version) X(elf_memory) X(elf_end) X(elf_getscn) X(elf_getdata) X(elf_compress) \
    X(dwarf_begin_elf) X(dwarf_end) X(dwarf_setalt) X(dwarf_new_oom_handler) \
    X(dwarf_nextcu) X(dwarf_get_units) X(dwarf_cu_info) X(dwarf_offdie) X(dwarf_diecu) \
    X(dwarf_ranges) X(dwarf_lowpc) X(dwarf_child) X(dwarf_siblingof) X(dwarf_tag) \
    X(dwarf_attr) X(dwarf_formstring) X(dwarf_formudata) X(dwarf_formref_die) \
    X(dwarf_getsrc_die) X(dwarf_lineno) X(dwarf_linesrc) X(dwarf_getsrcfiles) X(dwarf_filesrc)
// clang-format on

extern struct wp_libdw { WP_LIBDW_FUNCTIONS(WP_LIBRARY_POINTER) } wp_libdw;

/* Fills in wp_libdw. The first failure is logged. */
bool wp_libdw_load(void);

struct wp_slice {
    unsigned char *data;
    size_t size;
};

/* Takes `size` bytes off the front, or all that there are. */
WP_INLINE struct wp_slice wp_slice_take(struct wp_slice *rest, uint64_t size) {
    struct wp_slice taken = {rest->data, (size_t)WP_MIN(size, (uint64_t)rest->size)};
    if (taken.size)
        *rest = (struct wp_slice){rest->data + taken.size, rest->size - taken.size};
    return taken;
}

/* Takes a number of up to 8 bytes. One that is cut short is 0. */
WP_INLINE uint64_t wp_slice_take_number(struct wp_slice *rest, size_t size) {
    struct wp_slice taken = wp_slice_take(rest, size);
    uint64_t number = 0;
    size_t skip = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? sizeof number - size : 0;
    if (size && taken.size == size && size <= sizeof number)
        memcpy((char *)&number + skip, taken.data, size);
    return number;
}

/* The sections that lines and inline frames need. */
enum wp_debug_section {
    WP_DEBUG_INFO = 1,
    WP_DEBUG_ABBREV,
    WP_DEBUG_LINE,
    WP_DEBUG_LINE_STR,
    WP_DEBUG_STR,
    WP_DEBUG_STR_OFFSETS,
    WP_DEBUG_ADDR,
    WP_DEBUG_RANGES,
    WP_DEBUG_RNGLISTS,
    WP_DEBUG_CU_INDEX,
    WP_DEBUG_SECTIONS
};

/* A zeroed one is closed. */
struct wp_libdw_file {
    struct wp_image copy;
    Elf *elf;
    Dwarf *dwarf;                                /* NULL when the file is damaged */
    struct wp_slice sections[WP_DEBUG_SECTIONS]; /* inflated; libdw reads these very bytes */
};

/* These return 0 or -ENOMEM; wp_libdw_close is called either way. */
int wp_libdw_open(struct wp_libdw_file *file, struct wp_elf *elf);
/* Reads only the `sections`, of a .dwo or .dwp file. */
int wp_libdw_read_split(struct wp_libdw_file *file, struct wp_elf *elf);
/* Makes a file of sections that it borrows. */
int wp_libdw_assemble(struct wp_libdw_file *file,
                      const struct wp_slice sections[WP_DEBUG_SECTIONS]);
void wp_libdw_close(struct wp_libdw_file *file);

/* Runs `work`, and returns false if libdw ran out of memory in it, where it would have exited.
 * The files that it was reading are then fit only to be closed. */
bool wp_libdw_guard(void (*work)(void *opaque), void *opaque);
