/* A store's modules, whose files are pinned for as long as they may need names. Ordinary code,
 * under the collector's lock. */
#pragma once

#include "reader/collect/store_reader.h"

/* The module's mapping, with its file pinned; NULL if the entry is corrupt. */
const struct wp_read_module *wp_store_modules_get(struct wp_store_reader *reader, wp_ref module);

/* Pins a module by its descriptor, until it is unloaded from `bias`. */
void wp_store_modules_hold(struct wp_store_reader *reader, wp_ref module, uint64_t bias, int file);

/* Whether the store has anything new, and pinning what is new. The first needs only its header. */
bool wp_store_modules_may_be_new(const struct wp_store_reader *reader);
void wp_store_modules_pin_new(struct wp_store_reader *reader);

/* Unpins those that the process has unloaded, those of finished segments, or all. */
void wp_store_modules_unpin_unloaded(struct wp_store_reader *reader);
void wp_store_modules_sweep(struct wp_store_reader *reader);
void wp_store_modules_free(struct wp_store_reader *reader);
