#include "reader/analysis/early_waits.h"

#include <math.h>

#include "pprof/timeline.h"
#include "reader/analysis/measures.h"

void wp_doubt_early_waits(struct wp_profile *profile) {
    bool is_waiting[WP_MAX_COLUMNS];
    for (size_t i = 0; i < profile->column_count; i++)
        is_waiting[i] = wp_measure_of(profile, i).topic >= WP_TOPIC_HOLDING;
    struct wp_time_range earlier = {0, profile->time_nanos};
    for (size_t sample = 0; sample < profile->samples.count; sample++) {
        WP_EACH_MOMENT (moment, profile, sample) {
            /* Twice, since one side has too much of it and the other too little. */
            double error = 2 * (double)wp_moment_part(moment, earlier);
            if (is_waiting[moment->column] && error > 0)
                wp_profile_add_variance(profile, &wp_sample_values(profile, sample)[moment->column],
                                        pow(fmin(error, (double)moment->value), 2));
        }
    }
}
