/* The state that the library's entry points share. Ordinary code, except as noted. */
#pragma once

#include <limits.h>
#include <wickprof.h>

#include "options/options.h"

struct wp_agent {
    struct wp_options options;
    _Atomic uint32_t running, ever; /* types */
    bool started_itself;            /* by a preload or the environment, not by wick_start */
    bool is_from_start;             /* and did so before the program itself began */
    bool signal_was_set;
    bool is_child;      /* of a process that writes to the same outputs */
    bool has_own_files; /* the program has changed how they are made, so no collector writes them */
    char program[64];
    char directory[PATH_MAX]; /* where recording began */

    /* Neither is held across a fork: the child zeroes them. */
    _Atomic uint32_t control_lock; /* starting and stopping */
    _Atomic uint32_t reading_lock; /* making a profile, or changing the options that it reads */
};

extern WP_HIDDEN struct wp_agent wp_agent;

/* The path of a file that was installed with the library, for the caller to free; or NULL. */
char *wp_agent_file(const char *name);
