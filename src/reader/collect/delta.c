#include "reader/collect/delta.h"

#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "pprof/heap_ages.h"
#include "pprof/prune.h"
#include "pprof/source.h"
#include "pprof/vocabulary.h"
#include "reader/collect/frames.h"
#include "reader/collect/label_limit.h"
#include "reader/collect/rest_moments.h"
#include "reader/collect/wakes.h"

struct extraction {
    const struct wp_totals *totals;
    struct wp_process_choice choice;
    struct wp_id_map folded; /* labels that read [other] */
    const struct wp_mark *since;
    const struct wp_frame_editor *editor;
    struct wp_copy copy;
    int columns[WP_TYPE_COUNT];    /* in the new profile, or -1 */
    int64_t *left;                 /* the totals's values, less the baseline and the shares taken */
    double *variances;             /* of those */
    bool *edited;                  /* by location */
    struct wp_wake_verdict *wakes; /* by sample; may be NULL */
    struct wp_rest_moments rests;
};

/* Where a value of the totals goes in the new profile, or -1. */
static int column_for(const struct extraction *x, uint32_t sample, int type) {
    bool is_wake = type == WP_WAKE_COUNT || type == WP_WAKE_DURATION;
    enum wp_wake_role role = is_wake && x->wakes ? x->wakes[sample].role : WP_WAKE_AS_IT_IS;
    if (role == WP_WAKE_HOLDER)
        type = type == WP_WAKE_COUNT ? WP_MUTEX_COUNT : WP_MUTEX_DURATION;
    return type < 0 || role == WP_WAKE_SIGN ? -1 : x->columns[type];
}

static void load_sample(struct extraction *x, uint32_t sample) {
    const struct wp_profile *all = x->totals->all;
    for (size_t i = 0; x->edited && i < all->samples.items[sample].depth; i++) {
        uint32_t location = wp_sample_frames(all, sample)[i];
        if (!x->edited[location])
            wp_frames_edit(&x->copy, location, x->editor->callback, x->editor->user);
        x->edited[location] = true;
    }
    /* Not wp_copy_load, which would bring along the values that are folded. */
    struct wp_copy *copy = &x->copy;
    copy->frames.count = copy->labels.count = 0;
    for (size_t i = 0; i < all->samples.items[sample].depth; i++) {
        uint32_t location = wp_copy_location(copy, wp_sample_frames(all, sample)[i]);
        copy->to->failed |= location != WP_COPY_DROP && !wp_vec_push(&copy->frames, location);
    }
    const struct wp_label *label = wp_sample_labels(all, sample);
    for (size_t left = all->samples.items[sample].label_count; left--; label++) {
        struct wp_label kept = {.key = wp_copy_string(copy, label->key),
                                .text = wp_id_map_find(&x->folded, wp_label_id(label))
                                            ? wp_profile_add_string(copy->to, WP_OTHER)
                                            : wp_copy_string(copy, label->text)};
        if (x->wakes && !strcmp(wp_profile_string(all, label->key), WP_LABEL_LOCK))
            kept.text = wp_wakes_lock_name(copy->to, x->wakes[sample],
                                           wp_profile_string(copy->to, kept.text))
                            ?: kept.text;
        copy->to->failed |= !wp_vec_push(&copy->labels, kept);
    }
}

/* Replaces the loaded sample's label with this key, or adds one. */
static void set_label(struct extraction *x, const char *key, const char *text, int64_t number) {
    struct wp_profile *to = x->copy.to;
    struct wp_label label = {.key = wp_profile_add_string(to, key), .number = number};
    if (text)
        label.text = wp_profile_add_string(to, text);
    else
        label.unit = wp_profile_add_string(to, "nanoseconds");
    for (size_t i = 0; i < x->copy.labels.count; i++) {
        if (x->copy.labels.items[i].key == label.key) {
            x->copy.labels.items[i] = label;
            return;
        }
    }
    to->failed |= !wp_vec_push(&x->copy.labels, label);
}

