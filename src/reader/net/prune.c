#include "reader/net/prune.h"

#include <stdlib.h>
#include <string.h>

#include "pprof/copy.h"
#include "reader/net/go_profile.h"

static int by_share(const void *left, const void *right, void *context) {
    const double *shares = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    if (shares[a] != shares[b])
        return shares[a] < shares[b] ? 1 : -1;
    return (a > b) - (a < b);
}

uint32_t *wp_heaviest_first(const struct wp_profile *profile) {
    size_t count = profile->samples.count;
    uint32_t *order = calloc(count + 1, sizeof *order);
    double *shares = calloc(count + 1, sizeof *shares);
    if (!order || !shares) {
        free(order);
        free(shares);
        return NULL;
    }
    for (size_t column = 0; column < profile->column_count; column++) {
        double total = 0;
        for (size_t i = 0; i < count; i++)
            total += (double)wp_sample_values(profile, i)[column];
        for (size_t i = 0; i < count && total > 0; i++)
            shares[i] = WP_MAX(shares[i], (double)wp_sample_values(profile, i)[column] / total);
    }
    for (size_t i = 0; i < count; i++)
        order[i] = (uint32_t)i;
    qsort_r(order, count, sizeof *order, by_share, shares);
    free(shares);
    return order;
}

/* Not through wp_copy_load, which would bring along the names that pruning is to be rid of. */
static int64_t *add_pruned(struct wp_copy *copy, size_t sample, bool with_labels) {
    const struct wp_label *labels = wp_sample_labels(copy->from, sample);
    copy->labels.count = 0;
    for (size_t i = 0; with_labels && i < copy->from->samples.items[sample].label_count; i++) {
        if (wp_is_span_label(wp_profile_string(copy->from, labels[i].key)))
            continue;
        struct wp_label label = {wp_copy_string(copy, labels[i].key),
                                 wp_copy_string(copy, labels[i].text),
                                 wp_copy_string(copy, labels[i].unit), labels[i].number};
        copy->to->failed |= !wp_vec_push(&copy->labels, label);
    }
    uint32_t frame =
        wp_profile_add_named_location(copy->to, WP_FRAME_PRUNED, strlen(WP_FRAME_PRUNED));
    return wp_profile_add_sample(copy->to, &frame, 1, copy->labels.items, copy->labels.count);
}

static void copy_heaviest(struct wp_copy *copy, const uint32_t *order, size_t limit) {
    const struct wp_profile *from = copy->from;
    struct wp_profile *to = copy->to;
    wp_copy_header(copy);
    for (size_t i = 0; i < from->column_count; i++)
        wp_profile_add_column(to, wp_profile_string(from, from->columns[i].type),
                              wp_profile_string(from, from->columns[i].unit));
    for (size_t i = 0; i < from->samples.count && !to->failed; i++) {
        int64_t *sums = i < limit * 7 / 8
                            ? wp_copy_sample(copy, order[i])
                            : add_pruned(copy, order[i], to->samples.count + 1 < limit);
        for (size_t column = 0; sums && column < to->column_count; column++)
            sums[column] += wp_sample_values(from, order[i])[column];
    }
}

struct wp_profile *wp_prune(const struct wp_profile *profile, size_t limit) {
    uint32_t *order = wp_heaviest_first(profile);
    struct wp_profile *pruned = order ? wp_profile_new() : NULL;
    if (pruned) {
        struct wp_copy copy;
        if (wp_copy_begin(&copy, profile, pruned))
            copy_heaviest(&copy, order, limit);
        wp_copy_end(&copy);
    }
    free(order);
    if (pruned && pruned->failed) {
        wp_profile_free(pruned);
        return NULL;
    }
    return pruned;
}
