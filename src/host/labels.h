/* The user's labels. They are interned in a private table, which outlives stores and crosses fork,
 * and reach the store only when a sample carries them. Signal-safe. */
#pragma once

#include "host/thread.h"

/* How many values a key admits. */
extern WP_HIDDEN _Atomic uint32_t wp_label_limit;

/* Gives the handle of a pair, or a negative errno as wick_label_set does. An empty value gives the
 * handle that stands for having no label with that key. */
int wp_label_intern(const char *key, const char *value, uint32_t *label);

/* Puts a handle in the place of the thread's label with the same key, and leaves the old one, or
 * its absence, in *previous. -ENOSPC when the thread has too many. */
int wp_label_swap(struct wp_thread *thread, uint32_t label, uint32_t *previous);

/* The thread's labels as an entry of the store, or 0 when it has none. `space` is 4096 bytes. */
wp_ref wp_labels_in_store(const struct wp_thread *thread, struct wp_store *store, char *space);
