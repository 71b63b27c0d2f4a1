/* Keeps the totals within their budget. Ordinary code, under the collector's lock. */
#pragma once

#include "reader/collect/totals.h"

/* If they are over it, folds the old and small samples until half of it is free. The profile is
 * then another, and every position in it has changed. */
void wp_compact_if_large(struct wp_totals *totals);
