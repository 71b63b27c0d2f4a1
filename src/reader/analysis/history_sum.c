#include "reader/analysis/history_sum.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "pprof/comments.h"
#include "pprof/timeline.h"
#include "pprof/vocabulary.h"
#include "reader/analysis/columns.h"
#include "reader/analysis/measures.h"
#include "reader/text/times.h"

#define MUCH_MOVED 0.01
#define MUCH_LEFT_OUT 0.01

/* One dump's part in the sum. */
struct part {
    struct wp_portion portion; /* first, so that a pointer to it is one to the part */
    struct wp_history_sum *sum;
    const struct wp_dump *dump;
    int signs[WP_MAX_COLUMNS];
    bool is_gauge[WP_MAX_COLUMNS], is_last[WP_MAX_COLUMNS];
    uint32_t ended_key;
};

static struct wp_label *find_label(struct wp_copy *copy, const char *name) {
    uint32_t key = wp_profile_find_string(copy->to, name);
    for (size_t i = 0; key && i < copy->labels.count; i++)
        if (copy->labels.items[i].key == key)
            return &copy->labels.items[i];
    return NULL;
}

static void drop_label(struct wp_copy *copy, const char *name) {
    struct wp_label *label = find_label(copy, name);
    for (copy->labels.count -= label != NULL;
         label && label < copy->labels.items + copy->labels.count; label++)
        label[0] = label[1];
}

/* Pids come round again, and in a container every restart has the same. */
static void tell_from_namesakes(struct part *part, struct wp_copy *copy) {
    const struct wp_label *label = find_label(copy, WP_LABEL_PID);
    uint32_t pid = label ? label->text : 0;
    int64_t start = part->dump->outline.start;
    if (!wp_vec_extend_to(&part->sum->first_ended_in, pid + 1)) {
        copy->to->failed = true;
        return;
    }
    int64_t *first = &part->sum->first_ended_in.items[pid];
    *first = *first ?: start;
    if (*first == start || find_label(copy, WP_LABEL_DUMP_START))
        return;
    struct wp_label mark = {.key = wp_profile_add_string(copy->to, WP_LABEL_DUMP_START),
                            .unit = wp_profile_add_string(copy->to, "nanoseconds"),
                            .number = start};
    copy->to->failed |= !wp_vec_push(&copy->labels, mark);
}

/* Sets the values that the sample adds, and says which kinds of column have any. */
static void weigh(const struct part *part, const struct wp_profile *from, bool has_ended,
                  int64_t *values, bool *has_counters, bool *has_gauges) {
    for (size_t i = 0; i < from->column_count; i++) {
        values[i] *= part->is_gauge[i] && !has_ended ? part->is_last[i] : part->signs[i];
        *(part->is_gauge[i] ? has_gauges : has_counters) |= values[i] != 0;
    }
}

static bool load(struct wp_portion *portion, struct wp_copy *copy, size_t sample, int64_t *values) {
    struct part *part = (struct part *)portion;
    bool has_ended = part->ended_key && wp_sample_label(copy->from, sample, part->ended_key);
    bool has_counters = false, has_gauges = false;
    weigh(part, copy->from, has_ended, values, &has_counters, &has_gauges);
    if (!has_counters && !has_gauges)
        return false;
    wp_copy_load(copy, sample);
    /* Only the latest samples have these, so they would keep a sample from meeting its past. */
    if (part->sum->plan->subtracts) {
        drop_label(copy, WP_LABEL_TIMESTAMP);
        drop_label(copy, WP_LABEL_SPAN);
        drop_label(copy, WP_LABEL_TRACE);
    }
    if (has_gauges && !has_ended && part->dump->has_stopped) {
        struct wp_label mark = {.key = wp_profile_add_string(copy->to, WP_LABEL_ENDED),
                                .text = wp_profile_add_string(copy->to, WP_ENDED_UNSEEN)};
        copy->to->failed |= !wp_vec_push(&copy->labels, mark);
        has_ended = true;
    }
    if (has_gauges && has_ended)
        tell_from_namesakes(part, copy);
    return true;
}

static void note_heap(struct wp_history_sum *sum, const struct wp_dump *dump,
                      const struct wp_profile *profile, uint32_t ended_key) {
    int column = wp_profile_find_column(profile, wp_type_info[WP_INUSE_SPACE].name);
    int64_t running = 0, ended = 0;
    if (column < 0 || !dump->added)
        return;
    for (size_t sample = 0; sample < profile->samples.count; sample++)
        wp_add(ended_key && wp_sample_label(profile, sample, ended_key) ? &ended : &running,
               wp_sample_values(profile, sample)[column]);
    if (running > sum->peak_heap)
        sum->peak_heap = running, sum->peak_time = dump->outline.end;
    uint64_t bit = wp_outline_column_bit(profile, (size_t)column);
    if (dump->added & bit) /* a delta has it only once, and need not be the last */
        wp_add(&sum->last_heap, ended);
    if (dump->last & bit)
        wp_add(&sum->last_heap, running);
}

