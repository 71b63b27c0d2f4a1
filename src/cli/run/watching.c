#include "cli/run/watching.h"

#include "base/clock.h"
#include "base/sample_types.h"

#define WHILE_GROWING (10 * WP_MILLISECOND)
#define WHILE_LEVEL (50 * WP_MILLISECOND)
#define FOR_EACH_PROCESS (2 * WP_MILLISECOND) /* about a hundred times what a look at one takes */
#define BEFORE_FIRST_CHECKPOINT (250 * WP_MILLISECOND)
#define BETWEEN_CHECKPOINTS (100 * WP_MILLISECOND)

enum { RESTS_FOR_EACH_CHECKPOINT = 8 };

static void weigh(struct wp_watching *watching, struct wp_collector *collector,
                  struct wp_dumper *dumper, size_t crowd) {
    struct wp_growth growth = wp_collector_watch(collector);
    uint64_t start = wp_now();
    /* The first reads debug information, and we would be blind to the end of a spike meanwhile. */
    if (growth.is_at_new_high && !watching->next_checkpoint)
        watching->next_checkpoint = start + BEFORE_FIRST_CHECKPOINT;
    watching->owes_checkpoint |= growth.is_at_new_high;
    if (watching->owes_checkpoint && start >= watching->next_checkpoint) {
        wp_dumper_checkpoint(dumper, WP_EVERY_TYPE & ~WICK_UNREACHABLE_SPACE);
        /* Names are read only once, so one slow checkpoint says little about the next. */
        uint64_t cost = wp_now() - start, usual = WP_MIN(cost, watching->checkpoint_cost);
        watching->next_checkpoint =
            start + cost + WP_MAX(usual * RESTS_FOR_EACH_CHECKPOINT, (uint64_t)BETWEEN_CHECKPOINTS);
        watching->checkpoint_cost = cost;
        watching->owes_checkpoint = false;
    }
    uint64_t pause = growth.is_growing   ? WHILE_GROWING
                     : growth.is_watched ? WHILE_LEVEL
                                         : WP_SECOND;
    watching->next_weighing = wp_now() + WP_MAX(pause, crowd * (uint64_t)FOR_EACH_PROCESS);
}

uint64_t wp_watching_step(struct wp_watching *watching, struct wp_collector *collector,
                          struct wp_dumper *dumper, size_t crowd, size_t collectors) {
    if (wp_now() < watching->next_look)
        return watching->next_look;
    struct wp_looking looking = wp_collector_look(collector, collectors);
    watching->owes_checkpoint |= looking.has_new_deadlock;
    if (wp_now() >= watching->next_weighing)
        weigh(watching, collector, dumper, crowd);
    return watching->next_look = WP_MIN(looking.next, watching->next_weighing);
}
