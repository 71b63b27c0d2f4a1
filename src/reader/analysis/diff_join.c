/* wp_diff_join. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "pprof/comments.h"
#include "pprof/copy.h"
#include "pprof/merge.h"
#include "pprof/outline.h"
#include "pprof/vocabulary.h"
#include "reader/analysis/diff_join.h"
#include "reader/analysis/label_groups.h"
#include "reader/analysis/measures.h"
#include "reader/analysis/memory.h"
#include "reader/analysis/own_wrappers.h"
#include "reader/analysis/warnings.h"

struct side {
    const char *name;
    bool is_before;
    struct wp_stacks stacks;
    struct wp_copy copy;
    struct wp_buffer warnings;
    const struct wp_profile *other;
    struct wp_diff_side *facts;
    /* For each gauge of several parts, how many there were and which is compared. */
    struct choice {
        size_t count;
        const char *type, *part;
    } choices[WP_MAX_COLUMNS];
};

static int shared_column(const struct wp_profile *profile, size_t column,
                         const struct wp_profile *other) {
    struct wp_measure measure = wp_measure_of(profile, column);
    int found = wp_profile_find_column(other, measure.name);
    if (found < 0 || wp_profile_find_column(profile, measure.name) != (int)column)
        return -1;
    struct wp_measure theirs = wp_measure_of(other, (size_t)found);
    if (wp_measure_is_aside(profile, &measure) && wp_measure_is_aside(other, &theirs))
        return -1;
    int64_t factor;
    return wp_common_unit(theirs.unit_name, measure.unit_name, &factor, &factor) ? found : -1;
}

static void list_types(const struct wp_profile *profile, const char *lead, struct wp_error *error) {
    for (size_t i = 0; error && i < profile->column_count; i++) {
        struct wp_measure measure = wp_measure_of(profile, i);
        wp_fail(error, EINVAL, "%s%s %s/%s", error->text, i ? "," : lead, measure.name,
                measure.unit_name);
    }
}

static void warn_of_unshared(struct side *side, const struct wp_profile *other) {
    const struct wp_profile *profile = side->stacks.profile;
    struct wp_buffer *out = &side->warnings;
    size_t start = out->size;
    for (size_t i = 0; i < profile->column_count; i++) {
        struct wp_measure measure = wp_measure_of(profile, i);
        if (shared_column(profile, i, other) < 0 && !wp_measure_is_aside(profile, &measure))
            wp_buffer_printf(
                out, "%s %s",
                out->size > start ? "," : "Not compared, as the other has none:", measure.name);
    }
    if (out->size > start)
        wp_warn(out, ".");
}

static void warn_of_unknown_errors(struct side *side) {
    const struct wp_profile *profile = side->stacks.profile;
    for (size_t i = 0; i < profile->column_count; i++) {
        if (!wp_column_has_errors(profile, i) && shared_column(profile, i, side->other) >= 0) {
            wp_warn(&side->warnings, "The sampling error is unknown, as in older and other tools' "
                                     "files, so a change may be chance.");
            return;
        }
    }
}

static const char *program_of(const struct side *side, const struct wp_part *part) {
    const struct wp_profile *profile = side->stacks.profile;
    return wp_label_text(profile, part->samples[0],
                         wp_profile_find_string(profile, WP_LABEL_PROGRAM));
}

static bool has_running(const struct wp_profile *profile, const char *type) {
    size_t column = (size_t)wp_profile_find_column(profile, type);
    uint32_t ended = wp_profile_find_string(profile, WP_LABEL_ENDED);
    for (size_t i = 0; i < profile->samples.count; i++)
        if (wp_sample_values(profile, i)[column] && !*wp_label_text(profile, i, ended))
            return true;
    return false;
}

static void note_gap(struct side *side, size_t column, const struct wp_part *part) {
    struct wp_residence residence;
    wp_residence_find(&residence, &side->stacks, column, part);
    const struct wp_account *account = wp_only_account(&residence);
    if (account && account->is_final)
        side->facts->resident_gap = account->peak - account->total;
    free(residence.accounts.items);
}

