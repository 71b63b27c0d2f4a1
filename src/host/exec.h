/* A new program inherits the host's signal mask and dispositions, not the real ones. Signal-safe,
 * and safe in a vfork child. */
#pragma once

#include <stdbool.h>

#include "base/syscall.h"
#include "host/filters.h"
#include "host/variables.h"

struct wp_exec {
    wp_sigmask blocked;
    bool replacing; /* this process, rather than starting another */
    bool is_after_vfork;
};

struct wp_exec wp_exec_begin(bool replacing);
/* After an exec that failed, or a spawn. errno is kept. */
void wp_exec_end(struct wp_exec exec);

/* For an environment that the host made itself: a program that will load us must know the filters.
 */
#define WP_PASS_FILTERS_ON(envp)                                                                   \
    bool needs_filters = wp_filters_entry && wp_variable_in(envp, "LD_PRELOAD");                   \
    char *with_filters[needs_filters ? wp_variable_count(envp) + 2 : 1];                           \
    if (needs_filters)                                                                             \
    wp_variables_with(envp, wp_filters_entry, with_filters), (envp) = with_filters
