#include "reader/collect/compaction.h"

#include "pprof/prune.h"
#include "reader/collect/store_reader.h"

static size_t size_of(const struct wp_totals *totals) {
    return wp_profile_size(totals->all) + totals->journal.count * sizeof *totals->journal.items;
}

/* Adds to a table that is shaped like the profile's values. */
static void add_to(int64_t *table, uint32_t sample, int column, int64_t amount) {
    int64_t *value = table + (size_t)sample * WP_TYPE_COUNT + column;
    *value = wp_bounded((uint64_t)(*value + amount));
}

static void tabulate_account(const struct wp_page_account *account, int64_t *table) {
    for (size_t i = 0; i < account->shares.count; i++)
        add_to(table, account->shares.items[i].sample, WP_RESIDENT_SPACE,
               account->shares.items[i].bytes);
}

static int64_t weight_of_wait(bool is_in_deadlock) {
    return is_in_deadlock ? 1 << 20 : 1;
}

/* What no delta has had yet, and the heaps, some of which a refresh may not have added so far. */
static void tabulate_the_recent(const struct wp_totals *totals, int64_t *table) {
    for (size_t i = 0; i < totals->journal.count; i++) {
        const struct wp_change *change = &totals->journal.items[i];
        add_to(table, change->sample, (int)change->column, change->amount);
    }
    for (size_t i = 0; i < totals->readers.count; i++) {
        const struct wp_store_reader *reader = totals->readers.items[i];
        tabulate_account(&reader->largest, table);
        for (size_t j = 0; j < reader->sleepers.threads.count; j++) {
            const struct wp_seen_thread *thread = &reader->sleepers.threads.items[j];
            if (thread->is_asleep || thread->wait.kind)
                add_to(table, thread->sample, WP_OPEN_WAITS, weight_of_wait(thread->wait.deadlock));
        }
        for (size_t j = 0; j < reader->counters.count; j++) {
            const struct wp_read_counter *counter = &reader->counters.items[j];
            add_to(table, counter->sample, WP_INUSE_SPACE, wp_whole(counter->live[1]));
            add_to(table, counter->sample, WP_PEAK_SPACE, wp_whole(counter->at_peak));
        }
    }
    for (size_t i = 0; i < totals->remains.count; i++) {
        const struct wp_remains *remains = &totals->remains.items[i];
        tabulate_account(&remains->account, table);
        for (size_t j = 0; j < remains->waits.count; j++)
            add_to(table, remains->waits.items[j].sample, WP_OPEN_WAITS,
                   weight_of_wait(remains->waits.items[j].deadlock));
        for (size_t j = 0; j < remains->shares.count; j++) {
            const struct wp_share *share = &remains->shares.items[j].share;
            if (share->columns[1] >= 0)
                add_to(table, share->sample, share->columns[1], share->values[1]);
        }
    }
}

static double *weigh(const struct wp_totals *totals, size_t limit) {
    size_t count = totals->all->samples.count;
    double *weights = calloc(count + 1, sizeof *weights);
    int64_t *recent = calloc(count + 1, WP_TYPE_COUNT * sizeof *recent);
    if (!weights || !recent) {
        free(weights);
        free(recent);
        return NULL;
    }
    tabulate_the_recent(totals, recent);
    wp_weigh_by_share(recent, count, WP_TYPE_COUNT, weights);
    free(recent);
    wp_weigh_by_share(totals->all->values.items, count, WP_TYPE_COUNT, weights);
    /* However small, the newest counts for as much as an average one that stays. */
    uint64_t then = totals->clock_at_compaction;
    for (size_t i = 0; i < totals->touched.count; i++)
        if (totals->touched.items[i] > then)
            weights[i] += (double)(totals->touched.items[i] - then) /
                          (double)(totals->clock - then) / (double)limit;
    return weights;
}

static void move_account(struct wp_page_account *account, const struct wp_fate *fates) {
    for (size_t i = 0; i < account->shares.count; i++)
        account->shares.items[i].sample = fates[account->shares.items[i].sample].position;
}

static void move_samples(struct wp_totals *totals, const struct wp_fate *fates) {
#define MOVE(sample) ((sample) = fates[sample].position)
    for (size_t i = 0; i < totals->journal.count; i++)
        MOVE(totals->journal.items[i].sample);
    for (size_t i = 0; i < totals->events.count; i++)
        MOVE(totals->events.items[i].share.sample);
    for (size_t i = 0; i < totals->labelled.count; i++)
        MOVE(totals->labelled.items[i].share.sample);
    for (size_t i = 0; i < totals->waits.count; i++)
        MOVE(totals->waits.items[i].sample);
    for (size_t i = 0; i < totals->remains.count; i++) {
        for (size_t j = 0; j < totals->remains.items[i].shares.count; j++)
            MOVE(totals->remains.items[i].shares.items[j].share.sample);
        for (size_t j = 0; j < totals->remains.items[i].waits.count; j++)
            MOVE(totals->remains.items[i].waits.items[j].sample);
    }
#undef MOVE
    for (size_t i = 0; i < totals->remains.count; i++)
        move_account(&totals->remains.items[i].account, fates);
}