static void set_hex_label(struct extraction *x, const char *key, const void *bytes, size_t size) {
    char text[33];
    for (size_t i = 0; i < size; i++)
        snprintf(text + 2 * i, 3, "%02x", ((const uint8_t *)bytes)[i]);
    set_label(x, key, text, 0);
}

static bool is_wanted(const struct extraction *x, const struct wp_share *share, size_t i) {
    return column_for(x, share->sample, share->columns[i]) >= 0 && share->values[i];
}

static bool load_share(struct extraction *x, const struct wp_share *share) {
    if (!is_wanted(x, share, 0) && !is_wanted(x, share, 1))
        return false;
    load_sample(x, share->sample);
    return true;
}

static void add_value(struct extraction *x, int64_t *sum, int64_t value, double variance) {
    *sum = (int64_t)((uint64_t)*sum + (uint64_t)value);
    wp_profile_add_variance(x->copy.to, sum, variance);
}

/* `time` is 0 for a gauge. */
static void store_share_at(struct extraction *x, const struct wp_share *share, int64_t time) {
    int64_t *values = wp_copy_store(&x->copy);
    for (size_t i = 0; values && i < 2; i++) {
        if (!is_wanted(x, share, i))
            continue;
        int64_t *sum = &values[column_for(x, share->sample, share->columns[i])];
        add_value(x, sum, share->values[i], share->variances[i]);
        wp_moment_add(x->copy.to, sum, (struct wp_time_range){time, time}, share->values[i]);
    }
}

static void store_share(struct extraction *x, const struct wp_share *share) {
    store_share_at(x, share, 0);
}

/* Takes a share out of its sample's values, unless an earlier delta had it, and gives it its part
 * of their error. */
static bool take_share(struct extraction *x, struct wp_share *share) {
    int64_t *left = x->left + (size_t)share->sample * WP_TYPE_COUNT;
    for (size_t i = 0; i < 2; i++)
        if (is_wanted(x, share, i) && left[share->columns[i]] < share->values[i])
            return false;
    for (size_t i = 0; i < 2; i++) {
        if (!is_wanted(x, share, i))
            continue;
        double *variance = x->variances + (size_t)share->sample * WP_TYPE_COUNT + share->columns[i];
        double part = *variance * (double)share->values[i] / (double)left[share->columns[i]];
        share->variances[i] = (float)WP_MIN(part, (double)FLT_MAX);
        *variance -= part;
        left[share->columns[i]] -= share->values[i];
    }
    return load_share(x, share);
}

static void add_events(struct extraction *x) {
    const struct wp_totals *totals = x->totals;
    uint64_t first = WP_MAX(x->since->events, totals->events_discarded) - totals->events_discarded;
    for (size_t i = first; i < totals->events.count; i++) {
        const struct wp_timed_share *event = &totals->events.items[i];
        struct wp_share share = event->share;
        if (!take_share(x, &share))
            continue;
        for (size_t j = 0; j < 2; j++) {
            struct wp_taken_event taken = {share.sample, (uint32_t)share.columns[j],
                                           wp_bounded(event->time), share.values[j]};
            x->copy.to->failed |= is_wanted(x, &share, j) && !wp_vec_push(&x->rests.taken, taken);
        }
        if (event->has_timestamp)
            set_label(x, WP_LABEL_TIMESTAMP, NULL, (int64_t)event->time);
        if (event->span)
            set_hex_label(x, WP_LABEL_SPAN, &event->span, sizeof event->span);
        if (event->trace[0] | event->trace[1])
            set_hex_label(x, WP_LABEL_TRACE, event->trace, sizeof event->trace);
        store_share_at(x, &share, wp_bounded(event->time));
    }
}

