#include "reader/collect/rest_moments.h"

#include <stdlib.h>

#include "reader/collect/totals.h"

static uint64_t owner_of(uint32_t sample, uint32_t type) {
    return (uint64_t)sample << 32 | type;
}

static int by_owner_then_time(const void *left, const void *right) {
    const struct wp_taken_event *a = left, *b = right;
    uint64_t first = owner_of(a->sample, a->type), second = owner_of(b->sample, b->type);
    return (first > second) - (first < second) ?: (a->time > b->time) - (a->time < b->time);
}

static int by_end(const void *left, const void *right) {
    const struct wp_moment *a = left, *b = right;
    return (a->until > b->until) - (a->until < b->until);
}

/* Moves past the events of all owners before this one. */
static size_t pass(struct wp_rest_moments *self, uint64_t owner) {
    const struct wp_taken_event *events = self->taken.items;
    while (self->next < self->taken.count &&
           owner_of(events[self->next].sample, events[self->next].type) < owner)
        self->next++;
    return self->next;
}

/* An event comes as its wait ends, so moments that overlap are told apart by their ends. */
static int64_t border(const struct wp_moment *earlier, const struct wp_moment *later) {
    int64_t next = later->from > earlier->until ? later->from : later->until;
    return earlier->until + (next - earlier->until) / 2;
}

static void pay(struct wp_moment *moment, double *debt) {
    int64_t part = WP_MIN(wp_whole(*debt), moment->value);
    moment->value -= part;
    *debt -= (double)part;
}

static void subtract(struct wp_moment *moments, size_t count, const struct wp_taken_event *event,
                     const struct wp_taken_event *end, int64_t rest) {
    double timed = 0, whole = (double)rest, debt = 0;
    for (size_t i = 0; i < count; i++)
        timed += (double)moments[i].value;
    for (const struct wp_taken_event *each = event; each < end; each++)
        whole += (double)each->value;
    qsort(moments, count, sizeof *moments, by_end);
    for (size_t i = 0; i < count; i++) {
        int64_t until = i + 1 < count ? border(&moments[i], &moments[i + 1]) : INT64_MAX;
        /* Moments that were drawn may stand for more than their own sample. */
        for (; event < end && event->time <= until; event++)
            debt += (double)event->value * timed / whole;
        pay(&moments[i], &debt);
    }
    for (size_t i = count; i--;)
        pay(&moments[i], &debt);
}

void wp_rest_moments_add(struct wp_rest_moments *self, const struct wp_profile *all,
                         struct wp_rest rest, struct wp_profile *to, const int64_t *sum) {
    if (!self->is_sorted && self->taken.count)
        qsort(self->taken.items, self->taken.count, sizeof *self->taken.items, by_owner_then_time);
    self->is_sorted = true;
    self->moments.count = 0;
    WP_EACH_MOMENT (moment, all, rest.sample)
        if (moment->column == rest.type && moment->until > rest.since)
            to->failed |= !wp_vec_push(&self->moments, *moment);
    uint64_t owner = owner_of(rest.sample, rest.type);
    size_t first = pass(self, owner), end = pass(self, owner + 1);
    if (first < end && self->moments.count)
        subtract(self->moments.items, self->moments.count, self->taken.items + first,
                 self->taken.items + end, rest.value);
    for (size_t i = 0; i < self->moments.count; i++) {
        const struct wp_moment *moment = &self->moments.items[i];
        wp_moment_add(to, sum, (struct wp_time_range){moment->from, moment->until}, moment->value);
    }
}

void wp_rest_moments_free(struct wp_rest_moments *self) {
    free(self->taken.items);
    free(self->moments.items);
}
