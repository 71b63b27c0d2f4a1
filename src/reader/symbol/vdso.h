/* The code that the kernel maps into every process. Ordinary code. */
#pragma once

#include "reader/symbol/batch.h"
#include "reader/symbol/elf_file.h"

#define WP_VDSO "[vdso]"

/* Opens our own: every process of one kernel and word size has the same. */
int wp_vdso_open(struct wp_elf *elf);

/* In many x86-64 kernels clock_gettime is one jump to a function with no symbol. This names the
 * places, whose starts are known, after the function that jumps there. */
void wp_vdso_name_bodies(struct wp_elf *elf, struct wp_batch *batch);
