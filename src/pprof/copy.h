/* Copies parts of one profile into another, which gets only what its samples use. Filters, merges
 * and deltas are loops over this. Ordinary code. Running out of memory sets `to->failed`. */
#pragma once

#include "pprof/profile.h"

struct wp_copy {
    const struct wp_profile *from;
    struct wp_profile *to;
    bool addresses_only; /* leave out the lines of locations that have an address */

    /* Positions in `to` by positions in `from`; 0 until first used. */
    uint32_t *strings, *mappings, *functions;
    /* The same. Set an element beforehand to replace that location, or to WP_COPY_DROP. */
    uint32_t *locations;

    WP_VEC(uint32_t) frames;
    WP_VEC(struct wp_label) labels;
    WP_VEC(struct wp_line) lines;
};

#define WP_COPY_DROP UINT32_MAX

/* Also copies the first mapping, which is the executable's. `from` must not change until
 * wp_copy_end, which is called even when this returns false for lack of memory. */
bool wp_copy_begin(struct wp_copy *copy, const struct wp_profile *from, struct wp_profile *to);
/* The same with no mapping copied, for a caller that sets `mappings`. Addresses move with them. */
bool wp_copy_begin_bare(struct wp_copy *copy, const struct wp_profile *from, struct wp_profile *to);
void wp_copy_end(struct wp_copy *copy);

/* Times, levels, period, comments, frame patterns and the default column's name; not the columns.
 */
void wp_copy_header(struct wp_copy *copy);

uint32_t wp_copy_string(struct wp_copy *copy, uint32_t string);
uint32_t wp_copy_mapping(struct wp_copy *copy, uint32_t mapping);
uint32_t wp_copy_function(struct wp_copy *copy, uint32_t function);
uint32_t wp_copy_location(struct wp_copy *copy, uint32_t location);

/* Puts a sample's stack and labels, as `to` names them, in copy->frames and copy->labels, where
 * the caller may edit them. */
void wp_copy_load(struct wp_copy *copy, size_t sample);
/* wp_profile_add_sample with copy->frames and copy->labels. */
int64_t *wp_copy_store(struct wp_copy *copy);
/* Both. No values are copied: the caller adds to those returned, unless NULL. */
int64_t *wp_copy_sample(struct wp_copy *copy, size_t sample);

/* Adds a column like one of `from`, and returns its position as wp_profile_add_column does. */
int wp_column_add_like(struct wp_profile *to, const struct wp_profile *from, size_t column);

/* Adds a sample's value, with its error and its moments, to `sum`, which is one of the values of
 * `to`. A sum stops at the ends of its range. */
void wp_copy_value(struct wp_copy *copy, size_t sample, size_t column, int64_t *sum);
/* Only the moments, each `factor` times as large. */
void wp_copy_moments(struct wp_copy *copy, size_t sample, size_t column, const int64_t *sum,
                     double factor);
/* wp_copy_value for each column, where `to` has the same ones. `sums` may be NULL. */
void wp_copy_values(struct wp_copy *copy, size_t sample, int64_t *sums);
