#include "reader/collect/watch.h"

#include "base/clock.h"
#include "base/random.h"
#include "reader/collect/compaction.h"
#include "reader/collect/open_waits.h"
#include "reader/collect/resident.h"
#include "reader/collect/sleepers.h"
#include "reader/collect/store_beats.h"
#include "reader/resident/sizes.h"

void wp_watch_beats(struct wp_store_reader *reader) {
    if (wp_store_beats_are_pressing(reader) && wp_store_reader_unfold(reader)) {
        wp_store_reader_follow_beats(reader);
        wp_store_reader_fold(reader);
    }
}

struct wp_growth wp_watch_sizes(struct wp_totals *totals) {
    enum { LEAST_AT_RISK = 64 << 20, STEPS = 10, CREEP = 256 };
    struct wp_growth growth = {0};
    uint64_t sum = 0;
    if (!totals->has_watched)
        totals->kills_for_memory = wp_kills_for_memory();
    totals->has_watched = true;
    for (size_t i = 0; i < totals->readers.count; i++) {
        struct wp_store_reader *reader = totals->readers.items[i];
        uint64_t before = reader->size;
        wp_watch_beats(reader);
        wp_resident_watch(reader, false);
        uint64_t kept = reader->largest_account;
        uint64_t above = reader->grew_during_account ? kept - kept / 50 : kept + kept / 50;
        struct wp_store *store = (struct wp_store *)reader->snapshot.store;
        store->account_above = WP_MAX((uint64_t)store->account_above, above);
        bool is_watched = (store->types_ever & WICK_RESIDENT_SPACE) && !store->ending;
        growth.is_watched |= is_watched;
        /* One that only creeps up is watched closely enough at the pace for a level one. */
        growth.is_growing |= is_watched && (!before || reader->size > before + before / CREEP);
        sum += reader->size;
    }
    if (sum)
        wp_totals_note_size(totals, sum);
    growth.is_at_new_high =
        sum >= LEAST_AT_RISK && sum > totals->size_at_checkpoint / STEPS * (STEPS + 1);
    if (growth.is_at_new_high)
        totals->size_at_checkpoint = sum;
    return growth;
}

/* Returns whether another look would settle something. */
static bool look_at_threads(struct wp_totals *totals) {
    for (size_t i = 0; i < totals->readers.count; i++)
        wp_sleepers_look(totals->readers.items[i]);
    return wp_open_waits_examine(totals);
}

struct wp_looking wp_watch_threads(struct wp_totals *totals, size_t crowd) {
    enum { RESTS_FOR_EACH_LOOK = 100, PART_OF_AGE = 8 };
    uint64_t now = wp_now();
    if (now >= totals->next_look) {
        totals->first_look = totals->first_look ?: now;
        uint64_t start = wp_cpu_clock(CLOCK_THREAD_CPUTIME_ID);
        look_at_threads(totals);
        wp_compact_if_large(totals);
        /* The first sight of a process costs more, and says little about the next. */
        uint64_t cost = wp_cpu_clock(CLOCK_THREAD_CPUTIME_ID) - start;
        uint64_t rest = WP_MIN(cost, totals->cost_of_look) * RESTS_FOR_EACH_LOOK * crowd;
        totals->cost_of_look = cost;
        bool is_wanted = false;
        for (size_t i = 0; i < totals->readers.count; i++)
            is_wanted |= wp_sleepers_are_wanted(totals->readers.items[i]);
        totals->knows_core_wait |= is_wanted;
        /* Sooner while the program is young, and at random so as not to fall into step with it. */
        uint64_t period =
            WP_MIN(is_wanted ? WP_SECOND / totals->wall_hz : WP_SECOND,
                   (int64_t)(now - totals->first_look) / PART_OF_AGE + 4 * WP_MILLISECOND);
        period = WP_MAX(period, rest);
        totals->next_look = now + period / 2 + wp_random(&start) % WP_MAX(period, UINT64_C(1));
    }
    struct wp_looking looking = {totals->next_look, totals->has_new_deadlock};
    totals->has_new_deadlock = false;
    return looking;
}

void wp_watch_threads_for_read(struct wp_totals *totals, struct wp_process_choice choice,
                               bool is_last) {
    if (look_at_threads(totals))
        look_at_threads(totals);
    totals->waits.count = 0;
    for (size_t i = 0; i < totals->readers.count; i++) {
        struct wp_store_reader *reader = totals->readers.items[i];
        wp_sleepers_catch_up(reader, false);
        if (is_last && reader->snapshot.store->ending == WP_EXITING &&
            wp_store_reader_unfold(reader)) {
            wp_open_waits_close(reader);
            wp_store_reader_fold(reader);
        }
        if (wp_sleepers_are_wanted(reader) &&
            (!choice.includes || choice.includes(reader->pid, choice.context)))
            wp_open_waits_list(reader, &totals->waits);
    }
}
