/* From a store's stacks and labels to a profile's. Ordinary code, under the collector's lock. */
#pragma once

#include "collect/feed.h"

/* The module's mapping, with its file pinned; NULL if the entry is corrupt. */
const struct wp_fed_module *wp_translate_module(struct wp_feed *feed, wp_ref module);

/* The position of the tally's sample for a counter, or false for lack of memory. */
bool wp_translate_counter(struct wp_feed *feed, const struct wp_counter_key *key, uint32_t *sample);
