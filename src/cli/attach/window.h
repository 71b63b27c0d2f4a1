/* Another source, seen from some moment to a later one. Ordinary code. */
#pragma once

#include "pprof/source.h"

/* Start with a zeroed one. */
struct wp_window {
    struct wp_source source;
    struct wp_source *whole;
    struct wp_cursor *start; /* NULL for the source's own */
    _Atomic int64_t end;     /* since the epoch, once nothing is recorded any more */
};

void wp_window_open(struct wp_window *window, struct wp_source *whole);

/* Leaves out all that has been recorded so far. */
int wp_window_begin_now(struct wp_window *window, struct wp_error *error);
