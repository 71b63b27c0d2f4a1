#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/vec.h"

char *wp_buffer_reserve(struct wp_buffer *buffer, size_t size) {
    if (buffer->failed)
        return NULL;
    if (buffer->capacity - buffer->size <= size) {
        if (!wp_vec_grow(&buffer->data, &buffer->capacity, buffer->size + 1, size, 1)) {
            buffer->failed = true;
            return NULL;
        }
        buffer->data[buffer->size] = '\0';
    }
    return buffer->data + buffer->size;
}

void wp_buffer_commit(struct wp_buffer *buffer, size_t size) {
    buffer->size += size;
    buffer->data[buffer->size] = '\0';
}

void wp_buffer_append(struct wp_buffer *buffer, const void *bytes, size_t size) {
    char *room = wp_buffer_reserve(buffer, size);
    if (room && size) {
        memcpy(room, bytes, size);
        wp_buffer_commit(buffer, size);
    }
}

void wp_buffer_puts(struct wp_buffer *buffer, const char *text) {
    wp_buffer_append(buffer, text, strlen(text));
}

void wp_buffer_putc(struct wp_buffer *buffer, char c) {
    wp_buffer_append(buffer, &c, 1);
}

void wp_buffer_printf(struct wp_buffer *buffer, const char *format, ...) {
    for (size_t wanted = 128;;) {
        char *room = wp_buffer_reserve(buffer, wanted);
        if (!room)
            return;
        va_list args;
        va_start(args, format);
        int size = vsnprintf(room, wanted + 1, format, args);
        va_end(args);
        if (size < 0) {
            buffer->failed = true;
            return;
        }
        if ((size_t)size <= wanted) {
            wp_buffer_commit(buffer, (size_t)size);
            return;
        }
        wanted = (size_t)size;
    }
}

void wp_buffer_clear(struct wp_buffer *buffer) {
    buffer->size = 0;
    if (buffer->data)
        buffer->data[0] = '\0';
}

void wp_buffer_free(struct wp_buffer *buffer) {
    free(buffer->data);
    *buffer = (struct wp_buffer){0};
}
