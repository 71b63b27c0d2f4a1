/* Users' text as UTF-8, in any locale, and what of it may be shown. Ordinary code. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

#define WP_REPLACEMENT "\xef\xbf\xbd"

struct wp_character {
    uint32_t code; /* U+FFFD for a byte that belongs to no character */
    size_t size;
    bool is_valid;
    bool is_safe; /* valid, and neither a control nor a mark that reorders text */
};

/* The character that starts the NUL-ended text. Every text output decides by this. */
struct wp_character wp_character_at(const char *text);

/* Puts '?' for each character that is not safe, and returns the new length. */
size_t wp_text_make_safe(char *text);
/* Appends the text in that form. */
void wp_put_safe(struct wp_buffer *out, const char *text);

/* Appends the text with U+FFFD for each character that is not valid. */
void wp_put_utf8(struct wp_buffer *out, const char *text);
