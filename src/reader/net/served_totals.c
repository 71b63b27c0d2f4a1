#include "reader/net/served_totals.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "pprof/comments.h"
#include "pprof/prune.h"
#include "pprof/vocabulary.h"
#include "reader/net/fitting.h"

#define HOT_SHARE 0.01

enum { ROOM_FOR_GAUGES = 4000 };

typedef WP_VEC(uint64_t) key_list;

struct figure {
    char key[32];
    int64_t sum;
};

struct wp_served_totals {
    struct wp_profile *sums;
    key_list keys; /* one for each sample */
    struct wp_index index;

    /* Six eighths go to the first stacks to come, one to those that turn out hot, one to folds. */
    size_t eighth, folds;
    key_list were_hot; /* in the last change, and have no sample yet */
    bool lacks_hot_stack;
    double column_totals[WP_MAX_COLUMNS];

    WP_VEC(struct figure) figures;
};

static uint64_t hash_text(uint64_t seed, const char *text) {
    return wp_hash_bytes(seed, text, strlen(text));
}

static uint64_t hash_frame(uint64_t seed, uint64_t address, const char *name) {
    return hash_text(wp_hash_word(seed, address), name);
}

/* A sample whole, or folded: some callers from the root, and then [pruned]. */
struct part {
    size_t sample, callers;
    bool is_folded, lacks_labels;
};

static struct part whole(const struct wp_profile *profile, size_t sample) {
    return (struct part){.sample = sample, .callers = profile->samples.items[sample].depth};
}

/* By content, so that looking a sample up adds nothing to the sums' tables. */
static uint64_t key_of(const struct wp_profile *profile, struct part part) {
    const struct wp_sample *sample = &profile->samples.items[part.sample];
    const struct wp_label *labels = wp_sample_labels(profile, part.sample);
    const uint32_t *root = wp_sample_frames(profile, part.sample) + sample->depth;
    uint64_t key = 0;
    for (size_t i = 0; !part.lacks_labels && i < sample->label_count; i++)
        key = hash_text(hash_text(key, wp_profile_string(profile, labels[i].key)),
                        wp_profile_string(profile, labels[i].text));
    for (size_t i = 0; i < part.callers; i++) {
        const struct wp_location *location = &profile->locations.items[*--root];
        uint32_t function = location->line_count ? wp_location_lines(profile, *root)->function : 0;
        key = hash_frame(key, location->address,
                         wp_profile_string(profile, profile->functions.items[function].name));
    }
    return part.is_folded ? hash_frame(key, 0, WP_FRAME_PRUNED) : key;
}

/* The sample's position plus one, or 0. */
static uint32_t find(const struct wp_served_totals *totals, uint64_t key) {
    struct wp_index_search search = wp_index_search(&totals->index, key);
    uint32_t id;
    while ((id = wp_index_next(&search)) && totals->keys.items[id - 1] != key)
        continue;
    return id;
}

static uint32_t admit(struct wp_served_totals *totals, struct wp_copy *copy, struct part part,
                      uint64_t key) {
    struct wp_profile *sums = totals->sums;
    wp_copy_load(copy, part.sample);
    if (part.lacks_labels)
        copy->labels.count = 0;
    if (part.is_folded && !(sums->failed |= !wp_vec_reserve(&copy->frames, 1))) {
        uint32_t *frames = copy->frames.items;
        memmove(frames + 1, frames + copy->frames.count - part.callers,
                part.callers * sizeof *frames);
        frames[0] = wp_profile_add_named_location(sums, WP_FRAME_PRUNED, strlen(WP_FRAME_PRUNED));
        copy->frames.count = part.callers + 1;
        totals->folds++;
    }
    sums->failed |= !wp_copy_store(copy) || !wp_vec_push(&totals->keys, key) ||
                    !wp_index_add(&totals->index, key, (uint32_t)totals->keys.count) ||
                    totals->keys.count != sums->samples.count;
    return sums->failed ? 0 : (uint32_t)totals->keys.count;
}

/* Below as many callers as there is room for. Each depth has some room that deeper ones cannot
 * take, and the last fold, which has no labels either, always fits. */
