/* An executable or library that a profile refers to, and where its bytes are. Ordinary code. */
#pragma once

#include <sys/types.h>

#include "options/options.h"
#include "reader/symbol/elf_file.h"

/* Start with a zeroed one that has a path and a build id. */
struct wp_binary {
    const char *path, *build_id; /* the build id may be empty */
    struct wp_image binary;
    int problem; /* why there is no binary: an errno, ESTALE for a file of another build */

    /* What the binary was when it was mapped, to notice when it is overwritten. */
    uint64_t fingerprint;
    dev_t device;
    ino_t inode;
    struct timespec modified;
    bool ambiguous; /* it has no build id and its path has held two files, so none can be trusted */
    bool is_given;  /* the user has put it in a debug folder */

    uint32_t pins; /* by processes that are alive */
    bool is_listed_idle;

    /* The process that it was pinned for, if any. */
    pid_t pid;
    uid_t owner;

    /* Each is looked for once, when first needed. */
    struct wp_image debug, mini_debug;
    uint64_t debug_fingerprint;
    struct wp_dwarf *dwarf;
    bool sought_debug, sought_mini_debug, sought_dwarf;
};

/* As wp_symbolizer_pin. */
void wp_binary_pin(struct wp_binary *module, pid_t pid, int fd);

/* Takes the file as the module's binary if it is of the right build, and says whether it was. */
bool wp_binary_try(struct wp_binary *module, const char *path);

/* Opens the binary, looking in `folders` when it is not in its place. Returns 0 or a negative
 * errno: -ESTALE when there is only a file of another build. */
int wp_binary_open(struct wp_binary *module, const struct wp_list *folders, struct wp_elf *elf);

/* The last part of its path. */
const char *wp_binary_name(const struct wp_binary *module);

/* A formatted path in `buffer`, or an empty one when memory ran out. */
#define wp_path(buffer, ...)                                                                       \
    (wp_buffer_clear(buffer), wp_buffer_printf(buffer, __VA_ARGS__),                               \
     (buffer)->failed ? "" : (const char *)(buffer)->data)
