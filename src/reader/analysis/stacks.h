/* A profile's stacks as the views read them: inline frames laid flat, functions known by name, and
 * a name for every address. Ordinary code.
 *
 * When memory runs out, here or in anything built on a wp_stacks, `failed` stays set and results
 * are empty, so a view checks once, with wp_stacks_end. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "pprof/profile.h"

/* A deeper stack keeps its leaf end, under [truncated]. */
enum { WP_STACK_MAX = 16384 };

struct wp_name {
    const char *text, *library; /* the library's base name, or "" */
    const char *plain;          /* the text, without the file that tells it from namesakes */
    bool unnamed;               /* only an address */
    bool is_group;              /* the root frame that group_by adds */
    uint32_t binary, file;      /* strings of the profile: where it was linked, and defined */
    int32_t start_line;         /* in that file; 0 if unknown */
    bool is_own_wrapper;        /* the user said so */
    bool traits_known;
    uint8_t traits;
};

/* A line of a function. */
struct wp_site {
    uint32_t name;
    uint32_t file; /* a string of the profile */
    int32_t line;
    uint32_t inlined;
};

struct wp_stacks {
    const struct wp_profile *profile;
    WP_VEC(struct wp_name) names; /* position 0 is unused, as in `sites` */
    WP_VEC(struct wp_site) sites;
    uint32_t *stack; /* sites, leaf first; filled by wp_stacks_load */
    bool failed;

    struct wp_profile *texts; /* holds the names: a name's position is that of its string */
    struct wp_index site_index;
    uint32_t *first_site; /* by location, a position in location_sites */
    WP_VEC(uint32_t) location_sites;
    uint32_t unknown_site, truncated_site;
    bool stable_names, has_own_wrappers;
};

/* With `stable_names`, functions are known by the names that survive a rebuild. Returns false when
 * memory ran out; wp_stacks_end is called either way. */
bool wp_stacks_begin(struct wp_stacks *stacks, const struct wp_profile *profile, bool stable_names);
/* -ENOMEM if memory ran out at any point, for `out` too unless it is NULL; else 0. */
int wp_stacks_end(struct wp_stacks *stacks, const struct wp_buffer *out, struct wp_error *error);

/* Finds or adds a name, and returns its position. `library` must outlast the stacks. */
uint32_t wp_stacks_add_name(struct wp_stacks *stacks, const char *text, const char *library);

/* A site's position, or 0. */
uint32_t wp_stacks_find_site(const struct wp_stacks *stacks, struct wp_site site);

/* calloc that sets `failed`. */
void *wp_stacks_calloc(struct wp_stacks *stacks, size_t count, size_t size);

/* Fills stacks->stack and returns its depth, which is at least 1. */
size_t wp_stacks_load(struct wp_stacks *stacks, size_t sample);

/* How many frames at the leaf of the loaded stack are charged to their caller: the user's own
 * wrappers with all that they call, and those with the `wrapper` trait (0 for none). Never all. */
size_t wp_stacks_skip(struct wp_stacks *stacks, size_t depth, unsigned wrapper);

/* The wp_trait flags of a site's function. */
unsigned wp_site_traits(struct wp_stacks *stacks, uint32_t site);

WP_INLINE const struct wp_name *wp_site_name(const struct wp_stacks *stacks, uint32_t site) {
    return &stacks->names.items[stacks->sites.items[site].name];
}

struct wp_phrase {
    char text[128];
};

/* "file.c:12", else the library, else "". */
struct wp_phrase wp_site_place(const struct wp_stacks *stacks, uint32_t site);
