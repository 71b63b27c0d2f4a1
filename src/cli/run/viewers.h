/* Answers `wickprof dump` and `top` from a collector's totals. Ordinary code. */
#pragma once

#include "cli/common/view_protocol.h"
#include "pprof/cursor.h"
#include "reader/collect/collector.h"

struct wp_viewer {
    int connection;
    pid_t pid; /* it sees this process and its descendants */
    struct wp_cursor *cursors[WP_VIEW_CURSORS];
};

/* The first answer, or with `is_there` false a refusal. False if the viewer is done with. */
bool wp_viewer_greet(const struct wp_viewer *viewer, struct wp_collector *collector, bool is_there);

/* Answers the question that has come, likewise. */
bool wp_viewer_answer(struct wp_viewer *viewer, struct wp_collector *collector,
                      struct wp_process_choice choice, bool is_there);

/* The connection stays the caller's. */
void wp_viewer_free(struct wp_viewer *viewer);