static bool has_label(const struct extraction *x, const char *key) {
    uint32_t string = wp_profile_find_string(x->copy.to, key);
    for (size_t i = 0; i < x->copy.labels.count; i++)
        if (x->copy.labels.items[i].key == string)
            return true;
    return false;
}

static void label_gauge(struct extraction *x, const struct wp_last_share *gauge) {
    if (gauge->waited)
        set_label(x, WP_LABEL_WAITED, NULL, (int64_t)gauge->waited);
    if (gauge->age && !has_label(x, WP_LABEL_HEAP_AGE)) /* the user's own comes first */
        set_label(x, WP_LABEL_HEAP_AGE, wp_age_text(gauge->age), 0);
}

static void add_labelled_gauges(struct extraction *x) {
    for (size_t i = 0; i < x->totals->labelled.count; i++) {
        struct wp_last_share gauge = x->totals->labelled.items[i];
        if (take_share(x, &gauge.share)) {
            label_gauge(x, &gauge);
            store_share(x, &gauge.share);
        }
    }
}

static void set_size_label(struct extraction *x, const char *key, uint64_t bytes) {
    set_label(x, key, NULL, wp_bounded(bytes));
    if (x->copy.labels.count)
        x->copy.labels.items[x->copy.labels.count - 1].unit =
            wp_profile_add_string(x->copy.to, "bytes");
}

static void warn_of_account(struct wp_profile *to, const struct wp_page_account *account) {
    if (account->problem == -ETIME)
        wp_profile_add_comment(to, WP_COMMENT_WARNING
                               "Some processes' pages are [not examined], "
                               "because all of them would take too long: dump one by its pid.");
    else if (account->problem)
        wp_profile_add_comment(to,
                               WP_COMMENT_WARNING "Resident pages are [not examined], because "
                                                  "/proc/PID/pagemap cannot be read (%s)%s.",
                               wp_error_text(-account->problem),
                               account->problem == -EACCES || account->problem == -EPERM
                                   ? ": run wickprof as root, or keep the process dumpable"
                                   : "");
    if (account->lacks_mappings)
        wp_profile_add_comment(to,
                               WP_COMMENT_WARNING "Some mappings have no stack, because there "
                                                  "was no room for them all: raise --max-memory.");
}

/* `how` is NULL for a process that is running. */
static void add_account(struct extraction *x, const struct wp_page_account *account,
                        const char *how) {
    char pid[16];
    snprintf(pid, sizeof pid, "%d", (int)account->pid);
    for (size_t i = 0; i < account->shares.count; i++) {
        const struct wp_page_share *pages = &account->shares.items[i];
        struct wp_share share = {
            pages->sample, {WP_RESIDENT_SPACE, -1}, {pages->bytes, 0}, {pages->variance, 0}};
        if (!load_share(x, &share))
            continue;
        set_label(x, WP_LABEL_PID, pid, 0);
        if (*account->last_title) /* or it would seem another process than its last heap's */
            set_label(x, WP_LABEL_TITLE, account->last_title, 0);
        set_label(x, WP_LABEL_RESIDENT_KIND, pages->kind, 0);
        set_size_label(x, WP_LABEL_RESIDENT_TOTAL, account->total);
        set_size_label(x, WP_LABEL_RESIDENT_PEAK, account->peak);
        if (account->last) {
            set_size_label(x, WP_LABEL_RESIDENT_LAST, account->last);
            set_label(x, WP_LABEL_BEFORE_END, NULL, wp_bounded(account->before_end));
        }
        if (how)
            set_label(x, WP_LABEL_ENDED, how, 0);
        store_share(x, &share);
    }
    if (x->columns[WP_RESIDENT_SPACE] >= 0)
        warn_of_account(x->copy.to, account);
}

static void set_id_label(struct extraction *x, const char *key, pid_t id) {
    char text[16];
    snprintf(text, sizeof text, "%d", (int)id);
    set_label(x, key, text, 0);
}

