#include "reader/collect/unsampled.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "pprof/vocabulary.h"
#include "reader/analysis/measures.h"

/* A process may have turned cpu off for a while, and wall and threads cost a thread of our own. */
static bool is_comparable(const struct wp_totals *totals) {
    return (totals->types_ever & ~totals->types_ever_off & WICK_CPU) &&
           !(totals->types_ever & WP_OBSERVED_TYPES);
}

/* A standard deviation at its largest, when every thread is shorter than a period. */
static double sampling_error(const struct wp_totals *totals, double cpu_used) {
    double period = (double)WP_MAX(WP_SECOND / WP_MAX(totals->hz, 1u), wp_tick());
    return sqrt(cpu_used * period) + period;
}

void wp_unsampled_add(struct wp_totals *totals, uint64_t cpu_used) {
    struct wp_profile *all = totals->all;
    double gap = (double)cpu_used - (double)wp_column_total(all, WP_CPU);
    if (all->failed || !is_comparable(totals) || gap <= sampling_error(totals, (double)cpu_used))
        return;
    uint32_t location =
        wp_profile_add_named_location(all, WP_FRAME_UNSAMPLED, strlen(WP_FRAME_UNSAMPLED));
    int64_t *values = wp_profile_add_sample(all, &location, 1, NULL, 0);
    if (values)
        wp_totals_add(totals, (uint32_t)((size_t)(values - all->values.items) / WP_TYPE_COUNT),
                      WP_CPU, (int64_t)gap);
}
