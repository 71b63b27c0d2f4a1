/* The bounds of assembly functions that have neither a size nor an unwind table. Ordinary code. */
#pragma once

#include "reader/symbol/batch.h"
#include "reader/symbol/elf_file.h"

/* Sets the starts of the places that have no name and no start yet. Such a function is taken to
 * reach the next symbol, so only a .symtab that still has its local functions will do. */
void wp_sizeless_find_starts(struct wp_elf *elf, struct wp_batch *batch);
