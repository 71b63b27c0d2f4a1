#include "reader/analysis/changes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pprof/vocabulary.h"

/* Between runs, the kernel maps other pages ahead and our own memory differs by about this. */
#define RESIDENT_NOISE (1 << 20)

/* The tables that chance has a part in. */
static unsigned count_tables(const struct wp_profile *profile) {
    struct wp_measure measures[WP_MAX_COLUMNS];
    unsigned tables = 0;
    for (size_t i = wp_measures_list(profile, measures); i--;) {
        size_t sample = 0;
        while (sample < profile->samples.count &&
               wp_sample_variance(profile, sample, measures[i].column) == 0)
            sample++;
        tables += sample < profile->samples.count;
    }
    return WP_MAX(tables, 1u);
}

bool wp_changes_begin(struct wp_changes *changes, const struct wp_diff *diff,
                      const struct wp_options *options) {
    *changes = (struct wp_changes){
        .diff = diff, .options = options, .chance.tables = count_tables(diff->profile)};
    struct wp_stacks *stacks = &changes->stacks;
    if (!wp_stacks_begin(stacks, diff->profile, true))
        return false;
    changes->row_of_name = wp_stacks_calloc(stacks, stacks->names.count, sizeof(uint32_t));
    stacks->failed |= !wp_vec_reserve(&changes->rows, stacks->names.count);
    return !stacks->failed;
}

int wp_changes_end(struct wp_changes *changes, const struct wp_buffer *out,
                   struct wp_error *error) {
    wp_label_groups_free(&changes->parts);
    wp_function_totals_free(&changes->tally);
    free(changes->rows.items);
    free(changes->row_of_name);
    return wp_stacks_end(&changes->stacks, out, error);
}

static double sum_of(const struct wp_changes *changes, const struct wp_part *part) {
    int64_t sum = 0;
    for (size_t i = 0; i < part->sample_count; i++)
        wp_add(&sum,
               wp_sample_values(changes->diff->profile, part->samples[i])[changes->measure.column]);
    return (double)sum;
}

static double variance_of(const struct wp_changes *changes, const struct wp_part *part) {
    double sum = 0;
    for (size_t i = 0; i < part->sample_count; i++)
        sum +=
            wp_sample_variance(changes->diff->profile, part->samples[i], changes->measure.column);
    return sum;
}

/* The error that does not come from sampling. */
static double unsampled_margin(const struct wp_changes *changes) {
    const struct wp_diff *diff = changes->diff;
    if (changes->measure.topic != WP_TOPIC_RESIDENT || !changes->has_errors)
        return 0;
    return RESIDENT_NOISE + (double)WP_MAX(diff->before.resident_gap, diff->after.resident_gap);
}

static void weigh_chance(struct wp_changes *changes) {
    const struct wp_measure *measure = &changes->measure;
    struct wp_chance *chance = &changes->chance;
    struct wp_pair whole = chance->whole = changes->whole;
    /* A clock's samples are all alike, so their weight can be read from the variance. */
    bool has_weights = (measure->topic == WP_TOPIC_CPU || measure->topic == WP_TOPIC_WALL) &&
                       fmin(whole.before, whole.after) > 0 &&
                       fmin(whole.before_variance, whole.after_variance) > 0;
    chance->weight_ratio =
        has_weights ? whole.before_variance / whole.before * whole.after / whole.after_variance
                    : changes->scale;
    chance->drifts = measure->unit.kind == WP_UNIT_TIME;
    chance->is_normalized = changes->normalizes && changes->parts.list.count == 1 &&
                            whole.before > 0 && whole.after > 0;
    chance->is_nested = changes->diff->is_nested && !measure->is_gauge && changes->scale == 1;
    wp_changes_set_margin(changes, &changes->whole);
    /* Samples only divide the kernel's figure. */
    const struct wp_diff *diff = changes->diff;
    if (measure->topic == WP_TOPIC_RESIDENT && changes->parts.list.count == 1 &&
        !diff->before.is_filtered && !diff->after.is_filtered)
        changes->whole.margin = unsampled_margin(changes);
}

void wp_changes_set_margin(const struct wp_changes *changes, struct wp_pair *pair) {
    pair->margin =
        changes->has_errors ? wp_margin(&changes->chance, *pair) + unsampled_margin(changes) : 0;
}

void wp_changes_split(struct wp_changes *changes, size_t position) {
    static const uint32_t none[1];
    struct wp_part part = {.name = "", .samples = none};
    if (position < changes->parts.list.count)
        part = changes->parts.list.items[position];
    size_t count = 0;
    while (count < part.sample_count && part.samples[count] < changes->diff->after_count)
        count++;
    changes->after =
        (struct wp_part){.name = part.name, .samples = part.samples, .sample_count = count};
    changes->before = (struct wp_part){.name = part.name,
                                       .samples = part.samples + count,
                                       .sample_count = part.sample_count - count};
    changes->whole = (struct wp_pair){.before = sum_of(changes, &changes->before) * changes->scale,
                                      .after = sum_of(changes, &changes->after),
                                      .before_variance = variance_of(changes, &changes->before) *
                                                         changes->scale * changes->scale,
                                      .after_variance = variance_of(changes, &changes->after)};
    weigh_chance(changes);
}

