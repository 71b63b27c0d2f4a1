#include "reader/analysis/verdict.h"

#include <errno.h>
#include <string.h>

#include "pprof/vocabulary.h"
#include "reader/analysis/warnings.h"

/* With no limit to go by, a margin of this many percent deserves a word. */
enum { WIDE_MARGIN = 25 };

static bool end_differently(const struct wp_diff *diff) {
    const struct wp_program_ending *before = &diff->before.ending, *after = &diff->after.ending;
    return before->is_known && after->is_known && strcmp(before->text, after->text) != 0;
}

static const char *remedy_for(const struct wp_changes *changes) {
    struct wp_chance steady = changes->chance;
    steady.drifts = false;
    double sampling = wp_margin(&steady, changes->whole), margin = changes->whole.margin;
    if (2 * sampling * sampling < margin * margin)
        return NULL;
    if (wp_topic_is_memory(changes->measure.topic))
        return "lower --heap-rate";
    switch (changes->measure.topic) {
    case WP_TOPIC_CPU:
        return "raise --hz or run longer";
    case WP_TOPIC_WALL:
        return "raise --wall-hz or run longer";
    default:
        return "run longer";
    }
}

static void doubt(struct wp_profile *profile, const struct wp_changes *changes,
                  struct wp_buffer *few) {
    struct wp_pair whole = changes->whole;
    const char *name = changes->measure.name;
    double limit = changes->options->fail_over >= 0 ? changes->options->fail_over : WIDE_MARGIN;
    if (changes->measure.topic == WP_TOPIC_CPU && whole.after == 0 && wp_is_change(whole))
        wp_profile_add_comment(
            profile, WP_COMMENT_WARNING
            "(after) There is no CPU time at all: check that the program did its work.");
    /* No option narrows the error of a resident size. A peak's goes with the other heap types'. */
    if (changes->measure.topic == WP_TOPIC_RESIDENT ||
        (changes->measure.topic == WP_TOPIC_PEAK && changes->options->fail_over < 0 &&
         profile->column_count > 1))
        return;
    if (wp_is_change(whole) || whole.before == 0 ||
        whole.margin * 100 <= fabs(whole.before) * limit)
        return;
    struct wp_figure margin = wp_percent(whole.margin, whole.before);
    const char *remedy = remedy_for(changes);
    if (remedy)
        wp_buffer_printf(few, "%s%s of %s (%s)", few->size ? ", or " : "", margin.text, name,
                         remedy);
    else
        wp_profile_add_comment(profile,
                               WP_COMMENT_WARNING
                               "A change of under %s in all of %s could be the machine's. Single "
                               "functions are judged more finely.",
                               margin.text, name);
}

/* A core whose sibling is busy can be nearly twice as slow. That is far more than the errors allow,
 * or they would hide most real changes. */
static bool may_be_the_machine(struct wp_changes *changes) {
    struct wp_pair whole = changes->whole;
    if (changes->measure.topic != WP_TOPIC_CPU || !wp_is_change(whole) ||
        whole.after >= 2 * whole.before || whole.before >= 2 * whole.after)
        return false;
    wp_changes_normalize(changes);
    wp_changes_tally(changes, 0, WP_SORT_SELF);
    return changes->rows.count && !wp_is_change(changes->rows.items->self);
}

