/* Reads the entries of .eh_frame and .debug_frame, and finds a function's through a loaded module's
 * .eh_frame_hdr. Signal-safe. */
#pragma once

#include "unwind/bytes.h"
#include "unwind/module.h"

/* The search table of .eh_frame_hdr: pairs of (function, entry), as offsets from `base`. */
struct wp_eh_table {
    uintptr_t base;
    const int32_t (*pairs)[2];
    size_t count;
};

/* The memory that a table's entries lie in, so that bad data cannot lead out of it. */
struct wp_frame_section {
    uintptr_t start, end;
    uintptr_t bias; /* of its addresses, where the loader has not relocated them */
    bool is_debug_frame;
    bool needs_probe; /* not all of it is known to be readable */
};

/* A frame description entry, with what it takes from its common entry. */
struct wp_fde {
    uintptr_t start, end; /* the function */
    uintptr_t bias;
    struct wp_bytes initial, instructions;
    uint64_t code_unit, return_column;
    int64_t data_unit;
    uint8_t pointer_encoding;
    bool has_augmentation, signal_frame;
};

bool wp_eh_table(const struct wp_module *module, struct wp_eh_table *table);
bool wp_eh_find(const struct wp_module *module, uintptr_t pc, struct wp_fde *fde);

/* The entry after this one, or 0 if this one ends the table or is damaged. */
uintptr_t wp_eh_next(const struct wp_frame_section *section, uintptr_t entry);
/* False for a common entry, and for one that we cannot read. */
bool wp_eh_read(const struct wp_frame_section *section, uintptr_t entry, struct wp_fde *fde);

/* Reads a pointer in one of the DW_EH_PE encodings. */
uintptr_t wp_eh_pointer(struct wp_bytes *bytes, uint8_t encoding);
