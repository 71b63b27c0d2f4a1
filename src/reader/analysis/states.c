#include "reader/analysis/states.h"

#include <stdlib.h>
#include <string.h>

#include "pprof/vocabulary.h"
#include "reader/analysis/locks.h"
#include "reader/analysis/wrappers.h"

enum { STUCK_NANOSECONDS = 1000000000 };

struct keys {
    uint32_t state, wait, lock, thread, tid, waited;
};

static struct wp_state state_of(struct wp_stacks *stacks, const struct wp_measure *measure,
                                const struct keys *keys, uint32_t sample) {
    const struct wp_profile *profile = stacks->profile;
    size_t depth = wp_stacks_load(stacks, sample);
    size_t skip = wp_stacks_skip(stacks, depth, measure->wrapper);
    struct wp_state state = {.doing = wp_label_text(profile, sample, keys->wait),
                             .lock = "",
                             .thread = wp_label_text(profile, sample, keys->thread),
                             .value = wp_sample_values(profile, sample)[measure->column]};
    const struct wp_label *waited =
        keys->waited ? wp_sample_label(profile, sample, keys->waited) : NULL;
    state.longest_wait = waited ? waited->number : 0;
    unsigned traits = wp_wait_traits(stacks, skip);
    state.call = skip ? wp_site_name(stacks, stacks->stack[skip - 1])->text : "";
    bool is_asleep = !strcmp(wp_label_text(profile, sample, keys->state), WP_SLEEPING_TEXT);
    if (!wp_waits_for_lock(state.doing, traits)) {
        state.is_idle =
            is_asleep && !measure->is_gauge &&
            ((*state.doing && strcmp(state.doing, WP_UNTIMED) != 0) || (traits & WP_TRAIT_IDLES));
    } else {
        state.lock = wp_label_text(profile, sample, keys->lock);
        state.stuck = state.longest_wait >= STUCK_NANOSECONDS;
    }
    if (!*state.doing)
        state.doing = wp_label_text(profile, sample, keys->state);
    for (size_t i = 0; i < WP_STATE_FRAMES && skip + i < depth; i++)
        state.sites[i] = stacks->stack[skip + i];
    return state;
}

/* The line of a running thread changes from one look to the next, so the leaf counts by name. */
static int compare_places(const void *left, const void *right, void *context) {
    const struct wp_state *a = left, *b = right;
    const struct wp_site *sites = ((const struct wp_stacks *)context)->sites.items;
    int order = a->stuck != b->stuck ? b->stuck - a->stuck : strcmp(a->doing, b->doing);
    if (!order)
        order = strcmp(a->lock, b->lock);
    for (size_t i = 0; !order && i < WP_STATE_FRAMES; i++) {
        uint32_t first = sites[a->sites[i]].name, second = sites[b->sites[i]].name;
        order = (first > second) - (first < second);
    }
    return order;
}

static int compare_sizes(const void *left, const void *right, void *context) {
    const struct wp_state *a = left, *b = right;
    int order = a->stuck != b->stuck       ? 0
                : a->is_idle != b->is_idle ? a->is_idle - b->is_idle
                                           : wp_larger_first((double)a->value, (double)b->value);
    return order ? order : compare_places(a, b, context);
}

static int compare_places_then_sizes(const void *left, const void *right, void *context) {
    int order = compare_places(left, right, context);
    return order ? order : compare_sizes(left, right, context);
}

struct presence {
    uint32_t row, thread; /* the second is the string of its tid */
    double value;
};

static int by_row(const void *left, const void *right) {
    const struct presence *a = left, *b = right;
    return a->row != b->row ? (a->row > b->row) - (a->row < b->row)
                            : (a->thread > b->thread) - (a->thread < b->thread);
}

