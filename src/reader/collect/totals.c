#include "reader/collect/totals.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "pprof/vocabulary.h"

void wp_totals_add(struct wp_totals *totals, uint32_t sample, int column, int64_t amount) {
    wp_totals_add_estimate(totals, sample, column, amount, 0);
}

void wp_totals_add_estimate(struct wp_totals *totals, uint32_t sample, int column, int64_t amount,
                            double variance) {
    int64_t *value = &wp_sample_values(totals->all, sample)[column];
    amount = wp_bounded((uint64_t)(*value + amount)) - *value;
    if (amount && !(WP_GAUGE_TYPES & (1u << column))) {
        if (!wp_vec_extend_to(&totals->touched, sample + 1) ||
            (totals->tickets.count &&
             !wp_vec_push(&totals->journal,
                          (struct wp_change){sample, (uint32_t)column, amount, variance}))) {
            totals->all->failed = true;
            return;
        }
        totals->touched.items[sample] = ++totals->clock;
    }
    *value += amount;
    wp_profile_add_variance(totals->all, value, variance);
}

void wp_totals_place(struct wp_totals *totals, uint32_t sample, int column,
                     struct wp_time_range when, int64_t amount) {
    enum { PART_OF_BUDGET = 16 };
    wp_moment_add(totals->all, &wp_sample_values(totals->all, sample)[column], when, amount);
    size_t affordable = totals->budget / PART_OF_BUDGET / sizeof(struct wp_moment);
    wp_timeline_thin(totals->all, WP_MIN(affordable, (size_t)WP_MOST_MOMENTS), 2);
}

void wp_totals_note_size(struct wp_totals *totals, uint64_t bytes) {
    enum { NOTABLE_PART = 200 };
    struct wp_profile *all = totals->all;
    struct wp_level level = {(int64_t)wp_clock(CLOCK_REALTIME), wp_bounded(bytes)};
    int64_t last = all->levels.count ? all->levels.items[all->levels.count - 1].bytes : 0;
    if (llabs(level.bytes - last) > last / NOTABLE_PART)
        wp_level_add(all, level);
    wp_levels_thin(all, 2);
}

struct wp_ticket *wp_totals_ticket(struct wp_totals *totals) {
    struct wp_ticket *ticket = malloc(sizeof *ticket);
    if (ticket && wp_vec_push(&totals->tickets, ticket)) {
        *ticket = (struct wp_ticket){2, totals->journal.count};
        return ticket;
    }
    free(ticket);
    return NULL;
}

static int by_value(const void *left, const void *right) {
    const struct wp_change *a = left, *b = right;
    return a->sample != b->sample ? (a->sample > b->sample) - (a->sample < b->sample)
                                  : (int)a->column - (int)b->column;
}

void wp_totals_tidy_journal(struct wp_totals *totals, bool now) {
    size_t held = 0, kept = 0;
    for (size_t i = 0; i < totals->tickets.count; i++) {
        if (totals->tickets.items[i]->holders > 1)
            totals->tickets.items[held++] = totals->tickets.items[i];
        else
            wp_ticket_release(totals->tickets.items[i]);
    }
    totals->tickets.count = held;
    bool has_doubled = totals->journal.count > 2 * totals->journal_tidied + 4096;
    if (!now && !has_doubled && held && !totals->tickets.items[0]->position)
        return;
    struct wp_change *changes = totals->journal.items;
    for (size_t i = 0; i < held; i++) {
        struct wp_ticket *ticket = totals->tickets.items[i];
        size_t from = ticket->position;
        size_t to = i + 1 < held ? totals->tickets.items[i + 1]->position : totals->journal.count;
        if (from < to)
            qsort(changes + from, to - from, sizeof *changes, by_value);
        for (ticket->position = kept; from < to; from++) {
            if (kept > ticket->position && !by_value(&changes[kept - 1], &changes[from])) {
                changes[kept - 1].variance += changes[from].variance;
                changes[kept - 1].amount =
                    wp_bounded((uint64_t)(changes[kept - 1].amount + changes[from].amount));
            } else {
                changes[kept++] = changes[from];
            }
        }
    }
    totals->journal.count = totals->journal_tidied = kept;
}

static void free_remains(struct wp_remains *remains) {
    free(remains->shares.items);
    free(remains->account.shares.items);
    free(remains->waits.items);
}

/* Those that a delta has had and those that none has yet get half of the room each. */
static void drop_smallest_remains(struct wp_totals *totals) {
    struct wp_remains *all = totals->remains.items, *smallest[2] = {NULL, NULL};
    size_t fresh = 0, count = totals->remains.count;
    for (size_t i = 0; i < count; i++) {
        bool is_fresh = all[i].number >= totals->remains_delivered;
        fresh += is_fresh;
        if (!smallest[is_fresh] || all[i].bytes < smallest[is_fresh]->bytes)
            smallest[is_fresh] = &all[i];
    }
    struct wp_remains *dropped = smallest[2 * fresh > count];
    if (dropped) {
        free_remains(dropped);
        memmove(dropped, &all[--totals->remains.count], sizeof *dropped);
    }
}

