#include "reader/analysis/margins.h"

/* The total has this chance of a false alarm, and the functions share as much by their size. */
#define FALSE_ALARMS 0.015
/* The standard deviation of the change in a machine's speed from one run to the next. */
#define DRIFT 0.1

/* How many standard deviations are exceeded with this chance (Abramowitz and Stegun, 26.2.22). */
static double deviations_for(double chance) {
    double t = sqrt(-2 * log(chance));
    return t - (2.30753 + 0.27061 * t) / (1 + 0.99229 * t + 0.04481 * t * t);
}

static double variance_of(const struct wp_chance *chance, struct wp_pair pair) {
    double before = fmax(pair.before_variance, 0), after = fmax(pair.after_variance, 0);
    if (chance->is_nested)
        return fabs(after - before);
    /* The side with the heavier samples may have seen nothing of a figure that both have. So each
     * side's error is also estimated from the other's samples. */
    return fmax(before + after, after * chance->weight_ratio + before / chance->weight_ratio);
}

/* A slower machine slows everything, so a steady rest of the profile rules it out, as far as the
 * rest's own error lets it be trusted. */
static double drift_beside(struct wp_pair rest, double rest_variance) {
    double size = (rest.before + rest.after) / 2;
    if (size <= 0)
        return DRIFT;
    double doubt = rest_variance / (size * size), trust = DRIFT * DRIFT / (DRIFT * DRIFT + doubt);
    double seen = trust * wp_growth(rest) / size;
    return fmin(sqrt(seen * seen + trust * doubt), DRIFT);
}

double wp_margin(const struct wp_chance *chance, struct wp_pair pair) {
    struct wp_pair whole = chance->whole;
    struct wp_pair rest = {whole.before - pair.before, whole.after - pair.after,
                           whole.before_variance - pair.before_variance,
                           whole.after_variance - pair.after_variance, 0};
    double size = fabs(pair.before) + fabs(pair.after);
    if (size == 0)
        return 0;
    double share = size / fmax(fabs(whole.before) + fabs(whole.after), size);
    double variance = variance_of(chance, pair), rest_variance = variance_of(chance, rest);
    if (chance->is_normalized) {
        variance = (1 - share) * (1 - share) * variance + share * share * rest_variance;
    } else if (chance->drifts && !chance->is_nested) {
        double drift = drift_beside(rest, rest_variance);
        variance += fabs(pair.before * pair.after) * drift * drift;
    }
    return deviations_for(FALSE_ALARMS * share / chance->tables) * sqrt(variance);
}
