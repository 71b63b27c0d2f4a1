/* The values of options marked WP_SECRET. Ordinary code. No error here quotes one. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "options/options.h"

/* Sets `secret` to `value`, or for "@FILE" to the file's one line. Call it at each use: it follows
 * a file that is rotated, and gives the last good line while the file is gone, half written or
 * closed to us. A value is refused if it is empty or could break out of a header. `option` is the
 * name for the error. */
int wp_secret_read(const char *option, const char *value, struct wp_buffer *secret,
                   struct wp_error *error);

/* Compares in a time that does not depend on where they differ. */
bool wp_secret_equals(const struct wp_buffer *secret, const char *offered);

/* Whether `text` holds a secret option's value, or the password or header value within one. */
bool wp_secret_appears_in(const struct wp_options *options, const char *text);
