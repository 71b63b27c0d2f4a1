/* The loaded files, found without the loader's lock. Signal-safe, except as noted. */
#pragma once

#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/compiler.h"

struct wp_module {
    uintptr_t bias;
    const ElfW(Phdr) * headers;
    size_t header_count;
    const char *path; /* as the loader has it: "" for the executable */
};

/* Ordinary code. */
void wp_modules_init(void);

/* The loader's list, the executable first. Walking it races with dlclose. */
const struct link_map *wp_modules_first(void);
bool wp_module_of_link(const struct link_map *link, struct wp_module *module);

/* The caller must know that the module stays loaded, because the address is on its own stack, or
 * hold wp_modules_pin. */
bool wp_module_find(uintptr_t address, struct wp_module *module);

/* The first header of this type, or NULL. */
WP_INLINE const ElfW(Phdr) * wp_module_header(const struct wp_module *module, uint32_t type) {
    for (size_t i = 0; i < module->header_count; i++)
        if (module->headers[i].p_type == type)
            return &module->headers[i];
    return NULL;
}

/* The loaded segment that holds the address, or NULL. */
WP_INLINE const ElfW(Phdr) * wp_module_segment(const struct wp_module *module, uintptr_t address) {
    for (size_t i = 0; i < module->header_count; i++) {
        const ElfW(Phdr) *header = &module->headers[i];
        if (header->p_type == PT_LOAD && address - module->bias - header->p_vaddr < header->p_memsz)
            return header;
    }
    return NULL;
}

/* Returns the size of the GNU build id, or 0. */
size_t wp_module_build_id(const struct wp_module *module, const uint8_t **id);

/* Holds dlclose off for a moment. False, with nothing to undo, while one is under way. */
bool wp_modules_pin(void);
void wp_modules_unpin(void);

/* Around dlclose, and whatever else takes away memory that is read under a pin. */
void wp_modules_closing(void);
void wp_modules_closed(void);
void wp_modules_forked(void);

/* It changes with each dlclose. What was learned about an address in one epoch does not hold in
 * another, nor at all while wp_epoch_unsettled. */
extern WP_HIDDEN _Atomic uint64_t wp_modules_epoch;

enum { WP_EPOCH_STEP = 1 << 20 }; /* the bits below count the dlclose calls under way */

WP_INLINE bool wp_epoch_unsettled(uint64_t epoch) {
    return epoch % WP_EPOCH_STEP;
}