void wp_changes_normalize(struct wp_changes *changes) {
    struct wp_pair all = {0};
    changes->normalizes = true;
    for (size_t i = 0; i < changes->parts.list.count; i++) {
        wp_changes_split(changes, i);
        all.before += changes->whole.before;
        all.after += changes->whole.after;
    }
    if (all.before > 0 && all.after > 0)
        changes->scale *= all.after / all.before;
}

size_t wp_changes_choose(struct wp_changes *changes, size_t column, const char *key) {
    changes->measure = wp_measure_of(changes->diff->profile, column);
    changes->measure.count_column = -1;
    changes->measure.has_peaks = false; /* the join has taken one from each side */
    changes->has_errors = wp_column_has_errors(changes->diff->profile, column);
    wp_label_groups_free(&changes->parts);
    wp_label_groups_divide(&changes->parts, &changes->stacks, &changes->measure, key);
    const struct wp_diff *diff = changes->diff;
    changes->per_second = diff->per_second && !changes->measure.is_gauge;
    changes->scale =
        changes->per_second ? (double)diff->after.duration / (double)diff->before.duration : 1;
    changes->normalizes = false;
    if (changes->options->normalize)
        wp_changes_normalize(changes);
    return WP_MAX(changes->parts.list.count, (size_t)1);
}

static void add_side(struct wp_changes *changes, bool is_before) {
    wp_function_totals_add_up(&changes->tally, &changes->stacks, &changes->measure,
                              is_before ? &changes->before : &changes->after, WP_SORT_SELF);
    for (size_t i = 0; i < changes->tally.rows.count; i++) {
        const struct wp_row *row = &changes->tally.rows.items[i];
        if (!changes->row_of_name[row->name]) {
            changes->rows.items[changes->rows.count++] = (struct wp_changed){.site = row->site};
            changes->row_of_name[row->name] = (uint32_t)changes->rows.count;
        }
        struct wp_changed *changed = &changes->rows.items[changes->row_of_name[row->name] - 1];
        if (is_before) {
            changed->self.before_variance = row->self_variance * changes->scale * changes->scale;
            changed->total.before_variance = row->total_variance * changes->scale * changes->scale;
            changed->self.before = (double)row->self * changes->scale;
            changed->total.before = (double)row->total * changes->scale;
        } else {
            changed->self.after_variance = row->self_variance;
            changed->total.after_variance = row->total_variance;
            changed->self.after = (double)row->self;
            changed->total.after = (double)row->total;
        }
    }
}

static void set_margins(const struct wp_changes *changes, struct wp_changed *row) {
    wp_changes_set_margin(changes, &row->self);
    wp_changes_set_margin(changes, &row->total);
    /* It is what the clock has beyond all the samples, so it has the error of them all. */
    if (!strcmp(wp_site_name(&changes->stacks, row->site)->text, WP_FRAME_UNSAMPLED))
        row->self.margin = row->total.margin = fmax(row->self.margin, changes->whole.margin);
}

static int compare_changes(const void *left, const void *right, void *context) {
    const struct wp_changed *a = left, *b = right;
    const struct wp_ranking *ranking = context;
    bool by_self = ranking->sort == WP_SORT_SELF;
    int by_chance =
        wp_is_change(by_self ? b->self : b->total) - wp_is_change(by_self ? a->self : a->total);
    return by_chance
               ?: wp_rank(ranking, wp_larger_first(wp_growth(a->self), wp_growth(b->self)),
                          wp_larger_first(wp_growth(a->total), wp_growth(b->total)), a->site,
                          b->site);
}

void wp_changes_tally(struct wp_changes *changes, size_t part, enum wp_sort sort) {
    wp_changes_split(changes, part);
    changes->rows.count = 0;
    add_side(changes, false); /* first, so that lines are those of the newer build */
    add_side(changes, true);
    for (size_t i = 0; i < changes->rows.count; i++) {
        changes->row_of_name[changes->stacks.sites.items[changes->rows.items[i].site].name] = 0;
        set_margins(changes, &changes->rows.items[i]);
    }
    qsort_r(changes->rows.items, changes->rows.count, sizeof(struct wp_changed), compare_changes,
            &(struct wp_ranking){&changes->stacks, sort});
}

struct wp_figure wp_changes_figure(const struct wp_changes *changes, double value, bool is_signed) {
    struct wp_unit unit = changes->measure.unit;
    if (!changes->per_second || value == 0)
        return (is_signed ? wp_change : wp_amount)(value, unit);
    double rate = value * 1e9 / (double)changes->diff->after.duration;
    /* wp_amount has no fractions of the smallest unit. */
    bool is_tiny = fabs(rate * unit.scale) < 10;
    struct wp_figure figure,
        amount = is_tiny ? wp_decimal(rate * unit.scale, 3) : wp_amount(rate, unit);
    const char *suffix = !is_tiny || unit.kind == WP_UNIT_COUNT ? ""
                         : unit.kind == WP_UNIT_TIME            ? " ns"
                                                                : " B";
    snprintf(figure.text, sizeof figure.text, "%s%.30s%s/s", is_signed && value > 0 ? "+" : "",
             amount.text, suffix);
    return figure;
}
