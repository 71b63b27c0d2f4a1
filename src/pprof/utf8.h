/* UTF-8. Ordinary code. */
#pragma once

#include "base/buffer.h"

/* The length of the valid character that starts the NUL-ended text, or 0. */
size_t wp_utf8_length(const char *text);

/* Appends the text with U+FFFD for each byte that belongs to no valid character. */
void wp_utf8_append(struct wp_buffer *out, const char *text);
