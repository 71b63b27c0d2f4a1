/* Times as people type them. Ordinary code, for a process in the C locale.
 *
 * Lengths are in nanoseconds, and instants in nanoseconds since the epoch. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* "90s", "1h30m", "2 days"; a bare number is seconds. */
bool wp_length_parse(const char *text, int64_t *length);

/* "-1h", "2 hours ago", "14:00", "yesterday 2pm", "2026-03-14T09:00Z", "14 Mar", "@1773478800".
 * It is local unless it names a zone. A time with no date is the first after `after`, or when that
 * is 0 the latest up to `now`. What could mean two instants is an error. The error's text is the
 * cause alone, for the caller to introduce. */
int wp_instant_parse(const char *text, int64_t now, int64_t after, int64_t *instant,
                     struct wp_error *error);

/* Whole days are counted on the local calendar, so that the clock reads the same. */
int64_t wp_instant_earlier(int64_t instant, int64_t length);