/* One sentence for all the types that are of one process. */
static void warn_of_choices(struct side *side) {
    struct choice *end = side->choices + WP_MAX_COLUMNS;
    for (struct choice *first = side->choices; first < end; first++) {
        bool is_shared = false;
        if (!first->count)
            continue;
        struct wp_buffer types = {0};
        wp_buffer_puts(&types, first->type);
        for (struct choice *other = first + 1; other < end; other++) {
            if (other->count && !strcmp(other->part, first->part)) {
                wp_buffer_printf(&types, ", %s", other->type);
                first->count = WP_MAX(first->count, other->count);
                other->count = 0;
                is_shared = true;
            }
        }
        if (!(side->warnings.failed |= types.failed))
            wp_warn(&side->warnings, "Of %zu processes, %s %s of %s: choose with --label.",
                    first->count, types.data, is_shared ? "are those" : "is that",
                    *first->part ? first->part : "the running ones");
        wp_buffer_free(&types);
    }
}

/* A gauge may have several parts that must not be added up. This takes the running processes if
 * both sides have some; else the largest, of `program` if there is one. Returns its program. */
static const char *copy_column(struct side *side, size_t column, const char *program) {
    const struct wp_profile *from = side->stacks.profile;
    struct wp_profile *to = side->copy.to;
    int source = wp_profile_find_column(from, wp_measure_of(to, column).name);
    struct wp_measure measure = wp_measure_of(from, (size_t)source);
    struct wp_label_groups parts;
    wp_label_groups_divide(&parts, &side->stacks, &measure, "");
    const struct wp_part *part = parts.list.count ? parts.list.items : NULL;
    for (size_t i = parts.list.count; program && i--;)
        if (!strcmp(program_of(side, &parts.list.items[i]), program))
            part = &parts.list.items[i];
    for (size_t i = 0; parts.list.count > 1 && i < parts.list.count; i++)
        if (!*parts.list.items[i].name && has_running(side->other, measure.name))
            part = &parts.list.items[i];
    if (parts.list.count > 1 && !measure.is_count)
        side->choices[column] =
            (struct choice){parts.list.count, measure.name,
                            wp_profile_string(to, wp_profile_add_string(to, part->name))};
    if (part && measure.topic == WP_TOPIC_RESIDENT)
        note_gap(side, measure.column, part);
    uint32_t ended = wp_profile_add_string(to, WP_LABEL_ENDED);
    struct wp_label mark = {.key = wp_profile_add_string(to, "wickprof::side"),
                            .number = side->is_before};
    int64_t factor, one;
    wp_common_unit(measure.unit_name, wp_measure_of(to, column).unit_name, &factor, &one);
    for (size_t i = 0; part && i < part->sample_count; i++) {
        wp_copy_load(&side->copy, part->samples[i]);
        for (size_t k = 0; k < side->copy.labels.count; k++)
            if (side->copy.labels.items[k].key == ended)
                side->copy.labels.items[k] = mark;
        to->failed |= !wp_vec_push(&side->copy.labels, mark);
        int64_t *values = wp_copy_store(&side->copy);
        int64_t value = wp_sample_values(from, part->samples[i])[source], scaled;
        if (!values)
            break;
        if (__builtin_mul_overflow(value, factor, &scaled))
            scaled = value < 0 ? INT64_MIN : INT64_MAX;
        wp_add(&values[column], scaled);
        wp_profile_add_variance(to, &values[column],
                                wp_sample_variance(from, part->samples[i], (size_t)source) *
                                    (double)factor * (double)factor);
    }
    program = part ? program_of(side, part) : NULL;
    wp_label_groups_free(&parts);
    return program;
}

static bool has_warning(const struct wp_buffer *warnings, const char *wanted) {
    WP_EACH_WARNING(warning, warnings) {
        if (!strcmp(warning, wanted))
            return true;
    }
    return false;
}

static void add_warnings(struct wp_profile *to, const struct side *side, const struct side *other,
                         bool live) {
    to->failed |= side->warnings.failed;
    WP_EACH_WARNING(warning, &side->warnings) {
        bool both = live || has_warning(&other->warnings, warning);
        wp_profile_add_comment(to, WP_COMMENT_WARNING "%s%s", both ? "" : side->name, warning);
    }
}

