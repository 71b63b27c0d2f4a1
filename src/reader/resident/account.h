/* Gives each resident page of a process one owner, so that the sum is the kernel's own figure.
 * Ordinary code. */
#pragma once

#include "pprof/id_map.h"
#include "reader/resident/regions.h"

/* The pages that accounts of other processes have counted. Zeroed, it has none. */
struct wp_counted_pages {
    struct wp_id_map positions;
    WP_VEC(uint64_t) masks;
};

void wp_counted_pages_free(struct wp_counted_pages *counted);

struct wp_page_owner {
    const char *kind; /* a WP_KIND_ */
    wp_handle counter;
    const char *frame; /* where there is no counter; it lasts for the call */
    double bytes, variance;
};

struct wp_accounting {
    pid_t pid;
    const struct wp_snapshot *snapshot;
    struct wp_counted_pages *counted; /* NULL to count all of this process's */
    bool is_in_haste;                 /* only the total is wanted */
    void (*take)(const struct wp_page_owner *owner, void *context);
    void *context;

    uint64_t total; /* the result: the process's resident size, or 0 if it has ended */
};

/* A negative errno says why the pages could not be examined. They still get an owner. */
int wp_account_take(struct wp_accounting *accounting);
