/* What the resident and peak types say beyond their stacks. Ordinary code. */
#pragma once

#include "reader/analysis/label_groups.h"

/* The values of the label resident_kind. */
enum wp_page_kind {
    WP_PAGES_HEAP,
    WP_PAGES_ALLOCATOR,
    WP_PAGES_MAPPED,
    WP_PAGES_FILE,
    WP_PAGES_DATA,
    WP_PAGES_STACKS,
    WP_PAGES_OWN,
    WP_PAGES_UNKNOWN,
    WP_PAGE_KINDS
};

extern const struct wp_page_kind_info {
    const char *label, *brief, *meaning;
} wp_page_kinds[WP_PAGE_KINDS];

enum wp_page_kind wp_page_kind_of(const struct wp_profile *profile, size_t sample);

/* The kernel's figures for one process, in bytes. */
struct wp_account {
    const char *pid, *ended; /* as in the labels, or "" */
    int64_t total, peak;
    bool is_final; /* the process has ended or is exiting, so the total is from near its peak */
    int64_t last, before_end; /* only then: the size at the end, and the nanoseconds until then */
};

/* One part of resident_space. */
struct wp_residence {
    int64_t kinds[WP_PAGE_KINDS];
    /* The allocator's part is what the sampled blocks leave, so chance alone may make it this
     * large. */
    double allocator_margin;
    WP_VEC(struct wp_account) accounts; /* the highest peak first; none in a scrape or a push */
};

/* `column` is that of resident_space. The caller frees residence->accounts.items. */
void wp_residence_find(struct wp_residence *residence, struct wp_stacks *stacks, size_t column,
                       const struct wp_part *part);

/* The part's one account, or NULL if it has none or several. */
WP_INLINE const struct wp_account *wp_only_account(const struct wp_residence *residence) {
    return residence->accounts.count == 1 ? residence->accounts.items : NULL;
}

/* "45.1 MiB resident now, 60.0 MiB at its peak", or as much as is known. */
struct wp_phrase wp_resident_sizes(const struct wp_residence *residence,
                                   const struct wp_part *part);

/* When a final account was taken: "60.0 ms before it died of SIGKILL". Else "". */
struct wp_phrase wp_account_moment(const struct wp_account *account);

/* By how much a part of peak_space may be too high, in its unit. The largest of many noisy sums is
 * biased upwards: by up to 5/sqrt(n) of it, with n samples. */
double wp_peak_excess(const struct wp_profile *profile, size_t column, const struct wp_part *part);
/* "may be up to 24% high", or "" if that is nothing. */
struct wp_phrase wp_peak_doubt(const struct wp_profile *profile, size_t column,
                               const struct wp_part *part);