/* Its names are never folded: they are the answer. `how` is NULL for a process that is running. */
static void add_open_waits(struct extraction *x, const wp_open_waits *waits, const char *how) {
    const struct wp_profile *all = x->totals->all;
    uint32_t lock_key = wp_profile_find_string(all, WP_LABEL_LOCK);
    for (size_t i = 0; i < waits->count; i++) {
        const struct wp_open_wait *wait = &waits->items[i];
        struct wp_share share = {
            wait->sample, {WP_OPEN_WAITS, -1}, {wp_bounded(wait->waited), 0}, {0}};
        if (!load_share(x, &share))
            continue;
        const struct wp_label *lock = wp_sample_label(all, wait->sample, lock_key);
        if (lock && wait->deadlock)
            set_label(x, WP_LABEL_LOCK, wp_profile_string(all, lock->text), 0);
        set_id_label(x, WP_LABEL_PID, wait->pid);
        set_id_label(x, WP_LABEL_TID, wait->tid);
        if (*wait->name)
            set_label(x, WP_LABEL_THREAD, wait->name, 0);
        if (wait->holder)
            set_id_label(x, WP_LABEL_HOLDER_TID, wait->holder);
        if (*wait->holder_name)
            set_label(x, WP_LABEL_HOLDER, wait->holder_name, 0);
        if (wait->deadlock)
            set_id_label(x, WP_LABEL_DEADLOCK, wait->deadlock);
        if (how)
            set_label(x, WP_LABEL_ENDED, how, 0);
        store_share(x, &share);
    }
}

static void add_remains(struct extraction *x) {
    uint64_t left_out = x->totals->remains_made - x->since->remains;
    for (size_t i = 0; i < x->totals->remains.count; i++) {
        const struct wp_remains *remains = &x->totals->remains.items[i];
        if (remains->number < x->since->remains)
            continue;
        left_out--;
        if (x->choice.includes && !x->choice.includes(remains->pid, x->choice.context))
            continue;
        add_account(x, &remains->account, remains->how);
        add_open_waits(x, &remains->waits, remains->how);
        for (size_t j = 0; j < remains->shares.count; j++) {
            const struct wp_last_share *last = &remains->shares.items[j];
            if (!load_share(x, &last->share))
                continue;
            label_gauge(x, last);
            set_id_label(x, WP_LABEL_PID, remains->pid);
            set_label(x, WP_LABEL_ENDED, remains->how, 0);
            store_share(x, &last->share);
        }
    }
    if (left_out)
        wp_profile_add_comment(x->copy.to, "ended_heaps_left_out=%" PRIu64, left_out);
}

static void add_samples(struct extraction *x) {
    for (uint32_t sample = 0; sample < x->totals->all->samples.count; sample++) {
        const int64_t *left = x->left + (size_t)sample * WP_TYPE_COUNT;
        int64_t *values = NULL;
        for (size_t type = 0; type < WP_TYPE_COUNT; type++) {
            int column = left[type] ? column_for(x, sample, (int)type) : -1;
            if (column < 0)
                continue;
            if (!values) {
                load_sample(x, sample);
                if (!(values = wp_copy_store(&x->copy)))
                    return;
            }
            add_value(x, &values[column], left[type],
                      x->variances[(size_t)sample * WP_TYPE_COUNT + type]);
            struct wp_rest rest = {sample, (uint32_t)type, x->since->time, left[type]};
            wp_rest_moments_add(&x->rests, x->totals->all, rest, x->copy.to, &values[column]);
        }
    }
}