static void move_reader(struct wp_store_reader *reader, const struct wp_copy *copy,
                        const struct wp_fate *fates) {
    for (size_t i = 0; i < reader->counters.count; i++) {
        struct wp_read_counter *counter = &reader->counters.items[i];
        const struct wp_fate *fate = &fates[counter->sample];
        counter->sample = fate->position;
        counter->is_outdated |= fate->lost_frames || fate->lost_labels;
    }
    for (size_t i = 0; i < reader->modules.count; i++)
        reader->modules.items[i].mapping = copy->mappings[reader->modules.items[i].mapping];
    for (size_t i = 0; i < reader->sleepers.threads.count; i++) {
        uint32_t *sample = &reader->sleepers.threads.items[i].sample;
        *sample = fates[*sample].position;
    }
    wp_sleepers_forget_names(&reader->sleepers);
    move_account(&reader->largest, fates);
    wp_store_reader_forget_names(reader);
}

/* Locations are added with no lines and given them afterwards, so that an address finds its own. */
static void copy_lines(struct wp_copy *copy) {
    const struct wp_profile *from = copy->from;
    for (uint32_t location = 1; location < from->locations.count; location++) {
        if (!copy->locations[location] || !from->locations.items[location].mapping)
            continue;
        copy->lines.count = 0;
        for (size_t i = 0; i < from->locations.items[location].line_count; i++) {
            struct wp_line line = wp_location_lines(from, location)[i];
            line.function = wp_copy_function(copy, line.function);
            copy->to->failed |= !wp_vec_push(&copy->lines, line);
        }
        wp_profile_set_lines(copy->to, copy->locations[location], copy->lines.items,
                             copy->lines.count);
    }
}

static void copy_pinned_mappings(const struct wp_totals *totals, struct wp_copy *copy) {
    for (size_t i = 0; i < totals->readers.count; i++)
        for (size_t j = 0; j < totals->readers.items[i]->modules.count; j++)
            wp_copy_mapping(copy, totals->readers.items[i]->modules.items[j].mapping);
}

/* The old profile is the caller's to free. */
static void adopt(struct wp_totals *totals, const struct wp_copy *copy,
                  const struct wp_fate *fates) {
    const struct wp_totals old = *totals;
    move_samples(totals, fates);
    for (size_t i = 0; i < totals->readers.count; i++)
        move_reader(totals->readers.items[i], copy, fates);
    totals->all = copy->to;
    totals->symbolized = (uint32_t)copy->to->locations.count;

    totals->touched = (__typeof__(old.touched)){0};
    if (wp_vec_extend_to(&totals->touched, copy->to->samples.count)) {
        for (size_t i = 0; i < old.touched.count; i++) {
            uint64_t *touched = &totals->touched.items[fates[i].position];
            *touched = WP_MAX(*touched, old.touched.items[i]);
        }
    }
    free(old.touched.items);

    wp_index_free(&totals->binaries);
    totals->binaries = (struct wp_index){0};
    totals->stamps = (__typeof__(old.stamps)){0};
    for (size_t i = 1; i < old.stamps.count; i++)
        if (copy->mappings[i])
            wp_totals_index_mapping(totals, copy->mappings[i], old.stamps.items[i]);
    free(old.stamps.items);

    for (size_t i = 0; i < old.all->samples.count; i++)
        totals->figures[WP_FIGURE_FOLDED_STACKS] += fates[i].lost_frames;
}

static void compact(struct wp_totals *totals, size_t limit) {
    struct wp_profile *old = totals->all, *smaller = wp_profile_new();
    double *weights = weigh(totals, limit);
    struct wp_fate *fates = calloc(old->samples.count + 1, sizeof *fates);
    struct wp_copy copy = {0};
    if (smaller && weights && fates && wp_copy_begin(&copy, old, smaller)) {
        copy.addresses_only = true;
        size_t lost_values = wp_prune_into(&copy, weights, limit, fates);
        copy_lines(&copy);
        copy_pinned_mappings(totals, &copy);
        if (!smaller->failed) {
            adopt(totals, &copy, fates);
            totals->figures[WP_FIGURE_FOLDED_VALUES] += lost_values;
        }
    }
    wp_copy_end(&copy);
    wp_profile_free(totals->all == old ? smaller : old);
    free(weights);
    free(fates);
}

void wp_compact_if_large(struct wp_totals *totals) {
    wp_totals_tidy_journal(totals, false);
    /* Not everything can be folded, and trying again at once would gain nothing. */
    size_t size = size_of(totals);
    if (size <= totals->budget || size <= totals->size_compacted / 2 * 3)
        return;
    wp_totals_name_locations(totals); /* while their files are at hand */
    if (totals->all->failed)
        return;
    compact(totals, 1 + (size_t)((double)totals->all->samples.count * (double)totals->budget / 2 /
                                 (double)size));
    wp_totals_tidy_journal(totals, true);
    totals->clock_at_compaction = totals->clock;
    totals->size_compacted = size_of(totals);
}