static uint32_t fold(struct wp_served_totals *totals, struct wp_copy *copy, size_t sample) {
    static const size_t depths[] = {32, 16, 8, 4, 2, 0};
    size_t depth = copy->from->samples.items[sample].depth;
    struct part part = {.sample = sample, .is_folded = true};
    for (size_t i = 0; i < WP_COUNT(depths); i++) {
        part.callers = WP_MIN(depths[i], depth - (depth > 0));
        uint64_t key = key_of(copy->from, part);
        uint32_t id = find(totals, key);
        if (id || totals->folds + 1 < totals->eighth * (i + 1) / WP_COUNT(depths))
            return id ?: admit(totals, copy, part, key);
    }
    part.lacks_labels = true;
    uint64_t key = key_of(copy->from, part);
    return find(totals, key) ?: admit(totals, copy, part, key);
}

/* In a quiet interval any lone sample has a large share, so it takes two intervals in a row, or a
 * large share of all that there has ever been. */
static bool is_hot(const struct wp_served_totals *totals, const int64_t *values, uint64_t key) {
    for (size_t i = 0; i < totals->sums->column_count; i++)
        if (values[i] && (double)values[i] >= HOT_SHARE * totals->column_totals[i])
            return true;
    for (size_t i = 0; i < totals->were_hot.count; i++)
        if (totals->were_hot.items[i] == key)
            return true;
    return false;
}

static uint32_t place(struct wp_served_totals *totals, struct wp_copy *copy, size_t sample,
                      double share, key_list *are_hot) {
    struct part part = whole(copy->from, sample);
    uint64_t key = key_of(copy->from, part);
    uint32_t id = find(totals, key);
    size_t named = totals->keys.count - totals->folds;
    if (id || named < 6 * totals->eighth)
        return id ?: admit(totals, copy, part, key);
    if (share >= HOT_SHARE && is_hot(totals, wp_sample_values(copy->from, sample), key)) {
        if (named < 7 * totals->eighth)
            return admit(totals, copy, part, key);
        totals->lacks_hot_stack = true;
    }
    totals->sums->failed |= share >= HOT_SHARE && !wp_vec_push(are_hot, key);
    return fold(totals, copy, sample);
}

static void add_values(int64_t *sums, const struct wp_profile *from, size_t sample) {
    for (size_t i = 0; sums && i < from->column_count; i++)
        sums[i] += wp_sample_values(from, sample)[i];
}

static void add_change(struct wp_served_totals *totals, const struct wp_profile *change) {
    struct wp_profile *sums = totals->sums;
    size_t count = change->samples.count;
    uint32_t *order = wp_heaviest_first(change);
    double *shares = calloc(count + 1, sizeof *shares);
    key_list are_hot = {0};
    struct wp_copy copy;
    sums->failed |= !wp_copy_begin(&copy, change, sums) || !order || !shares;
    if (shares)
        wp_weigh_by_share(change->values.items, count, change->column_count, shares);
    for (size_t i = 0; i < change->values.count; i++)
        totals->column_totals[i % change->column_count] += (double)change->values.items[i];
    for (size_t i = 0; order && shares && i < count && !sums->failed; i++) {
        uint32_t id = place(totals, &copy, order[i], shares[order[i]], &are_hot);
        add_values(id ? wp_sample_values(sums, id - 1) : NULL, change, order[i]);
    }
    wp_copy_end(&copy);
    free(totals->were_hot.items);
    totals->were_hot = are_hot;
    free(order);
    free(shares);
}

static struct wp_profile *new_with_columns_of(const struct wp_profile *model) {
    struct wp_profile *profile = wp_profile_new();
    for (size_t i = 0; profile && i < model->column_count; i++)
        wp_profile_add_column(profile, wp_profile_string(model, model->columns[i].type),
                              wp_profile_string(model, model->columns[i].unit));
    return profile;
}

static void add_samples(struct wp_profile *to, const struct wp_profile *from) {
    struct wp_copy copy;
    if (wp_copy_begin(&copy, from, to))
        for (size_t i = 0; i < from->samples.count && !to->failed; i++)
            add_values(wp_copy_sample(&copy, i), from, i);
    wp_copy_end(&copy);
}

