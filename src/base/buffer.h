/* A growing run of bytes. Ordinary code.
 *
 * A zeroed buffer is empty. When memory runs out `failed` stays set and later appends do nothing,
 * so a writer checks once, at the end. A NUL follows the bytes whenever `data` is not NULL. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/compiler.h"

struct wp_buffer {
    char *data;
    size_t size, capacity;
    bool failed;
};

/* Returns room for `size` more bytes, or NULL; wp_buffer_commit says how many were used. */
char *wp_buffer_reserve(struct wp_buffer *buffer, size_t size);
void wp_buffer_commit(struct wp_buffer *buffer, size_t size);

void wp_buffer_append(struct wp_buffer *buffer, const void *bytes, size_t size);
void wp_buffer_puts(struct wp_buffer *buffer, const char *text);
void wp_buffer_putc(struct wp_buffer *buffer, char c);
void wp_buffer_printf(struct wp_buffer *buffer, const char *format, ...) WP_PRINTF(2);

/* Empties the buffer and keeps its memory. */
void wp_buffer_clear(struct wp_buffer *buffer);
void wp_buffer_free(struct wp_buffer *buffer);
