/* The lines that `wickprof doctor` prints. Ordinary code. */
#pragma once

#include "base/compiler.h"

enum wp_verdict { WP_WORKS, WP_WORKS_IN_PART, WP_DOES_NOT_WORK };

/* Both write to standard output, with control characters as '?'. */
void wp_print_heading(const char *text);
void wp_print_finding(enum wp_verdict verdict, const char *subject, const char *format, ...)
    WP_PRINTF(3);
