#include "cli/common/history.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/sample_types.h"
#include "pprof/vocabulary.h"
#include "reader/analysis/history_sum.h"
#include "reader/formats/input.h"
#include "reader/text/times.h"
#include "reader/text/units.h"

/* Past this much, a file that has no outline in its header is decoded a second time. */
enum { MOST_KEPT_BYTES = 64 << 20, SMALLEST_PROFILE_BYTES = 128 << 10 };

static int out_of_memory(struct wp_error *error) {
    wp_fail(error, ENOMEM, "out of memory");
    return -ENOMEM;
}

int wp_history_open(struct wp_history *history, char *const *operands, int count,
                    const struct wp_options *options, struct wp_error *error) {
    *history = (struct wp_history){.inputs.options = options,
                                   .name = count == 1 ? operands[0] : "the inputs"};
    int result = 0;
    for (int i = 0; i < count && !result; i++)
        result = wp_input_files_add(&history->files, operands[i], error);
    return result ?: wp_input_files_protect(&history->files, options, error);
}

void wp_history_close(struct wp_history *history) {
    for (size_t i = 0; history->kept && i < history->files.list.count; i++)
        wp_profile_free(history->kept[i]);
    free(history->kept);
    free(history->dumps);
    wp_input_files_free(&history->files);
    wp_inputs_end(&history->inputs);
}

/* A file that the user named must be readable. One that we found is left out, and counted. */
static int pass_over(struct wp_history *history, size_t position, int result,
                     const struct wp_error *error) {
    if (history->files.list.items[position].is_named || result == -ENOMEM)
        return result;
    if (!history->unreadable++)
        history->first_trouble = *error;
    history->dumps[position].is_unusable = true;
    return 0;
}

static int decode_outline(struct wp_history *history, size_t position, struct wp_error *error) {
    const struct wp_input_file *file = &history->files.list.items[position];
    struct wp_profile *profile;
    int result = wp_input_read(file->path, history->inputs.options, &profile, error);
    if (result)
        return pass_over(history, position, result, error);
    history->dumps[position].outline = wp_outline_of(profile);
    bool keeps = !file->is_regular || history->kept_bytes < MOST_KEPT_BYTES;
    history->kept_bytes += keeps
                               ? SMALLEST_PROFILE_BYTES + profile->frames.count * sizeof(uint32_t) +
                                     profile->values.count * sizeof(int64_t)
                               : 0;
    if (keeps)
        history->kept[position] = profile;
    else
        wp_profile_free(profile);
    return 0;
}

static int survey(struct wp_history *history, struct wp_error *error) {
    size_t count = history->files.list.count;
    if (history->dumps)
        return 0;
    history->kept = calloc(count, sizeof(struct wp_profile *));
    history->dumps = calloc(count, sizeof *history->dumps);
    if (!history->kept || !history->dumps)
        return out_of_memory(error);
    int result = 0;
    for (size_t i = 0; i < count && !result; i++) {
        const struct wp_input_file *file = &history->files.list.items[i];
        if (file->has_outline)
            history->dumps[i].outline = file->outline;
        else
            result = decode_outline(history, i, error);
    }
    return result;
}

static struct wp_time_range span_of(const struct wp_history *history) {
    struct wp_time_range span = {0, 0};
    for (size_t i = 0; i < history->files.list.count; i++) {
        const struct wp_outline *outline = &history->dumps[i].outline;
        if (!history->dumps[i].is_unusable && outline->start)
            span = (struct wp_time_range){WP_MIN(span.from ?: outline->start, outline->start),
                                          WP_MAX(span.until, outline->end)};
    }
    return span;
}

static int no_times(const struct wp_history *history, struct wp_error *error) {
    return wp_fail(error, EINVAL,
                   "nothing in %s says when it was recorded, so it has no time range",
                   history->name);
}

int wp_history_span(struct wp_history *history, struct wp_time_range *span,
                    struct wp_error *error) {
    int result = survey(history, error);
    if (result)
        return result;
    *span = span_of(history);
    return span->from ? 0 : no_times(history, error);
}

/* The caller frees *profile, whatever happens. */
static int take_profile(struct wp_history *history, size_t position, struct wp_profile **profile,
                        struct wp_error *error) {
    const struct wp_input_file *file = &history->files.list.items[position];
    *profile = history->kept[position];
    history->kept[position] = NULL;
    int result = *profile ? 0 : wp_input_read(file->path, history->inputs.options, profile, error);
    return result ?: wp_inputs_name(&history->inputs, file->path, profile, error);
}