static void describe_main_type(struct wp_profile *to, const struct wp_totals *totals,
                               uint32_t types) {
    int type = wp_preferred_type(types);
    const struct wp_group_info *group =
        &wp_group_info[type < 0 ? WP_GROUP_THREADS : wp_type_info[type].group];
    if (type >= 0)
        to->default_column = wp_profile_add_string(to, wp_type_info[type].name);
    if (!group->rate)
        to->period = 1;
    else if (!strcmp(group->period.unit, "bytes"))
        to->period = totals->heap_rate;
    else
        to->period = (int64_t)(WP_SECOND / WP_MAX(totals->hz, 1u));
    to->period_type = (struct wp_value_type){wp_profile_add_string(to, group->period.type),
                                             wp_profile_add_string(to, group->period.unit)};
}

static void add_columns(struct extraction *x, uint32_t types) {
    struct wp_profile *to = x->copy.to;
    for (size_t type = 0; type < WP_TYPE_COUNT; type++)
        x->columns[type] = types & (1u << type) ? wp_profile_add_column(to, wp_type_info[type].name,
                                                                        wp_type_info[type].unit)
                                                : -1;
    to->columns_with_errors = (1u << to->column_count) - 1;
}

static void add_figures(struct extraction *x, uint32_t types) {
    static const char *const losses[WP_FIGURES] = {
        [WP_FIGURE_DROPPED] = "dropped_samples",
        [WP_FIGURE_TRUNCATED] = "truncated_samples",
        [WP_FIGURE_TOO_DEEP] = "too_deep_samples",
        [WP_FIGURE_OVERFLOWED] = "overflowed_samples",
        [WP_FIGURE_LOST_EVENTS] = "lost_timestamps",
        [WP_FIGURE_FOLDED_STACKS] = "folded_stacks",
        [WP_FIGURE_FOLDED_VALUES] = "folded_label_values",
        [WP_FIGURE_IN_LOCKSTEP] = "lockstep_samples",
        [WP_FIGURE_CORE_WAIT] = WP_COMMENT_USED "core_wait_nanos",
        [WP_FIGURE_USED + WP_USED_USER] = WP_COMMENT_USED "user_nanos",
        [WP_FIGURE_USED + WP_USED_KERNEL] = WP_COMMENT_USED "kernel_nanos",
        [WP_FIGURE_USED + WP_USED_MINOR_FAULTS] = WP_COMMENT_USED "minor_faults",
        [WP_FIGURE_USED + WP_USED_MAJOR_FAULTS] = WP_COMMENT_USED "major_faults",
        [WP_FIGURE_USED + WP_USED_READ_BYTES] = WP_COMMENT_USED "read_bytes",
        [WP_FIGURE_USED + WP_USED_WRITTEN_BYTES] = WP_COMMENT_USED "written_bytes",
    };
    const struct wp_totals *totals = x->totals;
    struct wp_profile *to = x->copy.to;
    wp_profile_add_comment(to, "run=%" PRIu64, totals->run);
    if (types & WICK_CPU)
        wp_profile_add_comment(to, "hz=%" PRIu32, totals->hz);
    if (types & ~totals->types_inside & WICK_WALL)
        wp_profile_add_comment(to, WP_COMMENT_WALL_BY_DEFAULT "=1");
    if (types & WICK_HEAP)
        wp_profile_add_comment(to, "heap_rate=%" PRIu32, totals->heap_rate);
    /* What was used is known only for all the processes together. */
    for (size_t i = 0; i < (x->choice.includes ? WP_FIGURE_CORE_WAIT : WP_FIGURES); i++) {
        uint64_t count = totals->figures[i] - x->since->figures[i];
        if (i == WP_FIGURE_LOST_EVENTS && totals->events_discarded > x->since->events)
            count += totals->events_discarded - x->since->events;
        if (i == WP_FIGURE_CORE_WAIT && !totals->knows_core_wait)
            continue;
        if (i == WP_FIGURE_FOLDED_VALUES)
            count += x->folded.entries.count;
        if (i == WP_FIGURE_MISSING_PROCESSES && count)
            wp_profile_add_comment(
                to, WP_COMMENT_WARNING "%" PRIu64 " %s missing from this profile: %s.", count,
                count == 1 ? "process is" : "processes are", totals->missing_cause);
        else if (i < WP_GROUPS && (types & wp_group_types(i)) &&
                 (wp_group_types(i) & ~WP_GAUGE_TYPES))
            wp_profile_add_comment(to, "%s_samples=%" PRIu64, wp_group_info[i].name, count);
        else if (i >= WP_GROUPS && types &&
                 (count || i < WP_FIGURE_LOST_EVENTS || i == WP_FIGURE_USED + WP_USED_USER ||
                  i == WP_FIGURE_CORE_WAIT))
            wp_profile_add_comment(to, "%s=%" PRIu64, losses[i], count);
    }
}

