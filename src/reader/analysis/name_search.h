/* The functions that a user means by a name or a pattern. Ordinary code. */
#pragma once

#include <regex.h>

#include "reader/analysis/stacks.h"

/* Compiles the value of an option. The error names the option. */
int wp_pattern_compile(regex_t *regex, const char *option, const char *pattern,
                       struct wp_error *error);
bool wp_pattern_matches(const regex_t *regex, const struct wp_name *name);

struct wp_match {
    uint32_t name;
    double share; /* the largest that its stacks have of any column */
};

typedef WP_VEC(struct wp_match) wp_matches;

/* Finds the functions with any cost that have this very name; failing that, this name without its
 * parameters and template arguments, or its namespaces too; failing that, a name that it matches as
 * a pattern. The costliest comes first. If there is none, the error names the nearest. The caller
 * frees matches->items, whatever happens. */
int wp_matches_find(wp_matches *matches, struct wp_stacks *stacks, const char *wanted,
                    struct wp_error *error);

/* Appends "; did you mean a, b or c?" with the names nearest to this one, or else `otherwise`. */
void wp_put_nearest_names(struct wp_buffer *out, const struct wp_stacks *stacks, const char *wanted,
                          const char *otherwise);
