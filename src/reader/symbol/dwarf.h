/* Source lines and inline frames, through libdw. Ordinary code. */
#pragma once

#include "options/options.h"
#include "reader/symbol/batch.h"
#include "reader/symbol/elf_file.h"

enum { WP_MOST_INLINED = 128 };

struct wp_dwarf;

/* Text is NULL when unknown, and lasts for the visit. */
struct wp_source_frame {
    const char *symbol;
    const char *file, *folder; /* a relative file is in the folder */
    int32_t line;
    int32_t start_line; /* 0 when the function starts in another file */
};

/* Receives the frames of the batch's place at `position`, the innermost first. */
typedef void wp_source_fn(void *opaque, size_t position, const struct wp_source_frame *frames,
                          size_t count);

/* Copies what it needs of `elf` and of dwz's `shared` file, which may be NULL. Leaves *dwarf NULL
 * when the DWARF is damaged, or when there is no libdw, which it logs. Returns 0 or -ENOMEM.
 * Split DWARF is looked for by the binary's `path` and in `folders`, which must outlast it. */
int wp_dwarf_open(struct wp_dwarf **dwarf, struct wp_elf *elf, struct wp_elf *shared,
                  const char *path, const struct wp_list *folders);
void wp_dwarf_free(struct wp_dwarf *dwarf);

/* Calls `visit` for each place of a sorted batch that has a source. Reads only the compilation
 * units that hold one. Returns 0, or -ENOMEM, after which `dwarf` can only be freed. */
int wp_dwarf_resolve(struct wp_dwarf *dwarf, const struct wp_batch *batch, wp_source_fn *visit,
                     void *opaque);

/* Loads libdw, the first time. */
void wp_dwarf_load(void);
