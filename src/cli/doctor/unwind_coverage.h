/* How much of a file's code the recorder has no unwind tables for. Ordinary code. */
#pragma once

#include "reader/symbol/elf_file.h"

/* Rounded up, but 0 for a trace, such as the start-up code that compilers add. */
unsigned wp_undescribed_percent(struct wp_elf *elf);
