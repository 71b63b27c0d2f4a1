/* The cause of a failure, in words for the user. Ordinary code. */
#pragma once

#include "base/compiler.h"

struct wp_error {
    char text[1024];
};

/* Describes a failure and returns -code, for `return wp_fail(error, EINVAL, ...)`.
 * `error` may be NULL, and its present text may be one of the arguments. */
int wp_fail(struct wp_error *error, int code, const char *format, ...) WP_PRINTF(3);

/* For strerror, which takes the locale's locks. If a thread of ours held them while the host
 * forked, the child would hang in its next setlocale. */
const char *wp_error_text(int code);
