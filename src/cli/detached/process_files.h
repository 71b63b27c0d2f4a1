/* The files of one process under a plain preload. Ordinary code, for one thread. */
#pragma once

#include "cli/run/process_tree.h"
#include "reader/output/dumper.h"

struct wp_file_settings {
    const struct wp_options *options;
    struct wp_symbolizer *symbolizer; /* for all processes, which mostly map the same files */
    pid_t first;                      /* the process whose files need no pid in their names, or 0 */
    const char *directory;            /* where profiling began, or NULL for our own */
    struct wp_dump_tree *tree;
};

/* Reads the member's store into its files from now on, beside those of the programs that it has
 * been. */
int wp_process_files_begin(const struct wp_file_settings *settings, struct wp_member *member,
                           int executable, struct wp_error *error);
void wp_process_files_tend(const struct wp_file_settings *settings, struct wp_member *member,
                           size_t members);
void wp_process_files_hold(struct wp_member *member, struct wp_loaded_library library);
bool wp_process_files_catch_up(void *member);
/* Returns when to do it again. */
uint64_t wp_process_files_watch(struct wp_member *member, size_t members);

/* Writes the next dump; the last, if the member is exiting. Only one that the process asked for
 * scans it for leaks. */
int wp_process_files_write(struct wp_member *member, bool is_requested, struct wp_error *error);

/* The store is about to go. Unless the process goes on, its files are let go of, and with `writes`
 * first get the last dump that it did not ask for. */
void wp_process_files_end(struct wp_member *member, const char *how, bool goes_on, bool writes);
