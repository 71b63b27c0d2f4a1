#include "reader/collect/wakes.h"

#include <inttypes.h>
#include <string.h>

#include "pprof/vocabulary.h"
#include "reader/analysis/locks.h"
#include "reader/analysis/wrappers.h"
#include "reader/collect/store_stacks.h"

static const struct {
    const char *prefix, *name;
} families[] = {
    {"", ""},
    {"absl::", "[any absl::Mutex]"},
    {"parking_lot", "[any parking_lot lock]"},
    {"PGSemaphore", "[any LWLock]"},
};

/* Rust's RwLock is two futexes, and its writers sleep on the second. */
enum { SECOND_WORD = 4 };

/* A name is an address, or a variable with an offset. */
static uint32_t name_of_first_word(struct wp_profile *to, const char *name) {
    const char *plus = strrchr(name, '+'), *number = plus ? plus + 1 : name;
    uint64_t offset = strncmp(number, "0x", 2) ? 0 : strtoull(number, NULL, 16);
    if (offset < SECOND_WORD)
        return 0;
    struct wp_buffer first = {0};
    if (plus && offset == SECOND_WORD)
        wp_buffer_printf(&first, "%.*s", (int)(plus - name), name);
    else
        wp_buffer_printf(&first, "%.*s0x%" PRIx64, (int)(number - name), name,
                         offset - SECOND_WORD);
    uint32_t text = first.size ? wp_profile_add_string(to, first.data) : 0;
    wp_buffer_free(&first);
    return text;
}

uint32_t wp_wakes_lock_name(struct wp_profile *to, struct wp_wake_verdict verdict,
                            const char *name) {
    return verdict.family           ? wp_profile_add_string(to, families[verdict.family].name)
           : verdict.is_second_word ? name_of_first_word(to, name)
                                    : 0;
}

static uint8_t family_named(const char *function) {
    for (size_t family = 1; family < WP_COUNT(families); family++)
        if (!strncmp(function, families[family].prefix, strlen(families[family].prefix)))
            return (uint8_t)family;
    return 0;
}

static uint8_t is_rust_writer(const char *function) {
    return !strncmp(function, "std::sys::", strlen("std::sys::")) &&
           strstr(function, "::write_contended");
}

/* The first answer other than 0 for one of the innermost functions. */
static uint8_t ask_of_leaf(const struct wp_profile *all, uint32_t sample,
                           uint8_t (*ask)(const char *function)) {
    enum { NEAR_THE_LEAF = 3 };
    for (size_t i = 0; i < WP_MIN(all->samples.items[sample].depth, (uint32_t)NEAR_THE_LEAF); i++) {
        uint32_t location = wp_sample_frames(all, sample)[i];
        for (size_t j = 0; j < all->locations.items[location].line_count; j++) {
            uint32_t function = wp_location_lines(all, location)[j].function;
            const char *name = wp_profile_string(all, all->functions.items[function].name);
            uint8_t answer = ask(name + (*name == '<'));
            if (answer)
                return answer;
        }
    }
    return 0;
}

static uint8_t family_of(const struct wp_profile *all, uint32_t sample) {
    return ask_of_leaf(all, sample, family_named);
}

uint32_t wp_wakes_relayed_sample(struct wp_store_reader *reader, const struct wp_counter_key *key,
                                 uint32_t sample) {
    struct wp_snapshot_counter origin;
    uint32_t relayed;
    if (!wp_snapshot_counter(&reader->snapshot, key->relayed, &origin))
        return sample;
    origin.key.lock = key->lock;
    if (!wp_store_stacks_counter(reader, &origin.key, &relayed))
        return sample;
    wp_totals_name_locations(reader->totals);
    uint8_t family = family_of(reader->totals->all, sample);
    return family && family == family_of(reader->totals->all, relayed) ? relayed : sample;
}

/* What is known of one address. */
struct evidence {
    double waited, waited_for_lock, waited_idly, waits, signs;
    bool is_second_word;
};

struct judging {
    const struct wp_profile *all;
    struct wp_stacks stacks;
    uint32_t lock_key, wait_key, state_key;
    struct evidence *by_lock; /* by the string of its label */
    struct wp_wake_verdict *verdicts;
};

static const char *kind_of(const struct judging *judging, uint32_t sample) {
    const struct wp_label *label = wp_sample_label(judging->all, sample, judging->wait_key);
    return label ? wp_profile_string(judging->all, label->text) : "";
}

