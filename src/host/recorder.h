/* What the agent knows of a recorder. Each has one such object, and any function may be NULL.
 * `types` is always the part of the running types that it serves. Ordinary code, except as noted.
 */
#pragma once

#include "base/sample_types.h"
#include "options/options.h"

struct wp_reader_table;

struct wp_recorder {
    uint32_t serves; /* its own types, and those of others that it helps */
    /* The options that cannot change while it runs for one of `tuned`, or with 0 for any. */
    const char *const *options;
    uint32_t tuned;

    /* In the constructor, whatever is to be recorded. */
    void (*load)(void);
    /* The types that it takes over from the other recorders in this process. */
    uint32_t (*takes)(void);
    /* Those of `types` that cannot work here, with the cause and the remedy. Unless they
     * `are_named`, that includes any which could disturb the host. */
    uint32_t (*unavailable)(uint32_t types, bool are_named, struct wp_error *why);

    /* The groups of hooks that `types` need. `prepare` comes before those go on, and `apply` after.
     */
    uint32_t (*hooks)(uint32_t types);
    int (*prepare)(uint32_t types, const struct wp_options *options, struct wp_error *error);
    int (*apply)(uint32_t types, const struct wp_options *options, struct wp_error *error);

    /* Before a read. `refresh` is signal-safe. `copy` is for samples that are kept elsewhere, and
     * runs under the reading lock, also every second or so. */
    void (*refresh)(void);
    int (*copy)(const struct wp_reader_table *reader, struct wp_error *error);
    /* Takes in the threads that were found where our hook cannot see them start. */
    void (*cover_threads)(void);

    /* In a child, before and after it gets its store. Signal-safe. */
    void (*forked)(void);
    void (*restart)(uint32_t types, const struct wp_options *options);
    /* For a recorder with a thread: ends it, and starts it again. The second follows a fork too. */
    void (*pause)(void);
    void (*resume)(uint32_t types, const struct wp_options *options);
};

/* Returns `types`, with the reason, if the host's calls to `function` do not come to us; else 0. */
uint32_t wp_recorder_lacks_hook(uint32_t types, const char *function, struct wp_error *why);
