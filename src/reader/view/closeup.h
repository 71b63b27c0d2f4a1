/* The views that take the summary's place: a function's lines, its callers, and whole stacks.
 * Ordinary code. */
#pragma once

#include "reader/analysis/function_detail.h"
#include "reader/analysis/source_files.h"
#include "reader/view/page.h"

/* What one table is about: a part of a type and, unless the view is of stacks, a function. */
struct wp_closeup_subject {
    struct wp_stacks *stacks;
    struct wp_source_files *sources;
    struct wp_buffer *warnings;
    const struct wp_measure *measure;
    const struct wp_part *part;
    uint32_t name;
    struct wp_function_detail detail;
};

struct wp_closeup {
    const char *key; /* of its array in JSON */
    /* Adds the lines under the title, of which about `height` are its share of the screen. */
    void (*text)(struct wp_page *page, const struct wp_closeup_subject *subject, size_t height);
    /* Adds members to the table's object, with at most `rows` in a list. */
    void (*json)(struct wp_buffer *out, const struct wp_closeup_subject *subject, size_t rows);
};

extern const struct wp_closeup wp_lines_closeup, wp_callers_closeup, wp_stacks_closeup;

/* The one that the options ask for, or NULL. */
const struct wp_closeup *wp_closeup_of(const struct wp_options *options);

/* These add its tables, and fail if no function has the name that was given. */
int wp_put_closeup(struct wp_page *page, struct wp_stacks *stacks, const struct wp_options *options,
                   struct wp_buffer *warnings, struct wp_error *error);
int wp_json_closeup(struct wp_buffer *out, struct wp_stacks *stacks,
                    const struct wp_options *options, struct wp_buffer *warnings,
                    struct wp_error *error);
