/* How the profiled program ended, where its profile says. Ordinary code. */
#pragma once

#include "pprof/profile.h"

struct wp_program_ending {
    bool is_known, has_failed;
    bool has_crashed;       /* of a signal that nobody sends to stop a program in good order */
    int64_t status, signal; /* each -1 unless it ended that way */
    char text[48];          /* "exited with status 1", "died of SIGABRT" or "" */
};

/* Of several runs, one that failed. */
struct wp_program_ending wp_ending_of(const struct wp_profile *profile);