static bool remains_fit(const struct wp_totals *totals) {
    size_t shares = 0;
    for (size_t i = 0; i < totals->remains.count; i++)
        shares += totals->remains.items[i].shares.count + totals->remains.items[i].waits.count +
                  totals->remains.items[i].account.shares.count;
    return totals->remains.count <= totals->max_labels &&
           shares * sizeof(struct wp_last_share) <= totals->budget / 2;
}

void wp_totals_keep_remains(struct wp_totals *totals, struct wp_remains remains) {
    remains.number = totals->remains_made++;
    if (!wp_vec_push(&totals->remains, remains))
        free_remains(&remains);
    while (totals->remains.count > 1 && !remains_fit(totals))
        drop_smallest_remains(totals);
}

/* Tools tell frames apart by address, but files of different processes, or of one after dlclose,
 * may have had the same. So a mapping that would overlap another moves up. */
static void move_to_free_range(struct wp_totals *totals, struct wp_mapping *mapping) {
    enum { PAGE = 4096, MOST_COMPARED = 2000 };
    const struct wp_profile *all = totals->all;
    bool overlaps = !mapping->start || all->mappings.count > MOST_COMPARED;
    for (size_t i = 1; !overlaps && i < all->mappings.count; i++) {
        const struct wp_mapping *other = &all->mappings.items[i];
        overlaps = other->start && mapping->start < other->limit && other->start < mapping->limit;
    }
    if (overlaps) {
        uint64_t start = (totals->highest_address / PAGE + 1) * PAGE;
        mapping->limit += start - mapping->start;
        mapping->start = start;
    }
    totals->highest_address = WP_MAX(totals->highest_address, mapping->limit);
}

static uint64_t hash_of(const struct wp_mapping *mapping, uint64_t stamp) {
    return wp_hash_word(stamp + mapping->limit - mapping->start,
                        (uint64_t)mapping->file << 32 | mapping->build_id);
}

void wp_totals_index_mapping(struct wp_totals *totals, uint32_t mapping, uint64_t stamp) {
    if (wp_vec_extend_to(&totals->stamps, mapping + 1) &&
        wp_index_add(&totals->binaries, hash_of(&totals->all->mappings.items[mapping], stamp),
                     mapping))
        totals->stamps.items[mapping] = stamp;
    else
        totals->all->failed = true;
}

uint32_t wp_totals_mapping(struct wp_totals *totals, struct wp_mapping mapping, uint64_t stamp) {
    struct wp_index_search search = wp_index_search(&totals->binaries, hash_of(&mapping, stamp));
    for (uint32_t id; (id = wp_index_next(&search));) {
        const struct wp_mapping *known = &totals->all->mappings.items[id];
        if (known->file == mapping.file && known->build_id == mapping.build_id &&
            known->offset == mapping.offset && totals->stamps.items[id] == stamp &&
            known->limit - known->start == mapping.limit - mapping.start)
            return id;
    }
    move_to_free_range(totals, &mapping);
    uint32_t id = wp_profile_add_mapping(totals->all, &mapping);
    if (id)
        wp_totals_index_mapping(totals, id, stamp);
    return id;
}

static bool is_file_warning(const struct wp_profile *profile, uint32_t comment) {
    static const char lead[] = WP_COMMENT_WARNING "no names for ";
    const char *text = wp_profile_string(profile, comment);
    return !strncmp(text, lead, strlen(lead));
}

/* Files may come and go for ever, and each that is gone before we see it has a warning. */
static void forget_old_file_warnings(struct wp_profile *all) {
    enum { MOST_WARNINGS = 32 };
    size_t left = 0, kept = 0;
    for (size_t i = 0; i < all->comments.count; i++)
        left += is_file_warning(all, all->comments.items[i]);
    for (size_t i = 0; i < all->comments.count; i++)
        if (!is_file_warning(all, all->comments.items[i]) || left-- <= MOST_WARNINGS)
            all->comments.items[kept++] = all->comments.items[i];
    all->comments.count = kept;
}

void wp_totals_name_locations(struct wp_totals *totals) {
    if (!totals->all->failed && !wp_symbolize(totals->symbolizer, totals->all, totals->symbolized))
        totals->symbolized = (uint32_t)totals->all->locations.count;
    forget_old_file_warnings(totals->all);
}

void wp_totals_free(struct wp_totals *totals) {
    for (size_t i = 0; i < totals->remains.count; i++)
        free_remains(&totals->remains.items[i]);
    for (size_t i = 0; i < totals->tickets.count; i++)
        wp_ticket_release(totals->tickets.items[i]);
    void *tables[] = {totals->accounts.items, totals->remains.items, totals->labelled.items,
                      totals->events.items,   totals->readers.items, totals->journal.items,
                      totals->tickets.items,  totals->touched.items, totals->stamps.items,
                      totals->waits.items};
    for (size_t i = 0; i < WP_COUNT(tables); i++)
        free(tables[i]);
    wp_index_free(&totals->binaries);
    wp_profile_free(totals->all);
}
