/* Turns wickprof's columns into the separate profiles that Go's tools expect. Ordinary code. */
#pragma once

#include "base/sample_types.h"
#include "options/options.h"
#include "pprof/copy.h"

struct wp_go_profile {
    const struct wp_group_info *group;
    uint32_t types;
    struct wp_go_profile_column {
        const char *name, *unit; /* the name is NULL after the last */
        enum wp_type from;
    } columns[WP_TYPE_COUNT + 2];
};

/* One for each group. */
extern const struct wp_go_profile *const wp_go_profiles;

/* An empty profile with the shape's columns for `types`, or NULL for lack of memory. */
struct wp_profile *wp_go_profile_new(const struct wp_go_profile *shape, uint32_t types,
                                     const struct wp_options *options);

struct wp_shaping {
    const struct wp_go_profile *shape;
    uint32_t types; /* the values to take */
    bool subtract;
    bool id_labels;     /* keep pids, tids, trace ids and lock addresses */
    bool moment_labels; /* keep span ids and numbers, which do not last from read to read */
    /* May change copy->frames and copy->labels before a sample is stored; may be NULL. */
    void (*edit)(struct wp_copy *copy, void *user);
    void *user;
};

/* Adds the samples of `from` to `to`, which came from wp_go_profile_new, and takes its times, rates
 * and comments. Running out of memory sets `to->failed`. */
void wp_go_profile_add(const struct wp_shaping *shaping, const struct wp_profile *from,
                       struct wp_profile *to);

/* Alloy tells stacks apart by their addresses alone, so this gives each frame that is only a name
 * an address that follows from the name. Nothing may be added to the profile afterwards. */
void wp_go_profile_give_addresses(struct wp_profile *profile);
