#include "pprof/prune.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "pprof/prune_labels.h"
#include "pprof/vocabulary.h"

void wp_weigh_by_share(const int64_t *values, size_t rows, size_t columns, double *weights) {
    double totals[WP_MAX_COLUMNS] = {0};
    for (size_t row = 0; row < rows; row++)
        for (size_t column = 0; column < columns; column++)
            totals[column] += fabs((double)values[row * columns + column]);
    for (size_t row = 0; row < rows; row++)
        for (size_t column = 0; column < columns; column++)
            if (values[row * columns + column])
                weights[row] = fmax(weights[row],
                                    fabs((double)values[row * columns + column]) / totals[column]);
}

static double *shares_of(const struct wp_profile *profile) {
    double *shares = calloc(profile->samples.count + 1, sizeof *shares);
    if (shares)
        wp_weigh_by_share(profile->values.items, profile->samples.count, profile->column_count,
                          shares);
    return shares;
}

static int by_weight(const void *left, const void *right, void *context) {
    const double *weights = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    if (weights[a] != weights[b])
        return weights[a] < weights[b] ? 1 : -1;
    return (a > b) - (a < b);
}

static uint32_t *order_by(const double *weights, size_t count) {
    uint32_t *order = weights ? calloc(count + 1, sizeof *order) : NULL;
    for (size_t i = 0; order && i < count; i++)
        order[i] = (uint32_t)i;
    if (order)
        qsort_r(order, count, sizeof *order, by_weight, (void *)weights);
    return order;
}

uint32_t *wp_heaviest_first(const struct wp_profile *profile) {
    double *shares = shares_of(profile);
    uint32_t *order = order_by(shares, profile->samples.count);
    free(shares);
    return order;
}

/* A sample is a path: its set of labels, its frames from the root, and then an end. A level counts
 * the steps along it. */
struct small {
    uint64_t set;
    double weight;
    uint32_t sample;
    uint32_t shared; /* the level that it shares with the next in order */
    uint32_t kept;   /* the level at which it is cut */
};

static uint32_t whole_level(const struct wp_profile *profile, uint32_t sample) {
    return profile->samples.items[sample].depth + 2;
}

static int compare_paths(const struct wp_profile *profile, const struct small *a,
                         const struct small *b, uint32_t *shared) {
    *shared = 0;
    if (a->set != b->set)
        return a->set < b->set ? -1 : 1;
    const uint32_t *of_a = wp_sample_frames(profile, a->sample);
    const uint32_t *of_b = wp_sample_frames(profile, b->sample);
    uint32_t in_a = profile->samples.items[a->sample].depth;
    uint32_t in_b = profile->samples.items[b->sample].depth;
    for (*shared = 1; in_a && in_b; ++*shared)
        if (of_a[--in_a] != of_b[--in_b])
            return of_a[in_a] < of_b[in_b] ? -1 : 1;
    *shared += in_a == in_b;
    return (in_a > in_b) - (in_a < in_b);
}

static int by_path(const void *a, const void *b, void *profile) {
    return compare_paths(profile, a, b, &(uint32_t){0});
}

/* The samples below one caller that are not cut yet: the waiting ones from `first` on. */
struct branch {
    uint32_t level, first;
    double weight;
};

struct cutting {
    const struct wp_profile *profile;
    struct small *smalls;
    size_t count;
    uint32_t *waiting;
    struct branch *branches;
};

/* From the leaves up, samples are cut at the first caller where they weigh `least` together.
 * Returns how many different ones that leaves. */
static size_t cut_where_heavy(const struct cutting *cutting, double least) {
    size_t results = 0, open = 0;
    uint32_t waiting = 0;
    for (uint32_t i = 0; i < cutting->count; i++) {
        const struct small *small = &cutting->smalls[i];
        struct branch branch = {whole_level(cutting->profile, small->sample), waiting,
                                small->weight};
        cutting->waiting[waiting++] = i;
        for (;;) {
            if (open && cutting->branches[open - 1].level == branch.level) {
                branch.first = cutting->branches[--open].first;
                branch.weight += cutting->branches[open].weight;
            }
            if (branch.level <= small->shared)
                break;
            if (branch.first < waiting && (branch.weight >= least || branch.level == 1)) {
                results++;
                branch.weight = 0;
                while (waiting > branch.first)
                    cutting->smalls[cutting->waiting[--waiting]].kept = branch.level;
            }
            uint32_t above = open ? cutting->branches[open - 1].level : branch.level > 1;
            branch.level = WP_MAX(above, small->shared);
        }
        if (branch.level)
            cutting->branches[open++] = branch;
    }
    return results;
}

static bool choose_cuts(const struct wp_profile *profile, struct small *smalls, size_t count,
                        size_t room) {
    enum { REFINEMENTS = 12 };
    qsort_r(smalls, count, sizeof *smalls, by_path, (void *)profile);
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        total += smalls[i].weight;
        if (i + 1 < count)
            compare_paths(profile, &smalls[i], &smalls[i + 1], &smalls[i].shared);
    }
    struct cutting cutting = {profile, smalls, count, calloc(count + 1, sizeof(uint32_t)),
                              calloc(count + 1, sizeof(struct branch))};
    bool ok = cutting.waiting && cutting.branches;
    if (ok && cut_where_heavy(&cutting, 0) > room) {
        double fits = 2 * total + DBL_MIN, too_fine = fits * DBL_EPSILON;
        for (size_t i = 0; i < REFINEMENTS; i++) {
            double least = sqrt(fits) * sqrt(too_fine);
            *(cut_where_heavy(&cutting, least) <= room ? &fits : &too_fine) = least;
        }
        cut_where_heavy(&cutting, fits);
    }
    free(cutting.waiting);
    free(cutting.branches);
    return ok;
}

