/* Making profiles inside the host, with the reader module. Ordinary code. */
#pragma once

#include "collect/module.h"

struct wp_reading {
    const struct wp_module_table *module;
    struct wp_collector *collector;
    struct wp_source *source;
    struct wp_dumper *dumper;
};

/* Loads the module and connects it to the store, the first time. Under the reading lock.
 * -ENODATA when nothing was ever started. */
int wp_reading_open(const struct wp_reading **reading, struct wp_error *error);
bool wp_reading_is_open(void);

/* Refuses bad outputs. It needs no store. Under the reading lock. */
int wp_reading_check_outputs(struct wp_error *error);

/* Runs `work` under the reading lock, where it has a large stack and its files are safe from the
 * host's other threads, and returns its result. */
typedef int wp_reading_work(const struct wp_reading *reading, void *context,
                            struct wp_error *error);
int wp_reading_run(wp_reading_work *work, void *context, struct wp_error *error);

/* Only opens, and copies what is recorded elsewhere, as every run does first. */
int wp_reading_catch_up(struct wp_error *error);

/* Writes a dump to `pattern`, or with NULL to the outputs. `flags` are WP_READ_ flags. */
int wp_reading_dump(const char *pattern, uint32_t flags, struct wp_error *error);

/* Loads what the endpoints and pushes need. */
int wp_reading_load_net(struct wp_error *error);

/* Writes a dump, and keeps its files open for later ones. */
void wp_reading_keep_files(void);

void wp_reading_set_frame_callback(wick_frame_fn *callback, void *user);

/* In a child, whose store is another. Signal-safe. */
void wp_reading_forked(void);
