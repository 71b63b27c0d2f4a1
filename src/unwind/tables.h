/* Finds a function's unwind entry, wherever it is kept. Signal-safe, except as noted. */
#pragma once

#include "unwind/eh_frame.h"

/* Through the module's .eh_frame_hdr, or in what wp_tables_read_file found. */
bool wp_module_entry(const struct wp_module *module, uintptr_t pc, struct wp_fde *fde);

/* For generated code. The caller holds wp_modules_pin for as long as it uses the entry. */
bool wp_registered_entry(uintptr_t pc, struct wp_fde *fde);

/* The rest is ordinary code, and absent on 32-bit ARM. */

/* Indexes the tables that only the file's section headers lead to: .debug_frame, and an .eh_frame
 * that has no header. One thread at a time. */
void wp_tables_read_file(const struct wp_module *module, const char *path);

/* These take what __register_frame and __deregister_frame do. */
void wp_tables_register(const void *table);
void wp_tables_deregister(const void *table);
