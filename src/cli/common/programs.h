/* Finds a program as a shell would, and our own library. Ordinary code. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "base/error.h"

#define WP_LIBRARY_FILE "libwickprof.so.0"

/* Each fills in `path`, and returns 0 or the errno that exec would give. The first does not search.
 */
int wp_program_at(const char *name, char path[PATH_MAX]);
int wp_program_find(const char *name, char path[PATH_MAX]);

bool wp_is_runnable(const char *name);

/* Finds the library that was installed with this command, wherever that is now. */
int wp_find_our_library(char path[static PATH_MAX], struct wp_error *error);

/* The archive has a library for glibc and one for musl. On a machine that has both, this turns the
 * `path` of ours into one by which each loader finds its own. Otherwise it returns false. */
bool wp_find_either_library(char path[static PATH_MAX]);
