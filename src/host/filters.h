/* Learns of the host's seccomp filters as it installs them. Signal-safe. */
#pragma once

#include <stdbool.h>

#include "base/compiler.h"

/* Takes over those of the program that started us. */
void wp_filters_inherit(void);

/* Puts what is known into the environment, for programs that the host starts. */
void wp_filters_publish(void);
/* That variable, or NULL while no filter can kill. */
extern WP_HIDDEN char *_Atomic wp_filters_entry;

/* Around a prctl or seccomp system call of the host's, with its first three arguments. */
struct wp_filtering {
    bool installs;
    unsigned size_before;
};
struct wp_filtering wp_filtering_begin(long number, long a, long b, long c);
void wp_filtering_end(struct wp_filtering filtering, long result);