/* A program that tidies up before it exits would seem never to have had a heap. */
static void warn_of_peak(const struct wp_history_sum *sum, struct wp_profile *profile) {
    if (sum->last_heap < sum->peak_heap / 2)
        wp_profile_add_comment(profile,
                               WP_COMMENT_WARNING
                               "The live heap is that of the last dump. It was %s at its largest: "
                               "see that with --until '%s'.",
                               wp_amount((double)sum->peak_heap, wp_unit_named("bytes")).text,
                               wp_precise_instant_text(sum->peak_time).text);
}

int wp_history_sum_add(struct wp_history_sum *sum, const struct wp_dump *dump,
                       const struct wp_profile *profile, struct wp_error *error) {
    struct part part = {{load, dump->added ? 1 : -1},
                        sum,
                        dump,
                        .ended_key = wp_profile_find_string(profile, WP_LABEL_ENDED)};
    for (size_t i = 0; i < profile->column_count; i++) {
        uint64_t bit = wp_outline_column_bit(profile, i);
        part.signs[i] = dump->added & bit ? 1 : dump->subtracted & bit ? -1 : 0;
        part.is_gauge[i] = wp_measure_of(profile, i).is_gauge;
        part.is_last[i] = dump->last & bit;
    }
    note_heap(sum, dump, profile, part.ended_key);
    return wp_merge_add_portion(&sum->merge, profile, &part.portion, error);
}

/* A later dump may lack what an earlier one had: a small heap was dropped, or a stack folded. */
static void settle_subtraction(struct wp_profile *profile) {
    bool has_warned = false;
    for (size_t column = 0; column < profile->column_count; column++) {
        struct wp_measure measure = wp_measure_of(profile, column);
        double negative = 0, all = 0;
        for (size_t sample = 0; sample < profile->samples.count; sample++) {
            int64_t *value = &wp_sample_values(profile, sample)[column];
            if (measure.is_gauge)
                *value = WP_MAX(*value, 0);
            negative -= fmin((double)*value, 0);
            all += (double)*value;
        }
        if (has_warned || negative <= fabs(all) * MUCH_MOVED)
            continue;
        has_warned = true;
        wp_profile_add_comment(profile,
                               WP_COMMENT_WARNING
                               "Some stacks changed their names between these cumulative dumps, "
                               "so %s of %s shows as negative: record with --delta.",
                               wp_amount(negative, measure.unit).text, measure.name);
    }
}

/* The sum says what it covers, so that it can be merged again. */
static void describe(struct wp_profile *profile, const struct wp_history_plan *plan) {
    profile->time_nanos = plan->start;
    profile->duration_nanos = plan->duration;
    bool is_mixed = plan->start && plan->duration &&
                    (plan->has_several_runs || plan->duration != plan->end - plan->start);
    wp_comments_set_id(profile, WP_COMMENT_RUN, plan->latest ? plan->latest->run : 0);
    wp_comments_set_id(profile, WP_COMMENT_SELECTION, plan->latest ? plan->latest->selection : 0);
    wp_comments_set_id(profile, WP_COMMENT_END, is_mixed ? (uint64_t)plan->end : 0);
    if ((double)plan->left_out > (double)plan->duration * MUCH_LEFT_OUT)
        wp_profile_add_comment(profile,
                               WP_COMMENT_WARNING "Some dumps of one run overlap in part, so %s "
                                                  "that only they cover is left out: name them "
                                                  "alone to see it.",
                               wp_amount((double)plan->left_out, WP_NANOSECONDS).text);
}

int wp_history_sum_finish(struct wp_history_sum *sum, struct wp_profile **profile,
                          struct wp_error *error) {
    struct wp_profile *whole = wp_merge_finish(&sum->merge);
    describe(whole, sum->plan);
    if (sum->shows_heap)
        warn_of_peak(sum, whole);
    if (sum->plan->subtracts && !whole->failed) {
        bool all[WP_MAX_COLUMNS];
        for (size_t i = 0; i < WP_MAX_COLUMNS; i++)
            all[i] = true;
        settle_subtraction(whole);
        wp_timeline_settle(whole);
        /* The copy leaves out the samples that came to nothing. */
        struct wp_profile *copy = whole->failed ? NULL : wp_columns_copy(whole, all);
        if (copy)
            wp_levels_copy(copy, whole, (struct wp_time_range){sum->plan->start, sum->plan->end});
        wp_profile_free(whole);
        whole = copy;
    }
    if (whole && !whole->failed) {
        *profile = whole;
        return 0;
    }
    wp_profile_free(whole);
    return wp_fail(error, ENOMEM, "out of memory while merging the profiles");
}

void wp_history_sum_free(struct wp_history_sum *sum) {
    wp_merge_free(&sum->merge);
    free(sum->first_ended_in.items);
    *sum = (struct wp_history_sum){0};
}
