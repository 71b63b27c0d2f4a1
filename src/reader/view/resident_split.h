/* The head of the report's memory section: a process's size, and the few lines that add up to it.
 * Ordinary code. */
#pragma once

#include "reader/analysis/memory.h"
#include "reader/view/page.h"

/* What shares are of: the kernel's figure for one process, or else the part's total. */
double wp_resident_whole(const struct wp_residence *residence, const struct wp_part *part);

/* Ends the title, and adds the split: a line for each large kind of page, or with `is_brief` one
 * line in all. */
void wp_put_resident_split(struct wp_page *page, const struct wp_profile *profile,
                           const struct wp_residence *residence, const struct wp_part *part,
                           size_t rank, bool is_brief);
