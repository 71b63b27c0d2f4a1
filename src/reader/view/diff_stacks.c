/* wp_diff_svg and wp_diff_folded. */
#include <math.h>
#include <stdlib.h>

#include "reader/analysis/changes.h"
#include "reader/analysis/measures.h"
#include "reader/analysis/warnings.h"
#include "reader/text/text.h"
#include "reader/text/times.h"
#include "reader/view/diff.h"
#include "reader/view/flame.h"

static bool begin_main_column(struct wp_changes *changes, const struct wp_diff *diff,
                              const struct wp_options *options) {
    if (!wp_changes_begin(changes, diff, options))
        return false;
    wp_changes_choose(changes, wp_main_column(diff->profile), "");
    wp_changes_split(changes, 0);
    return !changes->stacks.failed;
}

static void set_margins(const struct wp_changes *changes, struct wp_flame *flame) {
    for (size_t i = 0; i < flame->boxes.count; i++) {
        struct wp_box *box = &flame->boxes.items[i];
        struct wp_pair pair = {box->before, box->value, box->before_variance, box->variance, 0};
        wp_changes_set_margin(changes, &pair);
        box->margin = pair.margin;
    }
}

int wp_diff_svg(const struct wp_diff *diff, const struct wp_options *options, struct wp_buffer *out,
                struct wp_error *error) {
    struct wp_changes changes;
    if (begin_main_column(&changes, diff, options)) {
        struct wp_buffer warnings = {0};
        struct wp_flame flame = {&changes.stacks, options, changes.measure, .is_diff = true};
        if (diff->before.start && diff->after.start)
            wp_warn(&warnings, "Before is %s, and after is %s.",
                    wp_span_text(diff->before.start, diff->before.end).text,
                    wp_span_text(diff->after.start, diff->after.end).text);
        if (changes.per_second)
            wp_warn(&warnings, "Compared per second: before is scaled to after's length.");
        else if (changes.scale != 1)
            wp_warn(&warnings, "Normalized: before is scaled by %s, from %s.",
                    wp_decimal(changes.scale, 3).text,
                    wp_amount(changes.whole.before / changes.scale, changes.measure.unit).text);
        wp_put_comment_warnings(&warnings, diff->profile);
        wp_flame_lay_out_diff(&flame, &changes.before, &changes.after, changes.scale);
        set_margins(&changes, &flame);
        if (!changes.stacks.failed)
            wp_flame_write(&flame, &warnings, out);
        wp_flame_free(&flame);
        wp_buffer_free(&warnings);
    }
    return wp_changes_end(&changes, out, error);
}

static void put_path(struct wp_buffer *out, const struct wp_call_tree *tree, uint32_t node) {
    uint32_t *path = tree->stacks->stack; /* no stack is loaded now, and no path is deeper */
    size_t depth = 0;
    for (; node; node = tree->nodes.items[node].parent)
        path[depth++] = tree->nodes.items[node].name;
    while (depth--) {
        size_t start = out->size;
        wp_put_plain(out, tree->stacks->names.items[path[depth]].text);
        for (size_t i = start; i < out->size; i++)
            if (out->data[i] == ';')
                out->data[i] = ':';
        wp_buffer_putc(out, depth ? ';' : ' ');
    }
}

static void put_folded(struct wp_changes *changes, struct wp_call_tree *tree,
                       struct wp_buffer *out) {
    const struct wp_diff *diff = changes->diff;
    double unit = fmin(changes->measure.unit.scale, 1); /* below 1 where counts had fractions */
    int places = unit < 1 ? 6 : 0;
    WP_VEC(struct wp_pair) pairs = {0};
    for (size_t sample = 0; sample < diff->profile->samples.count; sample++) {
        int64_t value = wp_sample_values(diff->profile, sample)[changes->measure.column];
        uint32_t leaf = value ? wp_call_tree_add_sample(tree, 0, sample, false) : 0;
        changes->stacks.failed |= !wp_vec_extend_to(&pairs, tree->nodes.count);
        if (changes->stacks.failed)
            break;
        struct wp_pair *pair = &pairs.items[leaf];
        *(sample < diff->after_count ? &pair->after : &pair->before) += (double)value;
    }
    wp_call_tree_sort(tree);
    for (size_t i = 1; i < pairs.count && !changes->stacks.failed; i++) {
        struct wp_pair pair = pairs.items[tree->order[i]];
        if (pair.before == 0 && pair.after == 0)
            continue;
        put_path(out, tree, tree->order[i]);
        /* Truncated, as difffolded.pl and inferno do. */
        wp_buffer_printf(out, "%s %s\n",
                         wp_decimal(trunc(pair.before * changes->scale) * unit, places).text,
                         wp_decimal(pair.after * unit, places).text);
    }
    free(pairs.items);
}

int wp_diff_folded(const struct wp_diff *diff, const struct wp_options *options,
                   struct wp_buffer *out, struct wp_error *error) {
    struct wp_changes changes;
    if (begin_main_column(&changes, diff, options)) {
        struct wp_call_tree tree;
        wp_call_tree_begin(&tree, &changes.stacks);
        put_folded(&changes, &tree, out);
        wp_call_tree_free(&tree);
    }
    return wp_changes_end(&changes, out, error);
}
