/* The sections of the report, in text and in JSON. Ordinary code. */
#pragma once

#include "options/options.h"
#include "reader/analysis/label_groups.h"
#include "reader/view/page.h"

struct wp_section {
    bool (*applies)(const struct wp_measure *measure);
    /* Returns whether a table of functions would say more, where there is room for one. */
    bool (*text)(struct wp_page *page, struct wp_stacks *stacks, const struct wp_options *options,
                 const struct wp_measure *measure);
    /* Each may be NULL. They add members, with at most `rows` in a list: to the object of one part
     * of a type, and to that of the whole profile. */
    void (*json_part)(struct wp_buffer *out, struct wp_stacks *stacks,
                      const struct wp_measure *measure, const struct wp_part *part, size_t rows);
    void (*json_whole)(struct wp_buffer *out, struct wp_stacks *stacks, size_t rows);
    bool covers_all; /* the text for one of its types covers the others too */
};

/* Ended by NULL. */
extern const struct wp_section *const wp_sections[];
extern const struct wp_section wp_locks_section, wp_open_waits_section, wp_states_section,
    wp_memory_section, wp_functions_section;

/* The first that applies. The functions' applies to anything. */
const struct wp_section *wp_section_for(const struct wp_measure *measure);

/* A part after the first starts at this many ranks for each one before it. */
enum { WP_PART_RANKS = 2 };

/* Starts the title of the part at this position, of `count`. */
void wp_section_put_title(struct wp_page *page, const char *title, size_t position, size_t count,
                          size_t rank);

/* Ends the title of one part of a type, and adds its rows from `rank` on. */
typedef void wp_part_writer(struct wp_page *page, struct wp_stacks *stacks,
                            const struct wp_options *options, const struct wp_measure *measure,
                            const struct wp_part *part, size_t rank, bool is_first);

/* Gives each part of a type its title and its rows. */
void wp_section_put_parts(struct wp_page *page, struct wp_stacks *stacks,
                          const struct wp_options *options, const struct wp_measure *measure,
                          wp_part_writer *write, size_t first_rank);

wp_part_writer wp_put_functions;

/* These come before every section. */
void wp_put_elapsed(struct wp_page *page, const struct wp_profile *profile);
bool wp_put_deadlocks(struct wp_page *page, struct wp_stacks *stacks); /* were there any? */
void wp_put_spell(struct wp_page *page, struct wp_stacks *stacks);
/* "elapsed" and "worst_spell". */
void wp_json_time(struct wp_buffer *out, struct wp_stacks *stacks);
