/* The bounds of functions, from the unwind tables that even stripped files keep. Ordinary code. */
#pragma once

#include "reader/symbol/batch.h"
#include "reader/symbol/elf_file.h"

/* Sets the start of each place that has no name, where the tables cover it. */
void wp_eh_frame_find_starts(struct wp_elf *elf, struct wp_batch *batch);
