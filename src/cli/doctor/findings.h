/* The lines that `wickprof doctor` prints. Ordinary code. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

enum wp_verdict { WP_WORKS, WP_WORKS_IN_PART, WP_DOES_NOT_WORK };

/* From now on, findings are kept for wp_print_json, which fails if they cannot be written. */
void wp_keep_findings(void);
int wp_print_json(bool works, struct wp_error *error);

/* Otherwise both write to standard output, with control characters as '?'. */
void wp_print_heading(const char *text);
void wp_print_finding(enum wp_verdict verdict, const char *subject, const char *format, ...)
    WP_PRINTF(3);
