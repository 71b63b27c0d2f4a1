#include "reader/analysis/ranking.h"

#include <stdlib.h>
#include <string.h>

#include "pprof/id_map.h"
#include "pprof/vocabulary.h"
#include "reader/text/text.h"

struct ranker {
    struct wp_ranked_list *list;
    struct wp_stacks *stacks;
    bool by_library, by_total;
    uint32_t *row_of; /* by sample, or for libraries by mapping */
    uint32_t pid_key;
    struct wp_id_map members; /* of a row and a pid */

    /* For the part that is being added up. */
    WP_VEC(struct tally {
        int64_t sum;
        size_t last_visit;
        bool is_touched;
    })
    tallies; /* by row */
    WP_VEC(uint32_t) touched;
    size_t visits;
};

bool wp_key_is_library(const struct wp_profile *profile, const char *key) {
    return !strcmp(key, WP_BY_LIBRARY) && !wp_has_label(profile, key);
}

static void name_rows(struct ranker *ranker, const char *key) {
    const struct wp_profile *profile = ranker->stacks->profile;
    struct wp_ranked_list *list = ranker->list;
    size_t count = ranker->by_library ? profile->mappings.count : profile->samples.count;
    struct wp_buffer name = {0};
    ranker->row_of = wp_stacks_calloc(ranker->stacks, count, sizeof *ranker->row_of);
    for (size_t i = 0; ranker->row_of && i < count; i++) {
        wp_buffer_clear(&name);
        if (ranker->by_library)
            wp_buffer_puts(
                &name, wp_base_name(wp_profile_string(profile, profile->mappings.items[i].file)));
        else
            wp_put_label(&name, profile, i, key);
        ranker->stacks->failed |= name.failed;
        ranker->row_of[i] = wp_profile_add_bytes(list->texts, name.data, name.size);
    }
    wp_buffer_free(&name);
    size_t rows = list->texts->strings.count;
    ranker->stacks->failed |= list->texts->failed || !wp_vec_extend_to(&list->rows, rows) ||
                              !wp_vec_extend_to(&ranker->tallies, rows) ||
                              !wp_vec_reserve(&ranker->touched, rows) ||
                              !wp_vec_extend_to(&list->values, rows * profile->column_count + 1);
    for (size_t i = 0; i < rows && !ranker->stacks->failed; i++)
        list->rows.items[i] =
            (struct wp_ranked){.name = wp_profile_string(list->texts, (uint32_t)i),
                               .pid = "",
                               .values = list->values.items + i * profile->column_count};
}

static void count_process(struct ranker *ranker, uint32_t row, uint32_t sample) {
    const struct wp_profile *profile = ranker->stacks->profile;
    const struct wp_label *pid =
        ranker->pid_key ? wp_sample_label(profile, sample, ranker->pid_key) : NULL;
    uint64_t member = pid && pid->text ? (uint64_t)row << 32 | pid->text : 0;
    if (!member || wp_id_map_find(&ranker->members, member))
        return;
    ranker->stacks->failed |= !wp_id_map_add(&ranker->members, member, 1);
    ranker->list->rows.items[row].processes++;
    ranker->list->rows.items[row].pid = wp_profile_string(profile, pid->text);
}

/* Once for each visit to a sample, however often its stack enters the row. */
static void charge(struct ranker *ranker, uint32_t row, uint32_t sample, int64_t value) {
    struct tally *tally = &ranker->tallies.items[row];
    if (tally->last_visit == ranker->visits)
        return;
    if (!tally->is_touched)
        ranker->touched.items[ranker->touched.count++] = row;
    tally->is_touched = true;
    tally->last_visit = ranker->visits;
    wp_add(&tally->sum, value);
    count_process(ranker, row, sample);
}

static void charge_libraries(struct ranker *ranker, const struct wp_measure *measure,
                             uint32_t sample, int64_t value) {
    struct wp_stacks *stacks = ranker->stacks;
    const struct wp_profile *profile = stacks->profile;
    const uint32_t *frames = wp_sample_frames(profile, sample);
    size_t depth = profile->samples.items[sample].depth, sites = 0;
    size_t skip = wp_stacks_skip(stacks, wp_stacks_load(stacks, sample), measure->wrapper);
    if (!depth)
        charge(ranker, 0, sample, value);
    for (size_t i = 0; i < depth; i++) {
        const struct wp_location *location = &profile->locations.items[frames[i]];
        bool is_past_leaf = sites > skip;
        sites += WP_MAX(location->line_count, 1u);
        if (is_past_leaf && !ranker->by_total)
            break;
        if (sites > skip && (!is_past_leaf || location->mapping))
            charge(ranker, ranker->row_of[location->mapping], sample, value);
    }
}

