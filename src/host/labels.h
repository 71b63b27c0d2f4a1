/* The user's labels. A thread holds its own values, which reach the store only when a sample
 * carries them, so there is no end to how many may come and go. Signal-safe. */
#pragma once

#include <wickprof.h>

#include "host/thread.h"

/* Returns 0 or a negative errno, as wick_label_set does. An empty value clears the label. With a
 * `scope`, remembers there what the label was. */
int wp_label_set(struct wp_thread *thread, const char *key, const char *value,
                 struct wick_label_scope *scope);
/* Puts that back. */
void wp_label_restore(struct wp_thread *thread, struct wick_label_scope *scope);
void wp_labels_clear(struct wp_thread *thread);

/* Writes all of a thread's labels to `to`, unless that is NULL, and returns their size. */
size_t wp_labels_pack(const struct wp_thread *thread, char *to);
/* Makes those its only ones. */
void wp_labels_unpack(struct wp_thread *thread, const char *from, size_t size);

/* The thread's labels as an entry of the store, or 0 when it has none. `space` is 4096 bytes. */
wp_ref wp_labels_in_store(const struct wp_thread *thread, struct wp_writing *writing, char *space);