/* Counts each row's threads. Where several sleep and do next to nothing else, they are a pool. */
static void find_pools(struct wp_states *states, struct wp_stacks *stacks,
                       const struct wp_measure *measure, const struct wp_part *part,
                       uint32_t tid_key) {
    const double nearly_all = 0.95;
    const struct wp_profile *profile = stacks->profile;
    struct presence *all = wp_stacks_calloc(stacks, part->sample_count, sizeof *all);
    double *by_thread = wp_stacks_calloc(stacks, profile->strings.count, sizeof *by_thread);
    for (size_t i = 0; !stacks->failed && i < part->sample_count; i++) {
        const struct wp_label *tid =
            tid_key ? wp_sample_label(profile, part->samples[i], tid_key) : NULL;
        all[i] =
            (struct presence){states->rows[i], tid ? tid->text : 0,
                              (double)wp_sample_values(profile, part->samples[i])[measure->column]};
        by_thread[all[i].thread] += all[i].value;
    }
    if (!stacks->failed)
        qsort(all, part->sample_count, sizeof *all, by_row);
    double of_its_threads = 0;
    for (size_t i = 0; !stacks->failed && i < part->sample_count; i++) {
        struct wp_state *state = &states->list.items[all[i].row];
        if (!i || by_row(&all[i - 1], &all[i])) {
            of_its_threads = (state->threads++ ? of_its_threads : 0) + by_thread[all[i].thread];
        }
        if (i + 1 == part->sample_count || all[i + 1].row != all[i].row)
            state->is_idle |= state->threads > 1 && wp_state_is_plain_sleep(state) &&
                              (double)state->value >= of_its_threads * nearly_all;
    }
    free(all);
    free(by_thread);
}

void wp_states_find(struct wp_states *states, struct wp_stacks *stacks,
                    const struct wp_measure *measure, const struct wp_part *part) {
    const struct wp_profile *profile = stacks->profile;
    const struct keys keys = {wp_profile_find_string(profile, WP_LABEL_STATE),
                              wp_profile_find_string(profile, WP_LABEL_WAIT),
                              wp_profile_find_string(profile, WP_LABEL_LOCK),
                              wp_profile_find_string(profile, WP_LABEL_THREAD),
                              wp_profile_find_string(profile, WP_LABEL_TID),
                              wp_profile_find_string(profile, WP_LABEL_WAITED)};
    *states = (struct wp_states){0};
    states->rows = wp_stacks_calloc(stacks, part->sample_count, sizeof *states->rows);
    stacks->failed |= !wp_vec_reserve(&states->list, part->sample_count + 1);
    if (stacks->failed)
        return;
    struct wp_state *list = states->list.items;
    for (size_t i = 0; i < part->sample_count; i++) {
        list[i] = state_of(stacks, measure, &keys, part->samples[i]);
        list[i].member = (uint32_t)i;
        wp_add(&states->running, strcmp(list[i].doing, WP_RUNNING_TEXT) ? 0 : list[i].value);
        wp_add(&states->stuck, list[i].stuck ? list[i].value : 0);
    }
    qsort_r(list, part->sample_count, sizeof *list, compare_places_then_sizes, stacks);
    size_t count = 0;
    for (size_t i = 0; i < part->sample_count; i++) {
        bool is_new = !count || compare_places(&list[count - 1], &list[i], stacks);
        states->rows[list[i].member] = (uint32_t)count - !is_new;
        if (is_new) {
            list[i].first = (uint32_t)count;
            list[count++] = list[i];
            continue;
        }
        struct wp_state *same = &list[count - 1];
        wp_add(&same->value, list[i].value);
        same->is_idle &= list[i].is_idle;
        same->longest_wait = WP_MAX(same->longest_wait, list[i].longest_wait);
        if (strcmp(same->thread, list[i].thread) != 0)
            same->thread = "";
    }
    states->list.count = count;
    if (!measure->is_gauge)
        find_pools(states, stacks, measure, part, keys.tid);
    qsort_r(list, count, sizeof *list, compare_sizes, stacks);
    for (uint32_t i = 0; i < count; i++)
        list[list[i].first].member = i;
    for (size_t i = 0; i < part->sample_count; i++)
        states->rows[i] = list[states->rows[i]].member;
}

void wp_states_find_all(struct wp_states *states, struct wp_stacks *stacks,
                        const struct wp_measure *measure) {
    struct wp_label_groups parts;
    wp_label_groups_divide(&parts, stacks, measure, "");
    *states = (struct wp_states){0};
    if (parts.list.count)
        wp_states_find(states, stacks, measure, parts.list.items);
    wp_label_groups_free(&parts);
}

bool wp_state_is_plain_sleep(const struct wp_state *state) {
    return !strcmp(state->doing, WP_SLEEPING_TEXT) || !strcmp(state->doing, WP_UNTIMED);
}

void wp_states_free(struct wp_states *states) {
    free(states->list.items);
    free(states->rows);
    *states = (struct wp_states){0};
}
