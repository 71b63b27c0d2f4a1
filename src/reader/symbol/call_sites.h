/* Tells a file from another build of it when the profile has no build id: in the one that ran, each
 * caller's address is at the end of a call. Ordinary code. */
#pragma once

#include "reader/symbol/elf_file.h"

enum wp_call_site {
    WP_CALL_UNKNOWN, /* the file has no code, or we do not know its instructions */
    WP_CALL_FOUND,
    WP_CALL_ABSENT,
};

/* The link-time `address` is a return address, or one less. */
enum wp_call_site wp_call_site_at(struct wp_elf *elf, uint64_t address);
