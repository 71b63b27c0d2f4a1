/* Finds separate debug files, in the places where gdb looks. Ordinary code.
 * The functions return 0, whether or not there is such a file, or -ENOMEM. */
#pragma once

#include "reader/symbol/binary.h"
#include "reader/symbol/debug_index.h"

struct wp_debug_search {
    const struct wp_list *folders; /* besides /usr/lib/debug */
    struct wp_debug_index *index;  /* of the folders, if there are any */
    bool download;                 /* ask debuginfod last */
    uint64_t patience;             /* with a download */
};

/* Sets module->debug, by build id or by .gnu_debuglink. `binary` may be closed. */
int wp_debug_file_find(struct wp_debug_search search, struct wp_binary *module,
                       struct wp_elf *binary);

/* Opens module->debug, or leaves `debug` closed when the file has changed since it was found. */
int wp_debug_file_open(struct wp_binary *module, struct wp_elf *debug);

/* Finds the file into which dwz moved the DWARF that `debug` shares with others. */
int wp_debug_file_find_shared(struct wp_debug_search search, const struct wp_binary *module,
                              struct wp_elf *debug, struct wp_image *shared);

bool wp_has_dwarf(struct wp_elf *elf);
