/* Finds a function's entry in a loaded module's .eh_frame. Signal-safe. */
#pragma once

#include "unwind/bytes.h"
#include "unwind/module.h"

/* The search table of .eh_frame_hdr: pairs of (function, entry), as offsets from `base`. */
struct wp_eh_table {
    uintptr_t base;
    const int32_t (*pairs)[2];
    size_t count;
};

/* A frame description entry, with what it takes from its common entry. */
struct wp_fde {
    uintptr_t start, end; /* the function */
    struct wp_bytes initial, instructions;
    uint64_t code_unit, return_column;
    int64_t data_unit;
    uint8_t pointer_encoding;
    bool has_augmentation, signal_frame;
};

bool wp_eh_table(const struct wp_module *module, struct wp_eh_table *table);
bool wp_eh_find(const struct wp_module *module, uintptr_t pc, struct wp_fde *fde);

/* Reads a pointer in one of the DW_EH_PE encodings. */
uintptr_t wp_eh_pointer(struct wp_bytes *bytes, uint8_t encoding);
