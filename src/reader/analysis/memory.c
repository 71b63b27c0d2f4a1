#include "reader/analysis/memory.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pprof/id_map.h"
#include "pprof/vocabulary.h"

#define NEAR_PEAK 0.95
#define PEAK_DEVIATIONS 5
#define ALLOCATOR_DEVIATIONS 3

const struct wp_page_kind_info wp_page_kinds[WP_PAGE_KINDS] = {
    {WP_KIND_HEAP, "heap", "live heap blocks"},
    {WP_KIND_ALLOCATOR, "allocator", "the allocator's free space and overhead"},
    {WP_KIND_MAPPED, "mmap", "memory from mmap"},
    {WP_KIND_FILE, "files", "code and other files"},
    {WP_KIND_DATA, "globals", "global variables"},
    {WP_KIND_STACKS, "stacks", "thread stacks"},
    {WP_KIND_OWN, "wickprof", "wickprof's own"},
    {WP_KIND_UNKNOWN, "unknown", "unknown"},
};

static const char *text_of(const struct wp_profile *profile, size_t sample, const char *key) {
    return wp_label_text(profile, sample, wp_profile_find_string(profile, key));
}

/* -1 if the sample has none. */
static int64_t number_of(const struct wp_profile *profile, size_t sample, const char *key) {
    uint32_t string = wp_profile_find_string(profile, key);
    const struct wp_label *label = string ? wp_sample_label(profile, sample, string) : NULL;
    return label && !label->text ? WP_MAX(label->number, INT64_C(0)) : -1;
}

enum wp_page_kind wp_page_kind_of(const struct wp_profile *profile, size_t sample) {
    const char *label = text_of(profile, sample, WP_LABEL_RESIDENT_KIND);
    enum wp_page_kind kind = 0;
    while (kind < WP_PAGES_UNKNOWN && strcmp(wp_page_kinds[kind].label, label) != 0)
        kind++;
    return kind;
}

static struct wp_account account_of(const struct wp_profile *profile, size_t sample) {
    struct wp_account account = {
        .pid = text_of(profile, sample, WP_LABEL_PID),
        .ended = text_of(profile, sample, WP_LABEL_ENDED),
        .total = number_of(profile, sample, WP_LABEL_RESIDENT_TOTAL),
        .peak = number_of(profile, sample, WP_LABEL_RESIDENT_PEAK),
        .last = number_of(profile, sample, WP_LABEL_RESIDENT_LAST),
        .before_end = number_of(profile, sample, WP_LABEL_BEFORE_END),
    };
    account.peak = WP_MAX(account.peak, account.total);
    account.is_final = account.before_end >= 0;
    return account;
}

/* In a merge of several machines' dumps, the pid alone does not tell processes apart. */
static uint64_t id_of(const struct wp_account *account) {
    uint64_t sizes =
        wp_hash_word(wp_hash_word(0, (uint64_t)account->total), (uint64_t)account->peak);
    return wp_hash_bytes(sizes, account->pid, strlen(account->pid));
}

static int compare_accounts(const void *left, const void *right) {
    const struct wp_account *a = left, *b = right;
    return wp_larger_first((double)a->peak, (double)b->peak) ?: strcmp(a->pid, b->pid);
}

void wp_residence_find(struct wp_residence *residence, struct wp_stacks *stacks, size_t column,
                       const struct wp_part *part) {
    const struct wp_profile *profile = stacks->profile;
    struct wp_id_map seen = {0};
    double variance = 0;
    *residence = (struct wp_residence){0};
    for (size_t i = 0; i < part->sample_count; i++) {
        uint32_t sample = part->samples[i];
        enum wp_page_kind kind = wp_page_kind_of(profile, sample);
        wp_add(&residence->kinds[kind], wp_sample_values(profile, sample)[column]);
        variance += kind == WP_PAGES_ALLOCATOR ? wp_sample_variance(profile, sample, column) : 0;
        struct wp_account account = account_of(profile, sample);
        if (account.total >= 0 && !wp_id_map_find(&seen, id_of(&account)))
            stacks->failed |= !wp_id_map_add(&seen, id_of(&account), 1) ||
                              !wp_vec_push(&residence->accounts, account);
    }
    wp_id_map_free(&seen);
    residence->allocator_margin = ALLOCATOR_DEVIATIONS * sqrt(fmax(variance, 0));
    if (residence->accounts.count)
        qsort(residence->accounts.items, residence->accounts.count, sizeof(struct wp_account),
              compare_accounts);
}

static struct wp_figure size_text(int64_t bytes) {
    return wp_amount((double)bytes, WP_BYTES);
}

struct wp_phrase wp_resident_sizes(const struct wp_residence *residence,
                                   const struct wp_part *part) {
    const struct wp_account *first = residence->accounts.items;
    struct wp_phrase sizes;
    char *text = sizes.text;
    if (!residence->accounts.count)
        snprintf(text, sizeof sizes.text, "%.16s resident", size_text(part->total).text);
    else if (residence->accounts.count > 1)
        snprintf(text, sizeof sizes.text,
                 "%.16s resident in %zu processes; the highest peak of one was %.16s",
                 size_text(part->total).text, residence->accounts.count,
                 size_text(first->peak).text);
    else if (first->is_final && first->last > 0 &&
             (double)first->last < (double)first->peak * NEAR_PEAK)
        snprintf(text, sizeof sizes.text, "%.16s resident at its peak, %.16s when last seen",
                 size_text(first->peak).text, size_text(first->last).text);
    else if (first->is_final)
        snprintf(text, sizeof sizes.text, "%.16s resident at its peak",
                 size_text(first->peak).text);
    else
        snprintf(text, sizeof sizes.text, "%.16s resident%s, %.16s at its peak",
                 size_text(first->total).text, *first->ended ? "" : " now",
                 size_text(first->peak).text);
    return sizes;
}

struct wp_phrase wp_account_moment(const struct wp_account *account) {
    struct wp_phrase moment = {""};
    const char *how = account->ended;
    bool is_signal =
        !strncmp(how, "SIG", strlen("SIG")) || !strncmp(how, "signal", strlen("signal"));
    const char *event = is_signal                       ? "died of "
                        : !*how || !strcmp(how, "exit") ? "exited"
                        : !strcmp(how, "exec")          ? "called exec"
                                                        : "ended";
    if (account->is_final)
        snprintf(moment.text, sizeof moment.text, "%s%s it %s%.20s",
                 account->before_end ? wp_amount((double)account->before_end, WP_NANOSECONDS).text
                                     : "",
                 account->before_end ? " before" : "just before", event, is_signal ? how : "");
    return moment;
}

double wp_peak_excess(const struct wp_profile *profile, size_t column, const struct wp_part *part) {
    double variance = 0;
    for (size_t i = 0; wp_column_has_errors(profile, column) && i < part->sample_count; i++)
        variance += wp_sample_variance(profile, part->samples[i], column);
    return fmin(PEAK_DEVIATIONS * sqrt(fmax(variance, 0)), part->magnitude);
}

struct wp_phrase wp_peak_doubt(const struct wp_profile *profile, size_t column,
                               const struct wp_part *part) {
    struct wp_phrase doubt = {""};
    double excess = wp_peak_excess(profile, column, part);
    if (excess > 0 && excess >= part->magnitude)
        snprintf(doubt.text, sizeof doubt.text, "rough, and may be far too high");
    else if (excess * 200 > part->magnitude)
        snprintf(doubt.text, sizeof doubt.text, "may be up to %s%% high",
                 wp_decimal(100 * excess / part->magnitude, 0).text);
    return doubt;
}
