/* Another process's memory and modules, read while it runs. Nothing there is trusted, and no file
 * of its own is opened: they may have been replaced, or be in a container. Ordinary code. */
#pragma once

#include <link.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "pprof/id_map.h"

enum { WP_FOREIGN_SEGMENTS = 24 };

struct wp_foreign_module {
    uint64_t head, inode; /* where its ELF header is */
    char *path;
    bool was_read;

    /* The rest is read when first needed. A module with no segments could not be read. */
    uint64_t bias;
    ElfW(Phdr) * segments;
    size_t segment_count;
    char build_id[2 * 36 + 1];

    bool is_pinned; /* these two are the owner's */
    uint64_t stamp;
};

/* Zero it, and fill in the first two. */
struct wp_foreign {
    pid_t pid;
    uint64_t own_code; /* an address in libwickprof */

    int memory;                               /* its descriptor plus 1, while it is open */
    WP_VEC(struct wp_foreign_module) modules; /* by address */
    bool has_missed;                          /* code was found that is in none of them */
    uint64_t next_listing;
    struct wp_buffer entries; /* unwind entries that have been copied */
    struct wp_id_map entry_at;
};

/* Returns how many bytes were read, from the start. */
size_t wp_foreign_read_some(struct wp_foreign *process, uint64_t address, void *out, size_t size);

WP_INLINE bool wp_foreign_read(struct wp_foreign *process, uint64_t address, void *out,
                               size_t size) {
    return wp_foreign_read_some(process, address, out, size) == size;
}

/* Reading opens a descriptor. This lets go of it, until the next read. */
void wp_foreign_rest(struct wp_foreign *process);

typedef void wp_module_dropper(struct wp_foreign_module *module, void *context);

/* Lists the modules anew, and says whether they have changed. If so, all the old ones are dropped.
 */
bool wp_foreign_list(struct wp_foreign *process, wp_module_dropper *drop, void *context);
void wp_foreign_free(struct wp_foreign *process, wp_module_dropper *drop, void *context);

/* The module that has this code or variable, or NULL. It lasts until the next listing. */
struct wp_foreign_module *wp_foreign_module_at(struct wp_foreign *process, uint64_t address);
