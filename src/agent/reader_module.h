/* Making profiles inside the host, with the reader module. Ordinary code. */
#pragma once

#include "reader/module.h"

struct wp_reader_module {
    const struct wp_reader_table *module;
    struct wp_collector *collector;
    struct wp_source *source;
    struct wp_dumper *dumper;
};

/* Loads the module and connects it to the store, the first time. Under the reading lock.
 * -ENODATA when nothing was ever started. */
int wp_reader_module_open(const struct wp_reader_module **reading, struct wp_error *error);
bool wp_reader_module_is_open(void);

/* Refuses bad outputs. It needs no store. Under the reading lock. */
int wp_reader_module_check_outputs(struct wp_error *error);

/* Runs `work` under the reading lock, where it has a large stack and its files are safe from the
 * host's other threads, and returns its result. */
typedef int wp_reader_module_work(const struct wp_reader_module *reading, void *context,
                                  struct wp_error *error);
int wp_reader_module_run(wp_reader_module_work *work, void *context, struct wp_error *error);

/* Only opens, and copies what is recorded elsewhere, as every run does first. */
int wp_reader_module_catch_up(struct wp_error *error);

/* Writes a dump to `pattern`, or with NULL to the outputs. `flags` are WP_READ_ flags. */
int wp_reader_module_dump(const char *pattern, uint32_t flags, struct wp_error *error);
/* To the outputs, or failing that elsewhere. */
int wp_reader_module_dump_last(struct wp_error *error);

/* Loads what the endpoints and pushes need. */
int wp_reader_module_load_net(struct wp_error *error);

/* Writes a dump, and keeps its files open for later ones. */
void wp_reader_module_keep_files(void);

void wp_reader_module_set_frame_callback(wick_frame_fn *callback, void *user);

/* In a child, whose store is another. Signal-safe. */
void wp_reader_module_forked(void);
