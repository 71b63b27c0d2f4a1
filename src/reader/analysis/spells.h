/* The stretch of a profile's time that differs most from the rest. Ordinary code. */
#pragma once

#include "pprof/timeline.h"
#include "reader/analysis/measures.h"
#include "reader/analysis/stacks.h"

struct wp_spell {
    struct wp_time_range range;
    struct wp_measure measure; /* of CPU, holding, wall for a sleep, or allocation */
    int64_t amount;            /* in the range */
    uint32_t site;             /* the one that has most of that */
    size_t alike;              /* how many such stretches there are, with this one */
};

/* False if nothing stands out. */
bool wp_worst_spell(struct wp_stacks *stacks, struct wp_spell *spell);
