/* Gives names to a profile's addresses. Ordinary code, for one thread at a time.
 *
 * A mapping's file is an ELF path, "[vdso]", or "/tmp/perf-PID.map" for a process's generated code
 * (start 0, so addresses are as in that file). Files stay mapped from one call to the next, and no
 * descriptor stays open between calls. Naming needs 512 KiB of stack, for libdw and the demangler;
 * pinning needs little. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "options/options.h"
#include "pprof/profile.h"

struct wp_symbolizer;

/* `detail` is not WP_SYMBOLS_AUTO. `debug_dirs` may be NULL, and is copied. NULL for lack of
 * memory. */
struct wp_symbolizer *wp_symbolizer_new(enum wp_symbols detail, const struct wp_list *debug_dirs);
void wp_symbolizer_free(struct wp_symbolizer *symbolizer);

/* Loads the libraries for WP_SYMBOLS_FULL now, rather than on the thread that first needs them. */
void wp_symbolizer_load(void);

/* For somebody who waits at a terminal. */
#define WP_DOWNLOAD_PATIENCE (3 * WP_SECOND)

/* How many nanoseconds a silent debuginfod server is waited for; at first, a minute. */
void wp_symbolizer_set_patience(struct wp_symbolizer *symbolizer, uint64_t patience);

/* Whether files have arrived that it went on without, so that naming everything again is worth it.
 */
bool wp_symbolizer_catch_up(struct wp_symbolizer *symbolizer);

/* Maps a file now, so that it can be read after it is deleted, replaced or out of reach. When `pid`
 * is not 0, that process's root, executable and mapped files are tried too. When `fd` is not -1 it
 * is tried first, and stays the caller's. Cheap when the file is mapped already. For a file with no
 * build id, gives a number that tells it from others that have had its path; else 0. */
uint64_t wp_symbolizer_pin(struct wp_symbolizer *symbolizer, const char *path, const char *build_id,
                           pid_t pid, int fd);

/* Undoes one pin, when its process has no more use for the file. A file with no pin is idle: once
 * its addresses have names it should be released, so that it can be unmounted and its space reused.
 * One with no build id is overdue, since it would be taken for its successor. */
void wp_symbolizer_unpin(struct wp_symbolizer *symbolizer, const char *path, const char *build_id);
bool wp_symbolizer_has_idle(const struct wp_symbolizer *symbolizer);
bool wp_symbolizer_has_overdue(const struct wp_symbolizer *symbolizer);
void wp_symbolizer_release_idle(struct wp_symbolizer *symbolizer);

/* Sets the lines of every location from `first_location` on that has a mapping, and the mappings'
 * has_ flags. Locations that have lines keep them unless more is known. Code with no name is named
 * after its function's place, as "liblzma.so.5+0x1a2b0". Returns 0 or -ENOMEM. */
int wp_symbolize(struct wp_symbolizer *symbolizer, struct wp_profile *profile,
                 uint32_t first_location);

/* The same for all of a profile that was read from a file, `written` then or, if that is zero, at
 * an unknown time. A binary with no build id is not used if it is newer, unless it is in a debug
 * folder, nor if the profile's stacks do not fit its code. */
int wp_symbolize_stored(struct wp_symbolizer *symbolizer, struct wp_profile *profile,
                        struct timespec written);

/* Appends "name" or "name+0x28" for the variable at a link-time address, or returns false. */
bool wp_symbolizer_name_data(struct wp_symbolizer *symbolizer, const char *path,
                             const char *build_id, uint64_t address, struct wp_buffer *name);
