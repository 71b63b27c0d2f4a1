/* Names for the stubs through which a file calls into others, as "memcpy@plt". Ordinary code. */
#pragma once

#include "reader/symbol/batch.h"
#include "reader/symbol/elf_file.h"

/* Names the places in stubs that have no name yet, on x86-64, AArch64, RISC-V and LoongArch. */
void wp_plt_name(struct wp_elf *elf, struct wp_batch *batch);