int wp_diff_add_doubts(struct wp_diff *diff, const struct wp_options *options,
                       struct wp_error *error) {
    struct wp_profile *profile = diff->profile;
    struct wp_measure measures[WP_MAX_COLUMNS];
    struct wp_changes changes;
    struct wp_buffer few = {0};
    if (end_differently(diff) && !diff->before.ending.has_crashed &&
        !diff->after.ending.has_crashed)
        wp_profile_add_comment(
            profile,
            WP_COMMENT_WARNING
            "The program %s before and %s after, so it may not have done the same work.",
            diff->before.ending.text, diff->after.ending.text);
    size_t count =
        wp_changes_begin(&changes, diff, options) ? wp_measures_list(profile, measures) : 0;
    for (size_t i = 0; i < count; i++) {
        wp_changes_choose(&changes, measures[i].column, "");
        wp_changes_split(&changes, 0);
        /* Normalized totals are equal, so half of each stands for what could change. */
        if (changes.chance.is_normalized) {
            struct wp_pair whole = changes.whole;
            changes.whole.margin =
                wp_margin(&changes.chance,
                          (struct wp_pair){whole.before / 2, whole.after / 2,
                                           whole.before_variance / 2, whole.after_variance / 2, 0});
            changes.chance.is_normalized = false;
        }
        if (!changes.has_errors)
            continue;
        doubt(profile, &changes, &few);
        if (!diff->is_nested && may_be_the_machine(&changes))
            wp_profile_add_comment(profile,
                                   WP_COMMENT_WARNING
                                   "All functions changed alike in %s, as when the machine is "
                                   "busier or the input larger: --normalize compares their shares.",
                                   measures[i].name);
    }
    if (few.size)
        wp_profile_add_comment(
            profile, WP_COMMENT_WARNING "Too few samples to tell a change of under %s.", few.data);
    changes.stacks.failed |= profile->failed || few.failed;
    wp_buffer_free(&few);
    return wp_changes_end(&changes, NULL, error);
}

static void judge(const struct wp_changes *changes, wp_finding_fn *tell, void *context) {
    double whole = changes->whole.before, limit = fmax(changes->options->fail_over, 0);
    struct wp_finding finding = {.type = changes->measure.name,
                                 .pair = wp_is_change(changes->whole) ? changes->whole
                                                                      : (struct wp_pair){0},
                                 .has_errors = changes->has_errors};
    for (size_t i = 0; i < changes->rows.count; i++) {
        const struct wp_changed *row = &changes->rows.items[i];
        if (wp_is_change(row->self) && wp_growth(row->self) >= wp_growth(finding.pair)) {
            finding.pair = row->self;
            finding.function = wp_site_name(&changes->stacks, row->site)->text;
        }
    }
    double growth = wp_growth(finding.pair), margin = finding.pair.margin;
    if (growth * 100 <= fabs(whole) * limit)
        return;
    struct wp_error sentence;
    wp_fail(&sentence, 0, "%s grew by %s%s%s (%s%s; the limit is %s%%) in %s", finding.type,
            wp_changes_figure(changes, growth, false).text, margin > 0 ? " +/- " : "",
            margin > 0 ? wp_changes_figure(changes, margin, false).text : "",
            whole != 0 ? wp_percent(growth, whole).text : "",
            whole != 0 ? " of the total before" : "from nothing", wp_decimal(limit, 2).text,
            finding.function ?: "all");
    finding.text = sentence.text;
    tell(context, &finding);
}

int wp_diff_check_endings(const struct wp_diff *diff, struct wp_error *error) {
    const struct wp_program_ending *before = &diff->before.ending, *after = &diff->after.ending;
    bool after_is_void = after->has_crashed || (after->has_failed && end_differently(diff));
    if (after_is_void || before->has_crashed)
        return wp_fail(error, EINVAL, "the program of %s %s, so the two cannot be judged",
                       after_is_void ? "AFTER" : "BEFORE", (after_is_void ? after : before)->text);
    return 0;
}

void wp_changes_judge(struct wp_changes *changes, wp_finding_fn *tell, void *context) {
    struct wp_measure measures[WP_MAX_COLUMNS];
    size_t count = wp_measures_list(changes->diff->profile, measures);
    for (size_t i = 0; i < count && !changes->stacks.failed; i++) {
        wp_changes_choose(changes, measures[i].column, "");
        wp_changes_tally(changes, 0, WP_SORT_SELF);
        judge(changes, tell, context);
    }
}

static void put_sentence(void *out, const struct wp_finding *finding) {
    wp_warn(out, "%s", finding->text);
}

int wp_diff_judge(const struct wp_diff *diff, const struct wp_options *options,
                  struct wp_buffer *out, struct wp_error *error) {
    int result = wp_diff_check_endings(diff, error);
    if (result)
        return result;
    struct wp_changes changes;
    if (wp_changes_begin(&changes, diff, options))
        wp_changes_judge(&changes, put_sentence, out);
    return wp_changes_end(&changes, out, error);
}
