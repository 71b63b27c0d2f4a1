/* The parts of the page's data, in the shape that web/data.js states. Ordinary code.
 *
 * Each wp_html_put_ function appends members to the object that html.c has begun. */
#pragma once

#include "options/options.h"
#include "reader/analysis/changes.h"
#include "reader/analysis/locks.h"
#include "reader/view/json.h"

struct wp_html {
    struct wp_buffer *out;
    const struct wp_options *options;
    struct wp_stacks *stacks;
    struct wp_changes *changes; /* NULL unless it is a comparison */
    struct wp_locks locks;      /* none in a comparison */
};

/* These append elements of an array. */
void wp_html_number(struct wp_buffer *out, int64_t value);
void wp_html_text(struct wp_buffer *out, const char *text);

void wp_html_put_stacks(struct wp_html *html);
void wp_html_put_columns(struct wp_html *html);
void wp_html_put_facets(struct wp_html *html);
void wp_html_put_locks(struct wp_html *html);
void wp_html_put_findings(struct wp_html *html);
void wp_html_put_timeline(struct wp_html *html);
void wp_html_put_source(struct wp_html *html);