/* Also frees the profile, unless it came from a pipe and may be needed again. */
static void put_back(struct wp_history *history, size_t position, struct wp_profile *profile) {
    if (history->files.list.items[position].is_regular)
        wp_profile_free(profile);
    else
        history->kept[position] = profile;
}

static int nothing_in_range(const struct wp_history *history, struct wp_time_range range,
                            struct wp_error *error) {
    struct wp_time_range all = span_of(history);
    if (!all.from && history->unreadable)
        return wp_fail(error, EINVAL, "%s", history->first_trouble.text);
    if (!all.from)
        return no_times(history, error);
    const char *lead = range.until == INT64_MAX ? "since" : range.from > 1 ? "in" : "before";
    int64_t first = range.from > 1 ? range.from : range.until;
    bool is_inside = range.from < all.until && range.until > all.from;
    return wp_fail(error, ENODATA, "no dump of %s was recorded %s%s %s; they span %s%s",
                   history->name, is_inside ? "mostly " : "", lead,
                   wp_span_text(first, range.until == INT64_MAX ? first : range.until).text,
                   wp_span_text(all.from, all.until).text,
                   is_inside ? ", and have no times by which to cut one" : "");
}

static int read_one(struct wp_history *history, const struct wp_period *period,
                    struct wp_time_range range, struct wp_profile **profile,
                    struct wp_error *error) {
    const struct wp_outline *outline = &history->dumps[0].outline;
    bool by_clock = (period->from.time && !period->from.is_offset) ||
                    (period->until.time && !period->until.is_offset);
    if (by_clock && (!outline->start || outline->end < range.from || outline->start >= range.until))
        return nothing_in_range(history, range, error);
    int result = take_profile(history, 0, profile, error);
    if (result || wp_period_is_open(period) ||
        (by_clock && outline->start >= range.from && outline->end <= range.until))
        return result;
    if ((result = wp_time_cut(profile, range, error)))
        wp_fail(error, -result, "%s: %s", history->name, error->text);
    return result;
}

/* Sets *is_stale if the file is not what its outline promised, so that the plan must change. */
static int add_dump(struct wp_history *history, struct wp_history_sum *sum, size_t position,
                    bool *is_stale, struct wp_error *error) {
    struct wp_dump *dump = &history->dumps[position];
    struct wp_profile *profile;
    int result = take_profile(history, position, &profile, error);
    if (result) {
        *is_stale = true;
        wp_profile_free(profile);
        return pass_over(history, position, result, error);
    }
    struct wp_outline found = wp_outline_of(profile);
    if (found.start != dump->outline.start || found.end != dump->outline.end ||
        found.run != dump->outline.run || found.columns != dump->outline.columns) {
        /* It is being rewritten at each interval, so this copy is the one to use. */
        *is_stale = true;
        dump->outline = found;
        history->files.list.items[position].is_regular = false;
    }
    const struct wp_profile *so_far = sum->merge.sum;
    size_t columns = WP_MIN(so_far ? so_far->column_count : SIZE_MAX, profile->column_count);
    if (!*is_stale && (result = wp_history_sum_add(sum, dump, profile, error)))
        wp_fail(error, -result, "cannot merge %s: %s", history->files.list.items[position].path,
                error->text);
    else if (!*is_stale && sum->merge.sum->column_count > columns)
        wp_profile_add_comment(sum->merge.sum, WP_COMMENT_WARNING
                               "The merged files have different sample types, and each type "
                               "covers only the files that have it. Choose one with -t.");
    put_back(history, position, profile);
    return result;
}

static bool shows_heap(const struct wp_options *options) {
    uint32_t types = 0;
    return !*options->types ||
           (!wp_types_parse(options->types, &types, NULL) && (types & WP_INUSE_TYPES));
}

/* Leaves *profile NULL if the plan must be made again. */
static int add_up(struct wp_history *history, const struct wp_history_plan *plan,
                  struct wp_profile **profile, struct wp_error *error) {
    struct wp_history_sum sum = {plan, .shows_heap = shows_heap(history->inputs.options)};
    bool is_stale = false;
    int result = 0;
    /* What is subtracted comes last, so that no count is ever below zero. */
    for (int subtracting = 0; subtracting < 2; subtracting++) {
        for (size_t i = 0; i < history->files.list.count && !result; i++) {
            const struct wp_dump *dump = &history->dumps[i];
            if (subtracting ? dump->subtracted && !dump->added : dump->added != 0)
                result = add_dump(history, &sum, i, &is_stale, error);
        }
    }
    if (!result && !is_stale)
        result = wp_history_sum_finish(&sum, profile, error);
    wp_history_sum_free(&sum);
    return result;
}

