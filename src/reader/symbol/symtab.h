/* Names from .symtab and .dynsym. Ordinary code. */
#pragma once

#include "reader/symbol/batch.h"
#include "reader/symbol/elf_file.h"

enum wp_symbol_match {
    WP_MATCH_CODE,  /* the address is within a function's size */
    WP_MATCH_DATA,  /* or within a variable's */
    WP_MATCH_ENTRY, /* a function, perhaps of no stated size, starts exactly there */
};

/* Names the places that have no name yet, and sets their starts. Of symbols that overlap the
 * tightest wins, and of aliases the one that a programmer would have written. */
void wp_symtab_name(struct wp_elf *elf, enum wp_symbol_match match, struct wp_batch *batch);
