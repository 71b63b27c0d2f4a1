/* Where a profile's time went, by the kernel's own counts. Ordinary code. */
#pragma once

#include "pprof/profile.h"

/* Times are in nanoseconds, added up over the threads. */
struct wp_elapsed {
    int64_t user, kernel, core_wait;
    int64_t unsplit;      /* CPU time of programs that took no preload */
    int64_t asleep;       /* what the others leave of the duration: no thread wanted a core */
    bool knows_core_wait; /* or else `asleep` includes that */
    bool overlaps;        /* the threads together took more than the elapsed time */
    int64_t minor_faults, major_faults, read_bytes, written_bytes;
};

/* False if the profile does not say, or has been narrowed so that the counts are not its own. */
bool wp_elapsed_find(const struct wp_profile *profile, struct wp_elapsed *elapsed);
