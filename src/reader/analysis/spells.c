#include "reader/analysis/spells.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "pprof/outline.h"
#include "reader/analysis/states.h"

enum { MOST_BINS = 2000, SLEEPS_TRIED = 6, TIMES_THE_USUAL = 3 };
#define NARROWEST_BIN (20 * WP_MILLISECOND)
#define SHORTEST_SPELL (100 * WP_MILLISECOND)
#define LEAST_BYTES (64 << 20)

struct search {
    struct wp_stacks *stacks;
    struct wp_time_range span;
    int64_t width;
    size_t count;
    double bins[MOST_BINS + 1], sorted[MOST_BINS + 1];
    double lump;        /* how much of the bins' values comes at once, by the luck of a draw */
    const bool *chosen; /* by sample, or NULL for all */
    struct wp_spell best;
    double best_score;
};

static bool counts(const struct search *search, const struct wp_moment *moment, size_t column) {
    return moment->column == column && (!search->chosen || search->chosen[moment->sample]);
}

static void fill_bins(struct search *search, size_t column) {
    const struct wp_profile *profile = search->stacks->profile;
    memset(search->bins, 0, sizeof search->bins);
    for (size_t i = 0; i < profile->moments.count; i++) {
        const struct wp_moment *moment = &profile->moments.items[i];
        struct wp_time_range part = wp_moment_within(moment, search->span);
        if (!counts(search, moment, column) || part.until <= part.from)
            continue;
        for (int64_t bin = (part.from - search->span.from) / search->width, from;
             (from = search->span.from + bin * search->width) < part.until; bin++)
            search->bins[bin] +=
                (double)wp_moment_part(moment, (struct wp_time_range){from, from + search->width});
    }
}

/* A sleep of one thread that is worth more than its length was drawn to stand for others too. */
static void find_lump(struct search *search, const struct wp_measure *measure) {
    const struct wp_profile *profile = search->stacks->profile;
    double total = 0, variance = 0;
    for (size_t sample = 0; sample < profile->samples.count; sample++) {
        if (search->chosen && !search->chosen[sample])
            continue;
        total += (double)wp_sample_values(profile, sample)[measure->column];
        variance += wp_sample_variance(profile, sample, measure->column);
    }
    for (size_t i = 0; measure->topic == WP_TOPIC_WALL && i < profile->moments.count; i++) {
        const struct wp_moment *moment = &profile->moments.items[i];
        double value = (double)moment->value, length = (double)(moment->until - moment->from);
        if (counts(search, moment, measure->column))
            variance += value * fmax(value - length, 0);
    }
    search->lump = total > 0 ? variance / total : 0;
}

/* Whether an even trickle of lumps would put that much in some such stretch, in one profile of a
 * few hundred. */
static bool may_be_chance(const struct search *search, double amount, double total, size_t bins) {
    enum { LOG_OF_ODDS = 5 };
    double stretches = (double)search->count / (double)bins;
    double usual = (fmax(total - amount, 0) + search->lump + 1) / fmax(stretches - 1, 1);
    return amount * log(amount / usual) - (amount - usual) <
           search->lump * (log(stretches) + LOG_OF_ODDS);
}