static void add_part(struct ranker *ranker, const struct wp_measure *measure,
                     const struct wp_part *part) {
    struct wp_ranked_list *list = ranker->list;
    bool has_ended = *part->name;
    for (size_t i = 0; i < part->sample_count; i++) {
        uint32_t sample = part->samples[i];
        int64_t value = wp_sample_values(ranker->stacks->profile, sample)[measure->column];
        ranker->visits++;
        if (ranker->by_library)
            charge_libraries(ranker, measure, sample, value);
        else
            charge(ranker, ranker->row_of[sample], sample, value);
    }
    if (!has_ended)
        list->wholes[measure->column] = part->magnitude;
    while (ranker->touched.count) {
        uint32_t row = ranker->touched.items[--ranker->touched.count];
        int64_t sum = ranker->tallies.items[row].sum;
        struct wp_ranked_value *cell = &list->rows.items[row].values[measure->column];
        if (!has_ended || !cell->value || (cell->is_of_ended && sum > cell->value))
            *cell = (struct wp_ranked_value){sum, has_ended};
        ranker->tallies.items[row] = (struct tally){0};
    }
}

static void add_column(struct ranker *ranker, size_t column) {
    struct wp_measure measure = wp_measure_of(ranker->stacks->profile, column);
    struct wp_label_groups parts;
    measure.count_column = -1;
    wp_label_groups_divide(&parts, ranker->stacks, &measure, "");
    for (size_t i = 0; i < parts.list.count; i++)
        add_part(ranker, &measure, &parts.list.items[i]);
    if (parts.list.count == 1)
        ranker->list->ended_wholes[column] = parts.list.items->magnitude;
    wp_label_groups_free(&parts);
}

static int compare_rows(const void *left, const void *right, void *column) {
    const struct wp_ranked *a = left, *b = right;
    return wp_larger_first((double)a->values[*(size_t *)column].value,
                           (double)b->values[*(size_t *)column].value)
               ?: strcmp(a->name, b->name);
}

/* The first that the report shows and that has anything. */
static size_t leading_column(const struct wp_profile *profile) {
    struct wp_measure measures[WP_MAX_COLUMNS];
    size_t count = wp_measures_list(profile, measures);
    for (size_t i = 0; i < count; i++)
        if (wp_column_total(profile, measures[i].column))
            return measures[i].column;
    return count ? measures[0].column : 0;
}

static void sort_rows(struct wp_ranked_list *list, const struct wp_profile *profile) {
    size_t kept = 0;
    for (size_t i = 0; i < list->rows.count; i++) {
        bool has_any = false;
        for (size_t column = 0; column < profile->column_count; column++)
            has_any |= list->rows.items[i].values[column].value != 0;
        if (has_any)
            list->rows.items[kept++] = list->rows.items[i];
    }
    list->rows.count = kept;
    list->column = leading_column(profile);
    qsort_r(list->rows.items, kept, sizeof(struct wp_ranked), compare_rows, &list->column);
}

void wp_rank_by(struct wp_ranked_list *list, struct wp_stacks *stacks, const char *key,
                enum wp_sort sort) {
    const struct wp_profile *profile = stacks->profile;
    struct ranker ranker = {list, stacks, wp_key_is_library(profile, key), sort == WP_SORT_TOTAL,
                            .pid_key = wp_profile_find_string(profile, WP_LABEL_PID)};
    *list = (struct wp_ranked_list){.texts = wp_profile_new()};
    stacks->failed |= !list->texts;
    if (!stacks->failed)
        name_rows(&ranker, wp_key_meant(profile, key));
    for (size_t column = 0; column < profile->column_count && !stacks->failed; column++)
        add_column(&ranker, column);
    if (stacks->failed)
        list->rows.count = 0;
    else
        sort_rows(list, profile);
    free(ranker.row_of);
    free(ranker.tallies.items);
    free(ranker.touched.items);
    wp_id_map_free(&ranker.members);
}

void wp_ranked_list_free(struct wp_ranked_list *list) {
    free(list->rows.items);
    free(list->values.items);
    wp_profile_free(list->texts);
    *list = (struct wp_ranked_list){0};
}