static bool mark(struct wp_totals *totals, uint64_t now, struct wp_cursor *cursor) {
    struct wp_ticket *ticket = wp_totals_ticket(totals);
    struct wp_mark *mark = ticket ? wp_cursor_mark(cursor, NULL, 0, (int64_t)now) : NULL;
    if (!mark) {
        wp_ticket_release(ticket);
        return false;
    }
    _Static_assert(sizeof totals->figures <= sizeof mark->figures, "a mark has room for them");
    memcpy(mark->figures, totals->figures, sizeof totals->figures);
    mark->ticket = ticket;
    mark->events = totals->events_discarded + totals->events.count;
    mark->remains = totals->remains_made;
    return true;
}

/* Gauges have no baseline. */
static void find_values(struct extraction *x, uint32_t types) {
    const struct wp_totals *totals = x->totals;
    const struct wp_ticket *ticket = x->since->ticket;
    uint32_t whole = ticket ? types & WP_GAUGE_TYPES : types;
    for (size_t i = 0; whole && i < totals->all->values.count; i++)
        if (whole & (1u << i % WP_TYPE_COUNT) && (x->left[i] = totals->all->values.items[i]))
            x->variances[i] = wp_sample_variance(totals->all, i / WP_TYPE_COUNT, i % WP_TYPE_COUNT);
    for (size_t i = ticket ? ticket->position : SIZE_MAX; i < totals->journal.count; i++) {
        const struct wp_change *change = &totals->journal.items[i];
        int64_t *value = x->left + (size_t)change->sample * WP_TYPE_COUNT + change->column;
        if (!(types & (1u << change->column)))
            continue;
        *value = wp_bounded((uint64_t)(*value + change->amount));
        x->variances[value - x->left] += change->variance;
    }
}

static void choose_processes(struct extraction *x, double *weights) {
    const struct wp_profile *all = x->totals->all;
    uint32_t key = wp_profile_find_string(all, WP_LABEL_PID);
    bool has_unknown = false;
    for (size_t sample = 0; sample < all->samples.count; sample++) {
        const struct wp_label *label =
            weights[sample] > 0 ? wp_sample_label(all, sample, key) : NULL;
        pid_t pid = label ? (pid_t)strtol(wp_profile_string(all, label->text), NULL, 10) : 0;
        if (weights[sample] == 0 || (pid && x->choice.includes(pid, x->choice.context)))
            continue;
        has_unknown |= label && !pid;
        weights[sample] = 0;
        memset(x->left + sample * WP_TYPE_COUNT, 0, WP_TYPE_COUNT * sizeof *x->left);
    }
    if (has_unknown)
        wp_profile_add_comment(x->copy.to, WP_COMMENT_WARNING
                               "old and small samples whose process is no longer known are left "
                               "out; the collector's own pid gives everything.");
}

static void choose_samples(struct extraction *x, uint32_t types) {
    size_t count = x->totals->all->samples.count;
    double *weights = calloc(count + 1, sizeof *weights);
    find_values(x, types);
    if (weights)
        wp_weigh_by_share(x->left, count, WP_TYPE_COUNT, weights);
    if (weights && x->choice.includes)
        choose_processes(x, weights);
    x->copy.to->failed |= !weights || !wp_labels_to_fold(x->totals, weights, &x->folded);
    free(weights);
}