static void join(struct wp_diff *diff, struct side *before, struct side *after, bool live) {
    struct wp_profile *to = diff->profile;
    const char *programs[WP_MAX_COLUMNS];
    if (!live) {
        wp_put_warnings(&before->warnings, &before->stacks, live);
        warn_of_unknown_errors(before);
        warn_of_unknown_errors(after);
    }
    wp_put_warnings(&after->warnings, &after->stacks, live);
    warn_of_unshared(before, after->stacks.profile);
    warn_of_unshared(after, before->stacks.profile);
    for (size_t i = 0; i < to->column_count; i++)
        programs[i] = copy_column(after, i, NULL);
    diff->after_count = to->samples.count;
    for (size_t i = 0; i < to->column_count; i++)
        copy_column(before, i, programs[i]);
    warn_of_choices(after);
    warn_of_choices(before);
    add_warnings(to, before, after, live);
    add_warnings(to, after, before, live);
    wp_own_wrappers_copy(to, before->stacks.profile);
    wp_own_wrappers_copy(to, after->stacks.profile);
}

static bool begin_side(struct side *side, const struct wp_profile *from, struct wp_profile *to) {
    return wp_stacks_begin(&side->stacks, from, false) && wp_copy_begin(&side->copy, from, to);
}

static bool end_side(struct side *side) {
    wp_copy_end(&side->copy);
    wp_buffer_free(&side->warnings);
    return !wp_stacks_end(&side->stacks, NULL, NULL);
}

static struct wp_diff_side times_of(const struct wp_profile *profile) {
    int64_t start = WP_MAX(profile->time_nanos, 0);
    return (struct wp_diff_side){start, start ? wp_profile_end(profile) : 0,
                                 WP_MAX(profile->duration_nanos, 0), wp_ending_of(profile),
                                 .is_filtered = wp_comments_id(profile, WP_COMMENT_SELECTION)};
}

static bool is_nested(const struct wp_profile *a, const struct wp_profile *b) {
    uint64_t run = wp_comments_id(a, WP_COMMENT_RUN);
    return run && run == wp_comments_id(b, WP_COMMENT_RUN) && a->time_nanos == b->time_nanos &&
           wp_profile_end(a) != wp_profile_end(b) &&
           wp_comments_id(a, WP_COMMENT_SELECTION) == wp_comments_id(b, WP_COMMENT_SELECTION);
}

bool wp_diff_lengths_differ(const struct wp_diff *diff) {
    return llabs(diff->before.duration - diff->after.duration) > diff->after.duration / 1000;
}

int wp_diff_join(struct wp_diff *diff, const struct wp_profile *before,
                 const struct wp_profile *after, bool live, struct wp_error *error) {
    struct wp_profile *to = wp_profile_new();
    *diff = (struct wp_diff){.profile = to,
                             .before = times_of(before),
                             .after = times_of(after),
                             .is_nested = is_nested(before, after)};
    for (size_t i = 0; to && i < after->column_count; i++) {
        struct wp_measure measure = wp_measure_of(after, i);
        int other = shared_column(after, i, before);
        if (other < 0)
            continue;
        int64_t factor;
        int column = wp_profile_add_column(
            to, measure.name,
            wp_common_unit(measure.unit_name, wp_measure_of(before, (size_t)other).unit_name,
                           &factor, &factor));
        if (!live && wp_column_has_errors(after, i) && wp_column_has_errors(before, (size_t)other))
            to->columns_with_errors |= 1u << column;
        if (i == wp_main_column(after))
            to->default_column = to->columns[column].type;
    }
    if (to && !to->column_count) {
        wp_fail(error, EINVAL, "the profiles share no sample type");
        list_types(before, ": the first has", error);
        list_types(after, "; the second has", error);
        return -EINVAL;
    }
    struct side first = {
        .name = "(before) ", .is_before = true, .other = after, .facts = &diff->before};
    struct side second = {.name = "(after) ", .other = before, .facts = &diff->after};
    if (to && begin_side(&second, after, to) && begin_side(&first, before, to))
        join(diff, &first, &second, live);
    bool first_ended = end_side(&first), second_ended = end_side(&second);
    if (!to || to->failed || !first_ended || !second_ended)
        return wp_fail(error, ENOMEM, "out of memory while comparing the profiles");
    return 0;
}
