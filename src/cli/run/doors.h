/* The sockets on which a collector listens for its processes. Ordinary code. */
#pragma once

#include "store/handover.h"

struct wp_doors {
    struct wp_collector_address address;
    int tally;                       /* or -1 */
    int listeners[WP_SOCKET_PLACES]; /* -1 where it cannot listen */
};

/* Makes up a name and a token. */
int wp_doors_name(struct wp_doors *doors, struct wp_error *error);
int wp_doors_open(struct wp_doors *doors, struct wp_error *error);

/* How many processes have found the queue full since the last call. */
uint64_t wp_doors_take_missed(struct wp_doors *doors);

/* Refuses new callers. Those who have connected can still be accepted, until the doors are closed.
 */
void wp_doors_shut(struct wp_doors *doors);
void wp_doors_close(struct wp_doors *doors);
