/* One group's cumulative profile as scrapers have seen it, in a bounded number of samples.
 * Ordinary code, for one thread at a time.
 *
 * A scraper subtracts each answer from the next, stack by stack, so pruning each anew would move
 * counts between stacks and have them sent twice. Here a count stays where it was first put, and
 * only what is new since the last scrape is folded. Gauges are pruned afresh. */
#pragma once

#include "reader/net/go_profile.h"

struct wp_served_totals;

/* Both profiles come from wp_go_profile_new. `change` has the counters since the last call, and
 * `answer` the gauges, within the limits. The answer is replaced with one that has the totals too,
 * or gets `failed`; after that the totals are fit only to be freed. *totals is NULL at first. */
void wp_served_totals_update(struct wp_served_totals **totals, const struct wp_go_profile *shape,
                             const struct wp_profile *change, struct wp_profile **answer);
void wp_served_totals_free(struct wp_served_totals *totals);
