/* The cause of a failure, in words for the user. Ordinary code. */
#pragma once

#include "base/compiler.h"

struct wp_error {
    char text[1024];
};

/* Describes a failure and returns -code, for `return wp_fail(error, EINVAL, ...)`.
 * `error` may be NULL, and its present text may be one of the arguments. */
int wp_fail(struct wp_error *error, int code, const char *format, ...) WP_PRINTF(3);
