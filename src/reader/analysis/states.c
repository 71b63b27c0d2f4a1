#include "reader/analysis/states.h"

#include <stdlib.h>
#include <string.h>

#include "pprof/vocabulary.h"
#include "reader/analysis/locks.h"

enum { STUCK_NANOSECONDS = 1000000000 };

struct keys {
    uint32_t state, wait, lock, thread, waited;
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
    if (wp_waits_for_lock(state.doing, wp_wait_traits(stacks, skip))) {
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
    int order = a->stuck == b->stuck ? wp_larger_first((double)a->value, (double)b->value) : 0;
    return order ? order : compare_places(a, b, context);
}

static int compare_places_then_sizes(const void *left, const void *right, void *context) {
    int order = compare_places(left, right, context);
    return order ? order : compare_sizes(left, right, context);
}

void wp_states_find(struct wp_states *states, struct wp_stacks *stacks,
                    const struct wp_measure *measure, const struct wp_part *part) {
    const struct wp_profile *profile = stacks->profile;
    const struct keys keys = {wp_profile_find_string(profile, WP_LABEL_STATE),
                              wp_profile_find_string(profile, WP_LABEL_WAIT),
                              wp_profile_find_string(profile, WP_LABEL_LOCK),
                              wp_profile_find_string(profile, WP_LABEL_THREAD),
                              wp_profile_find_string(profile, WP_LABEL_WAITED)};
    *states = (struct wp_states){0};
    stacks->failed |= !wp_vec_reserve(&states->list, part->sample_count + 1);
    if (stacks->failed)
        return;
    struct wp_state *list = states->list.items;
    for (size_t i = 0; i < part->sample_count; i++) {
        list[i] = state_of(stacks, measure, &keys, part->samples[i]);
        wp_add(&states->running, strcmp(list[i].doing, "running") ? 0 : list[i].value);
        wp_add(&states->stuck, list[i].stuck ? list[i].value : 0);
    }
    qsort_r(list, part->sample_count, sizeof *list, compare_places_then_sizes, stacks);
    size_t count = 0;
    for (size_t i = 0; i < part->sample_count; i++) {
        if (!count || compare_places(&list[count - 1], &list[i], stacks)) {
            list[count++] = list[i];
            continue;
        }
        struct wp_state *same = &list[count - 1];
        wp_add(&same->value, list[i].value);
        same->longest_wait = WP_MAX(same->longest_wait, list[i].longest_wait);
        if (strcmp(same->thread, list[i].thread) != 0)
            same->thread = "";
    }
    states->list.count = count;
    qsort_r(list, count, sizeof *list, compare_sizes, stacks);
}

void wp_states_free(struct wp_states *states) {
    free(states->list.items);
    *states = (struct wp_states){0};
}
