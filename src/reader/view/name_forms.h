/* Names as the scripts of the page and the flame graph get them. Ordinary code. */
#pragma once

#include "base/buffer.h"

/* Appends a JSON array: the name, and then ever shorter labels for a frame, so that a script takes
 * the first that fits and needs to know nothing of any language. */
void wp_put_name_forms(struct wp_buffer *out, const char *name);
