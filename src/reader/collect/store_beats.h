/* Gives the growth of a store's counters its place on the time axis. Ordinary code, under the
 * collector's lock. */
#pragma once

#include "reader/collect/store_reader.h"

/* Whether so many are unread that some may soon be overwritten, and whether any have been since the
 * last refresh. These need only the header. */
bool wp_store_beats_are_pressing(const struct wp_store_reader *reader);
bool wp_store_beats_were_lost(const struct wp_store_reader *reader);

/* Reads the beats before `head`, and the counters that they are of. */
void wp_store_beats_read(struct wp_store_reader *reader, uint64_t head);

/* After every counter has been read, in a refresh that began at `began`. What no beat told of is
 * spread over the time in which it must have come. */
void wp_store_beats_spread_the_rest(struct wp_store_reader *reader, int64_t began);
