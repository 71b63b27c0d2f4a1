#include "reader/collect/label_limit.h"

#include "pprof/vocabulary.h"

struct value {
    uint64_t id, touched;
    double weight;
};
typedef WP_VEC(struct value) value_list;

static bool list_values(const struct wp_totals *totals, const double *weights, value_list *values) {
    const struct wp_profile *all = totals->all;
    uint32_t other = wp_profile_find_string(all, WP_OTHER);
    struct wp_id_map positions = {0};
    bool ok = true;
    for (size_t sample = 0; ok && sample < all->samples.count; sample++) {
        const struct wp_label *label = wp_sample_labels(all, sample);
        size_t left = weights[sample] > 0 ? all->samples.items[sample].label_count : 0;
        for (; ok && left--; label++) {
            if (label->text == other)
                continue;
            uint32_t position = wp_id_map_find(&positions, wp_label_id(label));
            if (!position)
                ok = wp_vec_push(values, (struct value){.id = wp_label_id(label)}) &&
                     wp_id_map_add(&positions, wp_label_id(label),
                                   position = (uint32_t)values->count);
            if (!ok || !values->items)
                break;
            struct value *value = &values->items[position - 1];
            value->weight += weights[sample];
            if (sample < totals->touched.count)
                value->touched = WP_MAX(value->touched, totals->touched.items[sample]);
        }
    }
    wp_id_map_free(&positions);
    return ok;
}

static int by_key_then_weight(const void *left, const void *right) {
    const struct value *a = left, *b = right;
    if (a->id >> 32 == b->id >> 32 && a->weight != b->weight)
        return a->weight < b->weight ? 1 : -1;
    return (a->id < b->id) - (a->id > b->id);
}

static int newest_first(const void *left, const void *right) {
    const struct value *a = left, *b = right;
    return (a->touched < b->touched) - (a->touched > b->touched) ?: by_key_then_weight(a, b);
}

bool wp_labels_to_fold(const struct wp_totals *totals, const double *weights,
                       struct wp_id_map *folded) {
    value_list values = {0};
    size_t most = totals->max_labels, heaviest = (most + 1) / 2;
    bool ok = totals->all->labels.count <= most || list_values(totals, weights, &values);
    if (values.count)
        qsort(values.items, values.count, sizeof *values.items, by_key_then_weight);
    for (size_t first = 0, end = 0; ok && first < values.count; first = end) {
        while (end < values.count && values.items[end].id >> 32 == values.items[first].id >> 32)
            end++;
        if (end - first > most)
            qsort(values.items + first + heaviest, end - first - heaviest, sizeof *values.items,
                  newest_first);
        for (size_t i = first + most; ok && i < end; i++)
            ok = wp_id_map_add(folded, values.items[i].id, 1);
    }
    free(values.items);
    return ok;
}
