#include "pprof/prune_labels.h"

#include <stdlib.h>
#include <string.h>

#include "pprof/id_map.h"
#include "pprof/vocabulary.h"

/* A profile with more keys to fold than this has keys for values. */
enum { MOST_ROUNDS = 80 };

struct folding {
    const struct wp_profile *profile;
    const uint32_t *samples;
    size_t count;
    uint8_t *fates;
    uint32_t *values; /* by key: how many it has */
    bool failed;
};

static bool is_new(struct folding *folding, struct wp_id_map *seen, uint64_t id) {
    if (wp_id_map_find(seen, id))
        return false;
    folding->failed |= !wp_id_map_add(seen, id, 1);
    return true;
}

static void count_values(struct folding *folding) {
    struct wp_id_map seen = {0};
    for (size_t i = 0; i < folding->count; i++) {
        uint32_t sample = folding->samples[i];
        const struct wp_label *label = wp_sample_labels(folding->profile, sample);
        for (size_t left = folding->profile->samples.items[sample].label_count; left--; label++)
            if (label->text)
                folding->values[label->key] +=
                    is_new(folding, &seen, (uint64_t)label->key << 32 | label->text);
            else /* a number cannot read [other] */
                folding->fates[label->key] = WP_KEY_DROPPED;
    }
    wp_id_map_free(&seen);
}

static bool sets_fit(struct folding *folding, size_t limit, uint64_t *sets) {
    struct wp_id_map seen = {0};
    size_t found = 0;
    for (size_t i = 0; i < folding->count && found <= limit; i++) {
        uint32_t sample = folding->samples[i];
        const struct wp_label *label = wp_sample_labels(folding->profile, sample);
        sets[i] = 1;
        for (size_t left = folding->profile->samples.items[sample].label_count; left--; label++) {
            uint32_t text = folding->fates[label->key] == WP_KEY_KEPT ? label->text : 0;
            if (folding->fates[label->key] != WP_KEY_DROPPED)
                sets[i] = wp_hash_word(wp_hash_word(sets[i], (uint64_t)label->key << 32 | text), 0);
        }
        found += is_new(folding, &seen, sets[i]);
    }
    wp_id_map_free(&seen);
    return found <= limit;
}

static void give_up(struct folding *folding, const char *name, enum wp_key_fate fate) {
    uint32_t key = wp_profile_find_string(folding->profile, name);
    if (key && (folding->values[key] > 1 || fate == WP_KEY_DROPPED))
        folding->fates[key] = fate;
}

static bool fold_most_varied(struct folding *folding) {
    size_t most = 0;
    for (size_t key = 1; key < folding->profile->strings.count; key++)
        if (folding->fates[key] == WP_KEY_KEPT && folding->values[key] > 1 &&
            (!most || folding->values[key] > folding->values[most]))
            most = key;
    if (most)
        folding->fates[most] = WP_KEY_FOLDED;
    return most;
}

uint8_t *wp_fold_keys(const struct wp_profile *profile, const uint32_t *samples, size_t count,
                      size_t limit, uint64_t *sets) {
    size_t strings = profile->strings.count;
    struct folding folding = {
        profile, samples, count, calloc(strings, 1), calloc(strings, sizeof(uint32_t)), false};
    folding.failed = !folding.fates || !folding.values;
    if (!folding.failed) {
        count_values(&folding);
        /* Ids say less than any frame does. */
        give_up(&folding, WP_LABEL_SPAN, WP_KEY_DROPPED);
        give_up(&folding, WP_LABEL_TRACE, WP_KEY_DROPPED);
        give_up(&folding, WP_LABEL_TID, WP_KEY_FOLDED);
        give_up(&folding, WP_LABEL_PID, WP_KEY_FOLDED);
        for (size_t round = 0; !sets_fit(&folding, WP_MAX(limit, (size_t)1), sets); round++)
            if (round == MOST_ROUNDS || !fold_most_varied(&folding))
                memset(folding.fates, WP_KEY_DROPPED, strings);
    }
    free(folding.values);
    if (folding.failed)
        free(folding.fates);
    return folding.failed ? NULL : folding.fates;
}
