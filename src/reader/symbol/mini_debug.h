/* MiniDebugInfo: the xz-compressed symbol table that some distributions leave in .gnu_debugdata.
 * Ordinary code. */
#pragma once

#include "reader/symbol/elf_file.h"

/* Sets `image` to the ELF file inside, unless there is none or it is over 256 MiB. Returns 0 or
 * -ENOMEM. */
int wp_mini_debug_unpack(struct wp_elf *elf, struct wp_image *image);