/* `answer` has the sums' samples, in their order. A gauge of one of those takes no room. */
static void add_gauges(const struct wp_served_totals *totals, const struct wp_profile *gauges,
                       struct wp_profile *answer) {
    struct wp_profile *others = new_with_columns_of(gauges), *pruned = NULL;
    if (others) {
        struct wp_copy copy;
        bool ok = wp_copy_begin(&copy, gauges, others);
        for (size_t i = 0; ok && i < gauges->samples.count && !others->failed; i++) {
            uint32_t id = find(totals, key_of(gauges, whole(gauges, i)));
            add_values(id ? wp_sample_values(answer, id - 1) : wp_copy_sample(&copy, i), gauges, i);
        }
        wp_copy_end(&copy);
    }
    if (others && !others->failed)
        pruned = wp_prune(others, WP_MOST_SENT_SAMPLES - answer->samples.count);
    if (pruned)
        add_samples(answer, pruned);
    answer->failed |= !pruned;
    wp_profile_free(pruned);
    wp_profile_free(others);
}

static struct figure *figure_named(struct wp_served_totals *totals, const char *key) {
    for (size_t i = 0; i < totals->figures.count; i++)
        if (!strcmp(totals->figures.items[i].key, key))
            return &totals->figures.items[i];
    if (!wp_vec_extend_to(&totals->figures, totals->figures.count + 1))
        return NULL;
    struct figure *figure = &totals->figures.items[totals->figures.count - 1];
    snprintf(figure->key, sizeof figure->key, "%s", key);
    return figure;
}

/* The counts in a change's comments are of that change alone. */
static void add_comments(struct wp_served_totals *totals, const struct wp_profile *change,
                         struct wp_profile *answer) {
    answer->comments.count = 0;
    for (size_t i = 0; i < change->comments.count; i++) {
        const char *comment = wp_profile_string(change, change->comments.items[i]);
        char key[sizeof totals->figures.items->key];
        int64_t number = 0;
        snprintf(key, sizeof key, "%.*s", (int)wp_comment_parse(comment, &number), comment);
        bool is_count = strstr(key, "_samples") || strstr(key, "lost_") || strstr(key, "folded_");
        struct figure *figure = is_count ? figure_named(totals, key) : NULL;
        if (figure)
            figure->sum += number;
        else
            wp_profile_add_comment(answer, "%s", comment);
    }
    for (size_t i = 0; i < totals->figures.count; i++)
        wp_profile_add_comment(answer, "%s=%" PRId64, totals->figures.items[i].key,
                               totals->figures.items[i].sum);
    if (totals->lacks_hot_stack)
        wp_profile_add_comment(answer, WP_COMMENT_WARNING
                               "This cumulative profile is full, so costly new stacks are in "
                               "[pruned]. Add ?seconds=N, or use push, to see them.");
}

static struct wp_served_totals *new_totals(const struct wp_go_profile *shape,
                                           const struct wp_profile *model) {
    struct wp_served_totals *totals = calloc(1, sizeof *totals);
    if (totals) {
        totals->sums = new_with_columns_of(model);
        totals->eighth =
            (WP_MOST_SENT_SAMPLES - (shape->types & WP_GAUGE_TYPES ? ROOM_FOR_GAUGES : 0)) / 8;
    }
    return totals;
}

void wp_served_totals_update(struct wp_served_totals **kept, const struct wp_go_profile *shape,
                             const struct wp_profile *change, struct wp_profile **answer) {
    struct wp_served_totals *totals = *kept = *kept ?: new_totals(shape, change);
    struct wp_profile *gauges = *answer;
    struct wp_profile *both = totals && totals->sums ? new_with_columns_of(change) : NULL;
    if (!both) {
        gauges->failed = true;
        return;
    }
    add_change(totals, change);
    struct wp_copy copy;
    if (wp_copy_begin(&copy, change, both))
        wp_copy_header(&copy);
    wp_copy_end(&copy);
    add_comments(totals, change, both);
    if (!(both->failed |= totals->sums->failed))
        add_samples(both, totals->sums);
    if (!both->failed)
        add_gauges(totals, gauges, both);
    wp_profile_free(gauges);
    *answer = both;
}

void wp_served_totals_free(struct wp_served_totals *totals) {
    if (!totals)
        return;
    wp_profile_free(totals->sums);
    wp_index_free(&totals->index);
    free(totals->keys.items);
    free(totals->were_hot.items);
    free(totals->figures.items);
    free(totals);
}
