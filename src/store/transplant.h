/* Copies counters from a parent's store to its child's, with their stacks and labels and none of
 * their counts. Signal-safe. The collector may be wiping the parent's segments meanwhile. */
#pragma once

#include "store/snapshot.h"
#include "store/writer.h"

enum { WP_TRANSPLANT_FRAMES = 1025, WP_TRANSPLANT_TEXT = 4096 };

/* Too large for a signal handler's stack. It begins as zeros. */
struct wp_transplant {
    struct wp_snapshot from;
    struct wp_writing to;
    wp_handle counter; /* the one that is being copied */
    struct {
        wp_handle from, to;
    } modules[64], counters[1024];
    wp_frame frames[WP_TRANSPLANT_FRAMES];
    char text[sizeof(struct wp_module_key) + WP_TRANSPLANT_TEXT];
};

void wp_transplant_begin(struct wp_transplant *t, const struct wp_store *from, struct wp_store *to);

/* The child's counter for one of the parent's: [overflow] if that has been taken back. */
wp_handle wp_transplant_counter(struct wp_transplant *t, wp_handle counter);
