/* The pace at which a collector looks at its processes' size and threads, and saves a profile as
 * they grow or deadlock, in case it is killed with them. Ordinary code. Zeroed, both are due. */
#pragma once

#include "reader/collect/collector.h"
#include "reader/output/dumper.h"

struct wp_watching {
    uint64_t next_look, next_weighing, next_checkpoint;
    uint64_t checkpoint_cost;
    bool owes_checkpoint;
};

/* Does what is due, and returns when to come again. `crowd` is how many processes are watched like
 * this, by so many `collectors`. */
uint64_t wp_watching_step(struct wp_watching *watching, struct wp_collector *collector,
                          struct wp_dumper *dumper, size_t crowd, size_t collectors);
