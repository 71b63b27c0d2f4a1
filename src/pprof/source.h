/* Something that is recording, as endpoints, pushes and the live view see it. Ordinary code; its
 * functions may be called from several threads at once. */
#pragma once

#include <stdint.h>
#include <wickprof.h>

#include "base/buffer.h"
#include "base/error.h"
#include "pprof/cursor.h"
#include "pprof/profile.h"

/* Beside the WICK_ flags in a read's `types`. A source may ignore them. */
#define WP_READ_ENDED 0x10000000u     /* with the last live heap of each process that ended in it */
#define WP_READ_ADDRESSES 0x20000000u /* with no symbols */
#define WP_READ_PATIENTLY 0x40000000u /* somebody would sooner wait for a download than lack it */
/* These pause processes for unreachable_space: those that have it on, or any with a live heap. They
 * are for a user's request, and never for a timer. */
#define WP_READ_SCAN 0x08000000u
#define WP_READ_SCAN_ANY 0x04000000u

struct wp_source {
    /* The WICK_ flags of every type that was ever started, and of those running now. The first has
     * WP_WALL_OUTSIDE too if wall is on only by default. */
    void (*types)(struct wp_source *source, uint32_t *ever, uint32_t *running);

    /* Gives a symbolized profile, for the caller to free, with a column for each of `types` that
     * was ever started, under wickprof's names. It holds the change since the cursor, or with a
     * NULL cursor everything; time_nanos and duration_nanos span that. Gauges are absolute and
     * count live processes only. An address keeps its meaning from one read to the next. */
    int (*read)(struct wp_source *source, struct wp_cursor *cursor, uint32_t types,
                struct wp_profile **profile, struct wp_error *error);

    /* Appends the name of the function at an address of the main process, or returns false. */
    bool (*name_address)(struct wp_source *source, uint64_t address, struct wp_buffer *name);
};
