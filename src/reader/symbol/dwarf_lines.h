/* Takes the lines of discarded code out of the way. Ordinary code.
 *
 * A linker leaves them at address 0, where those of a large function overlap live code. libdw sorts
 * all of a unit's rows together, so afterwards they cannot be told apart. */
#pragma once

#include "reader/symbol/libdw.h"

/* Edits .debug_line, before libdw has read it, so that they start above all code. */
void wp_dwarf_lines_move_discarded(struct wp_slice section);
