/* What every view says about a profile as a whole. Ordinary code. */
#pragma once

#include <string.h>

#include "base/buffer.h"
#include "reader/analysis/stacks.h"

/* The main program's name, or "profile". It is the user's text, as are the warnings. */
const char *wp_program_name(const struct wp_profile *profile);

/* "12.5 s, 2 processes, 9 threads", or as much of it as is known. */
struct wp_phrase wp_extent(struct wp_stacks *stacks);

/* Appends the warnings, each with its remedy and ended by a NUL. A `live` view, whose windows are
 * short by design, gets none about few samples. */
void wp_put_warnings(struct wp_buffer *out, struct wp_stacks *stacks, bool live);

/* Only those that the profile carries as comments. */
void wp_put_comment_warnings(struct wp_buffer *out, const struct wp_profile *profile);

/* Appends one more, as printf would. */
#define wp_warn(out, ...) (wp_buffer_printf(out, __VA_ARGS__), wp_buffer_putc(out, 0))

#define WP_EACH_WARNING(warning, buffer)                                                           \
    for (const char *warning = (buffer)->data;                                                     \
         warning && warning < (buffer)->data + (buffer)->size; warning += strlen(warning) + 1)