static bool all_have_timestamps(const struct wp_history *history) {
    for (size_t i = 0; i < history->files.list.count; i++)
        if (history->dumps[i].added && !(history->dumps[i].outline.flags & WP_OUTLINE_TIMESTAMPS))
            return false;
    return true;
}

/* Whole dumps keep their gauges, so they are cut only for offsets, and for a range that is
 * too short for any. */
static int make_plan(struct wp_history *history, const struct wp_period *period,
                     struct wp_time_range range, struct wp_history_plan *plan, bool *cuts,
                     struct wp_error *error) {
    size_t count = history->files.list.count;
    bool by_offsets = period->from.is_offset && period->until.is_offset;
    bool planned = wp_history_plan(history->dumps, count, range, false, plan);
    *cuts = false;
    if (planned && !wp_period_is_open(period) && (by_offsets || !plan->used)) {
        planned = wp_history_plan(history->dumps, count, range, true, plan);
        *cuts = all_have_timestamps(history);
        planned = planned && (*cuts || wp_history_plan(history->dumps, count, range, false, plan));
    }
    if (!planned)
        return out_of_memory(error);
    return plan->used ? 0 : nothing_in_range(history, range, error);
}

static void warn_of_omissions(const struct wp_history *history, struct wp_time_range range,
                              struct wp_profile *profile) {
    if (history->unreadable)
        wp_profile_add_comment(profile, WP_COMMENT_WARNING "Left out %zu unreadable file%s %s.",
                               history->unreadable, history->unreadable > 1 ? "s, such as" : ":",
                               history->first_trouble.text);
    for (size_t i = 0; i < history->files.list.count; i++) {
        const struct wp_dump *dump = &history->dumps[i];
        const char *path = history->files.list.items[i].path;
        if (dump->is_redundant && dump->outline.end > range.from &&
            dump->outline.start < range.until)
            wp_profile_add_comment(profile,
                                   WP_COMMENT_WARNING "Left out %s, which was merged from dumps "
                                                      "that are here too: keep it elsewhere.",
                                   path);
    }
}

/* Such a file is in no range. */
static void pass_over_timeless(struct wp_history *history) {
    for (size_t i = 0; i < history->files.list.count; i++) {
        struct wp_dump *dump = &history->dumps[i];
        if (dump->is_unusable || dump->outline.start)
            continue;
        dump->is_unusable = true;
        if (!history->unreadable++)
            wp_fail(&history->first_trouble, EINVAL, "%s does not say when it was recorded",
                    history->files.list.items[i].path);
    }
}

static void warn_of_overhang(struct wp_profile *profile, const struct wp_history_plan *plan,
                             struct wp_time_range range) {
    int64_t overhang = WP_MAX(range.from - plan->start, 0) + WP_MAX(plan->end - range.until, 0);
    if (overhang > (plan->end - plan->start) / 4)
        wp_profile_add_comment(profile,
                               WP_COMMENT_WARNING "Dumps count whole, so %s of this lies outside "
                                                  "the range: record with a shorter --interval.",
                               wp_amount((double)overhang, WP_NANOSECONDS).text);
}

static int read_many(struct wp_history *history, const struct wp_period *period,
                     struct wp_time_range range, struct wp_profile **profile,
                     struct wp_error *error) {
    struct wp_history_plan plan = {0};
    bool cuts = false;
    int result = 0;
    if (!wp_period_is_open(period))
        pass_over_timeless(history);
    while (!result && !*profile)
        result = make_plan(history, period, range, &plan, &cuts, error)
                     ?: add_up(history, &plan, profile, error);
    if (result)
        return result;
    history->is_stretch = plan.has_successive_dumps || !wp_period_is_open(period);
    warn_of_omissions(history, range, *profile);
    if (cuts)
        return wp_time_cut(profile, range, error);
    warn_of_overhang(*profile, &plan, range);
    return (*profile)->failed ? out_of_memory(error) : 0;
}

int wp_history_read(struct wp_history *history, const struct wp_period *period,
                    struct wp_profile **profile, struct wp_error *error) {
    struct wp_time_range range;
    *profile = NULL;
    int result = survey(history, error);
    if (result || (result = wp_period_range(period, span_of(history).from, &range, error)))
        return result;
    if (history->files.list.count == 1 && !history->files.has_folder)
        return read_one(history, period, range, profile, error);
    return read_many(history, period, range, profile, error);
}