static void store(struct wp_copy *copy, uint32_t sample, struct wp_fate *fate) {
    struct wp_profile *to = copy->to;
    int64_t *sums = wp_copy_store(copy);
    wp_copy_values(copy, sample, sums);
    if (sums && to->column_count)
        fate->position = (uint32_t)((size_t)(sums - to->values.items) / to->column_count);
}

/* Not through wp_copy_load, which would bring along the names that pruning is to be rid of. */
static void copy_small(struct wp_copy *copy, const struct small *small, const uint8_t *keys,
                       struct wp_fate *fate) {
    struct wp_profile *to = copy->to;
    const struct wp_sample *sample = &copy->from->samples.items[small->sample];
    *fate = (struct wp_fate){.lost_frames = small->kept < whole_level(copy->from, small->sample)};
    copy->frames.count = copy->labels.count = 0;
    if (fate->lost_frames)
        to->failed |=
            !wp_vec_push(&copy->frames, wp_profile_add_named_location(to, WP_FRAME_PRUNED,
                                                                      strlen(WP_FRAME_PRUNED)));
    const uint32_t *frames = wp_sample_frames(copy->from, small->sample);
    for (size_t i = sample->depth - WP_MIN(small->kept - 1, sample->depth); i < sample->depth; i++)
        to->failed |= !wp_vec_push(&copy->frames, wp_copy_location(copy, frames[i]));
    const struct wp_label *label = wp_sample_labels(copy->from, small->sample);
    for (size_t left = sample->label_count; left--; label++) {
        fate->lost_labels |= keys[label->key] != WP_KEY_KEPT;
        if (keys[label->key] == WP_KEY_DROPPED)
            continue;
        struct wp_label kept = {.key = wp_copy_string(copy, label->key),
                                .text = keys[label->key] == WP_KEY_KEPT
                                            ? wp_copy_string(copy, label->text)
                                            : wp_profile_add_string(to, WP_OTHER)};
        to->failed |= !wp_vec_push(&copy->labels, kept);
    }
    store(copy, small->sample, fate);
}

static size_t count_lost_values(const struct wp_copy *copy, const uint32_t *samples, size_t count,
                                const uint8_t *keys) {
    bool *counted = calloc(copy->from->strings.count, sizeof *counted);
    if (!counted)
        return 0;
    counted[wp_profile_find_string(copy->from, WP_OTHER)] = true;
    size_t lost = 0;
    for (size_t i = 0; i < count; i++) {
        const struct wp_label *label = wp_sample_labels(copy->from, samples[i]);
        for (size_t left = copy->from->samples.items[samples[i]].label_count; left--; label++) {
            if (keys[label->key] != WP_KEY_FOLDED || copy->strings[label->text])
                continue;
            lost += !counted[label->text];
            counted[label->text] = true;
        }
    }
    free(counted);
    return lost;
}

static size_t fold(struct wp_copy *copy, const double *weights, const uint32_t *samples,
                   size_t count, size_t room, struct wp_fate *fates) {
    uint64_t *sets = calloc(count + 1, sizeof *sets);
    struct small *smalls = calloc(count + 1, sizeof *smalls);
    uint8_t *keys =
        sets && smalls ? wp_fold_keys(copy->from, samples, count, room / 2, sets) : NULL;
    for (size_t i = 0; keys && i < count; i++)
        smalls[i] = (struct small){sets[i], weights[samples[i]], samples[i], 0, 0};
    copy->to->failed |= !keys || !choose_cuts(copy->from, smalls, count, room);
    for (size_t i = 0; keys && i < count && !copy->to->failed; i++)
        copy_small(copy, &smalls[i], keys, &fates[smalls[i].sample]);
    size_t lost = keys ? count_lost_values(copy, samples, count, keys) : 0;
    free(sets);
    free(smalls);
    free(keys);
    return lost;
}

size_t wp_prune_into(struct wp_copy *copy, const double *weights, size_t limit,
                     struct wp_fate *fates) {
    const struct wp_profile *from = copy->from;
    wp_copy_header(copy);
    for (size_t i = 0; i < from->column_count; i++)
        wp_column_add_like(copy->to, from, i);
    size_t count = from->samples.count, lost = 0;
    limit = WP_MAX(limit, (size_t)1);
    size_t whole = count <= limit ? count : limit * 3 / 4;
    uint32_t *order = order_by(weights, count);
    copy->to->failed |= !order;
    for (size_t i = 0; order && i < whole; i++) {
        fates[order[i]] = (struct wp_fate){0};
        wp_copy_load(copy, order[i]);
        store(copy, order[i], &fates[order[i]]);
    }
    if (order && whole < count)
        lost = fold(copy, weights, order + whole, count - whole, limit - whole, fates);
    free(order);
    return lost;
}

struct wp_profile *wp_prune(const struct wp_profile *profile, size_t limit) {
    double *shares = shares_of(profile);
    struct wp_fate *fates = calloc(profile->samples.count + 1, sizeof *fates);
    struct wp_profile *pruned = shares && fates ? wp_profile_new() : NULL;
    if (pruned) {
        struct wp_copy copy;
        if (wp_copy_begin(&copy, profile, pruned))
            wp_prune_into(&copy, shares, limit, fates);
        wp_copy_end(&copy);
    }
    free(shares);
    free(fates);
    if (pruned && pruned->failed) {
        wp_profile_free(pruned);
        return NULL;
    }
    return pruned;
}