static int ascending(const void *left, const void *right) {
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

struct run {
    size_t first, end;
    double excess;
};

/* The next stretch from `first` on in which the bins are over the bar, but for brief dips. */
static struct run next_run(const struct search *search, size_t first, double bar) {
    while (first < search->count && search->bins[first] <= bar)
        first++;
    struct run run = {first, first, 0};
    double sum = 0;
    for (size_t i = first; i < search->count && sum > run.excess - 2 * bar; i++)
        if ((sum += search->bins[i] - bar) > run.excess)
            run.excess = sum, run.end = i + 1;
    return run;
}

static uint32_t heaviest_site(struct search *search, const struct wp_spell *spell) {
    struct wp_stacks *stacks = search->stacks;
    double *by_name = wp_stacks_calloc(stacks, stacks->names.count, sizeof *by_name), most = 0;
    uint32_t heaviest = 0;
    for (size_t i = 0; by_name && i < stacks->profile->moments.count; i++) {
        const struct wp_moment *moment = &stacks->profile->moments.items[i];
        int64_t part = counts(search, moment, spell->measure.column)
                           ? wp_moment_part(moment, spell->range)
                           : 0;
        if (!part)
            continue;
        size_t depth = wp_stacks_load(stacks, moment->sample);
        uint32_t site = stacks->stack[wp_stacks_skip(stacks, depth, spell->measure.wrapper)];
        double sum = by_name[stacks->sites.items[site].name] += (double)part;
        if (sum > most)
            most = sum, heaviest = site;
    }
    free(by_name);
    return heaviest;
}

static void try_measure(struct search *search, const struct wp_measure *measure) {
    bool is_time = measure->unit.kind == WP_UNIT_TIME;
    fill_bins(search, measure->column);
    memcpy(search->sorted, search->bins, search->count * sizeof *search->bins);
    qsort(search->sorted, search->count, sizeof *search->sorted, ascending);
    double mean = 0;
    for (size_t i = 0; i < search->count; i++)
        mean += search->bins[i] / (double)search->count;
    /* Samples come in lumps, so the middle bin of an even trickle may be empty. */
    double bar = fmax(search->sorted[search->count / 2] * TIMES_THE_USUAL, mean * 2);
    bar = fmax(bar, is_time ? (double)WP_MIN(search->width, SHORTEST_SPELL) * 0.4 : 1);
    struct run worst = {0}, run;
    for (run = next_run(search, 0, bar); run.excess > 0; run = next_run(search, run.end, bar))
        worst = run.excess > worst.excess ? run : worst;
    int64_t length = (int64_t)(worst.end - worst.first) * search->width;
    double amount = worst.excess + bar * (double)(worst.end - worst.first);
    if (amount < (is_time ? (double)SHORTEST_SPELL : LEAST_BYTES) ||
        (is_time && length < SHORTEST_SPELL) ||
        length > (search->span.until - search->span.from) / 2)
        return;
    find_lump(search, measure);
    if (measure->topic == WP_TOPIC_WALL) /* one look finds all the threads that keep step */
        search->lump *= fmax(amount / (double)length, 1);
    if (may_be_chance(search, amount, mean * (double)search->count, worst.end - worst.first))
        return;
    /* One thread's stall is worse than a burst as long; allocation only where there is neither. */
    double score =
        !is_time ? 1 : fmin(amount, (double)length) * (measure->topic == WP_TOPIC_CPU ? 1 : 1.25);
    if (score <= search->best_score)
        return;
    int64_t from = search->span.from + (int64_t)worst.first * search->width;
    search->best_score = score;
    search->best = (struct wp_spell){{from, WP_MIN(from + length, search->span.until)},
                                     *measure,
                                     .amount = (int64_t)fmin(amount, 0x1p62)};
    search->best.site = heaviest_site(search, &search->best);
    for (run = next_run(search, 0, bar); run.excess > 0; run = next_run(search, run.end, bar))
        search->best.alike += run.excess >= worst.excess / 2;
}

static bool are_alike(const struct wp_stacks *stacks, const struct wp_state *a,
                      const struct wp_state *b) {
    return a->doing == b->doing &&
           wp_site_name(stacks, *a->sites) == wp_site_name(stacks, *b->sites);
}

/* Each by itself: beside a loop that always sleeps, another sleep would not stand out. */
static void try_sleeps(struct search *search, const struct wp_measure *measure) {
    struct wp_stacks *stacks = search->stacks;
    struct wp_label_groups parts;
    struct wp_states states = {0};
    wp_label_groups_divide(&parts, stacks, measure, "");
    bool *chosen = wp_stacks_calloc(stacks, stacks->profile->samples.count, sizeof *chosen);
    const struct wp_part *part = parts.list.items;
    if (parts.list.count && chosen)
        wp_states_find(&states, stacks, measure, part);
    search->chosen = chosen;
    for (size_t row = 0, tried = 0; row < states.list.count && tried < SLEEPS_TRIED; row++) {
        const struct wp_state *state = &states.list.items[row];
        if (state->is_idle || !wp_state_is_plain_sleep(state))
            continue;
        for (size_t i = 0; i < part->sample_count; i++)
            chosen[part->samples[i]] = are_alike(stacks, &states.list.items[states.rows[i]], state);
        try_measure(search, measure);
        tried++;
    }
    search->chosen = NULL;
    free(chosen);
    wp_states_free(&states);
    wp_label_groups_free(&parts);
}

bool wp_worst_spell(struct wp_stacks *stacks, struct wp_spell *spell) {
    const struct wp_profile *profile = stacks->profile;
    struct wp_time_range span = {profile->time_nanos, wp_profile_end(profile)};
    if (!profile->moments.count || span.from <= 0 || span.until > INT64_MAX / 2 ||
        span.until - span.from < 5 * SHORTEST_SPELL)
        return false;
    struct search *search = wp_stacks_calloc(stacks, 1, sizeof *search);
    if (!search)
        return false;
    search->stacks = stacks;
    search->span = span;
    search->width = ((span.until - span.from) / MOST_BINS / NARROWEST_BIN + 1) * NARROWEST_BIN;
    search->count = (size_t)((span.until - span.from - 1) / search->width) + 1;
    struct wp_measure measures[WP_MAX_COLUMNS];
    for (size_t i = 0, count = wp_measures_list(profile, measures); i < count; i++) {
        if (measures[i].types & (WICK_CPU | WICK_MUTEX_DURATION | WICK_ALLOC_SPACE))
            try_measure(search, &measures[i]);
        else if (measures[i].types & WICK_WALL)
            try_sleeps(search, &measures[i]);
    }
    *spell = search->best;
    free(search);
    return spell->site;
}
