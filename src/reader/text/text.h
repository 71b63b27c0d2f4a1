/* Users' text made safe for terminals, XML and JSON, in any locale. Ordinary code.
 *
 * Bytes that are not UTF-8 become U+FFFD. So do control characters and the marks that reorder
 * text, except in JSON, which escapes them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/buffer.h"

/* The terminal cells that the text takes. */
size_t wp_text_width(const char *text);

void wp_put_plain(struct wp_buffer *out, const char *text);
/* The same in at most `width` cells, with ".." in place of the middle. Returns the cells used. */
size_t wp_put_fitted(struct wp_buffer *out, const char *text, size_t width);
/* The same with ".." in place of the end. */
void wp_put_cut(struct wp_buffer *out, const char *text, size_t width);

/* For XML and HTML text, and quoted attributes. */
void wp_put_xml(struct wp_buffer *out, const char *text);
/* A string with its quotes, which may also stand inside a <script> element. */
void wp_put_json(struct wp_buffer *out, const char *text);

/* Whether the whole text matches a pattern in which * stands for any run of bytes. */
bool wp_wildcard_matches(const char *pattern, const char *text);

/* What follows the last slash. */
const char *wp_base_name(const char *path);
