/* The part of a program's examination that reads its ELF file. Ordinary code. */
#pragma once

#include <stdint.h>

#include "cli/doctor/examine.h"

/* Fills in the facts from is_elf on. `fd` is open on facts->path, and stays the caller's. */
void wp_examine_elf(int fd, uint64_t size, struct wp_program_facts *facts);
