/* The thread that sends the change to Pyroscope every interval. Ordinary code. */
#pragma once

#include "reader/net/net.h"

struct wp_pusher;

/* Loads libcurl, the first time. */
int wp_pusher_load(struct wp_error *error);

int wp_pusher_start(const struct wp_net_host *host, const struct wp_options *options,
                    struct wp_pusher **pusher, struct wp_error *error);

/* As wp_net_push_now. */
void wp_pusher_hurry(struct wp_pusher *pusher, uint64_t patience);

/* Sends what is left, for as long as `push_deadline` allows, and leaves the rest in the host's
 * state. `pusher` may be NULL. */
void wp_pusher_stop(struct wp_pusher *pusher);