/* NULL unless it is of a futex or a semaphore. */
static struct evidence *evidence_for(const struct judging *judging, uint32_t sample) {
    const char *kind = kind_of(judging, sample);
    const struct wp_label *lock = wp_sample_label(judging->all, sample, judging->lock_key);
    return lock && (!strcmp(kind, "futex") || !strcmp(kind, "semaphore"))
               ? &judging->by_lock[lock->text]
               : NULL;
}

static unsigned traits_of(struct judging *judging, uint32_t sample) {
    struct wp_stacks *stacks = &judging->stacks;
    return wp_wait_traits(
        stacks, wp_stacks_skip(stacks, wp_stacks_load(stacks, sample), WP_TRAIT_LOCK_WRAPPER));
}

static void weigh(struct judging *judging, uint32_t sample) {
    const int64_t *values = wp_sample_values(judging->all, sample);
    struct evidence *evidence = evidence_for(judging, sample);
    if (!evidence)
        return;
    const struct wp_label *state = wp_sample_label(judging->all, sample, judging->state_key);
    if (values[WP_WAKE_COUNT] && state) {
        bool is_for = !strcmp(wp_profile_string(judging->all, state->text), WP_RUNNING_TEXT);
        judging->verdicts[sample].role = WP_WAKE_SIGN;
        evidence->signs += (double)values[WP_WAKE_COUNT] * (is_for ? 1 : -1);
        return;
    }
    if (values[WP_WAKE_COUNT] || values[WP_WAKE_DURATION])
        return;
    unsigned traits = traits_of(judging, sample);
    double waited = (double)values[WP_BLOCK_DURATION];
    evidence->waited += waited;
    evidence->waits += (double)values[WP_BLOCK_COUNT];
    if (traits & WP_TRAIT_ACQUIRES) {
        evidence->waited_for_lock += waited;
        evidence->is_second_word |= ask_of_leaf(judging->all, sample, is_rust_writer);
        judging->verdicts[sample].family = family_of(judging->all, sample);
    } else if (traits & WP_TRAIT_IDLES) {
        evidence->waited_idly += waited;
    }
}

/* Signs come at the first time, the fourth and so on, so they add up to a third of them at least.
 */
static bool is_lock(const struct evidence *evidence) {
    enum { WAITS_FOR_EACH_SIGN = 8 };
    return evidence->waited_for_lock > evidence->waited / 2 ||
           (evidence->signs > 0 && evidence->signs * WAITS_FOR_EACH_SIGN >= evidence->waits &&
            evidence->waited_idly <= evidence->waited / 2);
}

static void judge(struct judging *judging, uint32_t sample) {
    const int64_t *values = wp_sample_values(judging->all, sample);
    struct wp_wake_verdict *verdict = &judging->verdicts[sample];
    const struct evidence *evidence = evidence_for(judging, sample);
    verdict->is_second_word = evidence && evidence->is_second_word;
    if (verdict->role || (!values[WP_WAKE_COUNT] && !values[WP_WAKE_DURATION]))
        return;
    uint8_t family = evidence ? family_of(judging->all, sample) : 0;
    /* A thread's own address serves its idle waits too. */
    bool holds =
        family ? evidence->waited_for_lock > 0 && (traits_of(judging, sample) & WP_TRAIT_RELEASES)
        : evidence ? is_lock(evidence)
                   : !strcmp(kind_of(judging, sample), "once");
    if (holds) {
        verdict->role = WP_WAKE_HOLDER;
        verdict->family = family;
    }
}

static bool has_any(const struct wp_profile *all) {
    return wp_profile_find_string(all, "futex") || wp_profile_find_string(all, "semaphore") ||
           wp_profile_find_string(all, "once");
}

struct wp_wake_verdict *wp_wakes_judge(const struct wp_profile *all) {
    if (!has_any(all))
        return NULL;
    struct judging judging = {all,
                              .lock_key = wp_profile_find_string(all, WP_LABEL_LOCK),
                              .wait_key = wp_profile_find_string(all, WP_LABEL_WAIT),
                              .state_key = wp_profile_find_string(all, WP_LABEL_STATE),
                              .by_lock = calloc(all->strings.count, sizeof *judging.by_lock),
                              .verdicts = calloc(all->samples.count + 1, sizeof *judging.verdicts)};
    bool is_ready =
        wp_stacks_begin(&judging.stacks, all, false) && judging.by_lock && judging.verdicts;
    for (uint32_t sample = 0; is_ready && sample < all->samples.count; sample++)
        weigh(&judging, sample);
    for (uint32_t sample = 0; is_ready && sample < all->samples.count; sample++)
        judge(&judging, sample);
    wp_stacks_end(&judging.stacks, NULL, NULL);
    free(judging.by_lock);
    return judging.verdicts;
}