static void fill(struct extraction *x, uint32_t types, uint32_t flags, uint64_t now) {
    struct wp_profile *to = x->copy.to;
    if (types & (WICK_MUTEX | WICK_BLOCK | WP_WAIT_FOLLOWERS | WICK_WALL))
        x->wakes = wp_wakes_judge(x->totals->all);
    choose_samples(x, types & WICK_MUTEX ? types | WICK_WAKE : types);
    x->copy.addresses_only = flags & WP_READ_ADDRESSES;
    wp_copy_header(&x->copy);
    uint64_t start = (uint64_t)x->since->time ?: x->totals->start_time ?: now;
    to->time_nanos = (int64_t)start;
    to->duration_nanos = now > start ? (int64_t)(now - start) : 0;
    add_columns(x, types);
    describe_main_type(to, x->totals, types);
    add_figures(x, types);
    add_events(x);
    add_labelled_gauges(x);
    for (size_t i = 0; i < x->totals->accounts.count; i++)
        add_account(x, &x->totals->accounts.items[i], NULL);
    add_open_waits(x, &x->totals->waits, NULL);
    add_samples(x);
    wp_timeline_settle(to);
    wp_timeline_thin(to, WP_MOST_MOMENTS, 1);
    wp_levels_copy(to, x->totals->all, (struct wp_time_range){(int64_t)start, INT64_MAX});
    if (x->choice.includes || !(types & WICK_RESIDENT_SPACE))
        to->levels.count = 0;
    if ((flags & WP_READ_ENDED) && (types & WP_GAUGE_TYPES))
        add_remains(x);
    for (size_t i = 1; x->copy.addresses_only && i < to->mappings.count; i++) {
        struct wp_mapping *m = &to->mappings.items[i];
        m->has_functions = m->has_filenames = m->has_line_numbers = m->has_inline_frames = false;
    }
}

struct wp_profile *wp_delta_make(struct wp_totals *totals, struct wp_cursor *cursor, uint32_t types,
                                 const struct wp_frame_editor *editor,
                                 struct wp_process_choice choice) {
    /* Neither the time that naming takes nor our own after the last process belongs to a profile.
     */
    bool is_over = (types & WP_READ_ENDED) && !totals->readers.count && totals->last_ending;
    if (!is_over && totals->last_ending) /* a history takes the dump that ends last as the last */
        totals->last_ending = WP_MAX(totals->last_ending, totals->read_time + 1);
    uint64_t now = WP_MAX(is_over ? totals->last_ending : totals->read_time,
                          (uint64_t)wp_cursor_passed(cursor)->time + 1);
    struct extraction x = {
        .totals = totals,
        .since = wp_cursor_passed(cursor),
        .editor = editor,
        .choice = choice,
        .left = calloc(totals->all->values.count + 1, sizeof *x.left),
        .variances = calloc(totals->all->values.count + 1, sizeof *x.variances),
        .edited = editor->callback ? calloc(totals->all->locations.count, sizeof(bool)) : NULL,
    };
    struct wp_profile *profile = wp_profile_new();
    bool ok = profile && x.left && x.variances && (x.edited || !editor->callback) &&
              wp_copy_begin(&x.copy, totals->all, profile);
    if (ok)
        fill(&x, types & totals->types_ever, types, now);
    ok = ok && !profile->failed && (!cursor || mark(totals, now, cursor));
    wp_copy_end(&x.copy);
    if (ok && cursor && (types & WP_READ_ENDED))
        totals->remains_delivered = totals->remains_made;
    wp_id_map_free(&x.folded);
    free(x.left);
    free(x.variances);
    free(x.wakes);
    wp_rest_moments_free(&x.rests);
    free(x.edited);
    if (!ok)
        wp_profile_free(profile);
    return ok ? profile : NULL;
}
