/* The names of output files: %p, %n, %e, %t and %%. Ordinary code. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/output_file.h"
#include "options/options.h"

#define WP_DEFAULT_OUTPUT "wickprof.pb.gz"

struct wp_naming {
    pid_t pid;
    const char *program;
    const char *directory; /* what a relative pattern is relative to; NULL for the present one */
    /* The file must not replace another process's, or an earlier dump. Where the pattern does not
     * see to that, the pid or the dump number goes before its suffix. */
    bool needs_pid, needs_number;
    unsigned taken; /* how many names were found taken; then "-2", "-3"... goes there too */
    const struct wp_file_owner *owner; /* on whose behalf it is written, or NULL */
};

/* Whether the pattern has this % field. */
bool wp_output_has(const char *pattern, char letter);

int wp_output_name(const char *pattern, const struct wp_naming *naming, unsigned number,
                   char path[static PATH_MAX], struct wp_error *error);

/* A shell pattern for the last part of every name that `pattern` can give, in any process. */
void wp_output_wildcard(const char *pattern, struct wp_buffer *out);

/* The highest dump number among the files that have this name with some number, or 0. */
unsigned wp_output_highest_number(const char *pattern, const struct wp_naming *naming);

/* The next of the `output` option's patterns, as wp_list_next, or the default if it has none. */
const char *wp_output_next(const struct wp_options *options, const char *pattern);

/* Refuses a bad pattern, format or filter, or a file that cannot be written. */
int wp_outputs_check(const struct wp_options *options, const struct wp_naming *naming,
                     struct wp_error *error);
