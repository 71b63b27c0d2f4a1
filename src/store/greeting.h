/* What a preloaded process and the collector that it starts say to each other. */
#pragma once

#include "store/handover.h"

/* From the folder of libwickprof.so. */
#define WP_COLLECTOR_FILE "wickprof/wickprof-collector"

/* In the collector's environment: "FD PID IS_CHILD IS_DESCENDANT PROGRAM". */
#define WP_HOST_VARIABLE "WICKPROF__HOST"

/* The collector writes two things to FD. This comes first, in case a filter kills it later. */
struct wp_forbidden_calls {
    uint32_t count;
    long numbers[48];
};

struct wp_greeting {
    struct wp_reply reply; /* a failure is the user's mistake; one of ours sends no greeting */
    struct wp_collector_address address;
};
