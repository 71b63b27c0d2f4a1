/* The modules of another 64-bit process, read from its memory: its files may have been replaced, or
 * be in a container. Nothing there is trusted. Ordinary code. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/vec.h"

enum { WP_MOST_SEGMENTS = 32 };

struct wp_loaded_module {
    uint64_t bias, start, end;
    bool is_permanent; /* it came with the program, and so is never unloaded */
    Elf64_Phdr segments[WP_MOST_SEGMENTS];
    size_t segment_count;
    uint64_t symbols, strings, gnu_hash, hash;
};

struct wp_process_image {
    int memory; /* /proc/PID/mem */
    uint64_t entry;
    WP_VEC(struct wp_loaded_module) modules; /* in the loader's order: the executable first */
    const struct wp_loaded_module *loader;   /* NULL if there is none */
};

/* Returns 0 or a negative errno. Close the image either way. */
int wp_process_image_open(struct wp_process_image *image, pid_t pid);
void wp_process_image_close(struct wp_process_image *image);

bool wp_process_image_read(const struct wp_process_image *image, uint64_t address, void *out,
                           size_t size);

struct wp_extent {
    uint64_t start, size;
};

/* Where the module defines this name. The start is 0 if it does not. */
struct wp_extent wp_process_image_symbol(const struct wp_process_image *image,
                                         const struct wp_loaded_module *module, const char *name);

/* Each gives the first module that fits, or NULL. */
const struct wp_loaded_module *wp_process_image_definer(const struct wp_process_image *image,
                                                        const char *name);
const struct wp_loaded_module *wp_process_image_module_at(const struct wp_process_image *image,
                                                          uint64_t address);

const Elf64_Phdr *wp_loaded_module_segment(const struct wp_loaded_module *module, uint32_t type);
