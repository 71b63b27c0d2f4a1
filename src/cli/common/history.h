/* A command's inputs, read as one profile of a period. Ordinary code. */
#pragma once

#include "cli/common/input_files.h"
#include "cli/common/inputs.h"
#include "cli/common/period.h"
#include "reader/analysis/history_plan.h"

struct wp_history {
    struct wp_inputs inputs;
    struct wp_input_files files;
    const char *name; /* for messages */
    bool is_stretch;  /* the last read gave a stretch of something longer, not a whole recording */

    struct wp_dump *dumps;    /* one for each file, once they are surveyed */
    struct wp_profile **kept; /* likewise: what was decoded for its outline, or NULL */
    size_t kept_bytes;
    size_t unreadable;
    struct wp_error first_trouble;
};

/* Lists the files, and reads none. wp_history_close is called whatever happens. */
int wp_history_open(struct wp_history *history, char *const *operands, int count,
                    const struct wp_options *options, struct wp_error *error);
void wp_history_close(struct wp_history *history);

/* From the earliest start to the latest end. */
int wp_history_span(struct wp_history *history, struct wp_time_range *span, struct wp_error *error);

/* The caller frees *profile, whatever happens. */
int wp_history_read(struct wp_history *history, const struct wp_period *period,
                    struct wp_profile **profile, struct wp_error *error);
