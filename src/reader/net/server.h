/* The HTTP server: one thread that drives libmicrohttpd. Ordinary code. */
#pragma once

#include "reader/net/net.h"

struct wp_server;

/* Loads libmicrohttpd, the first time. */
int wp_server_load(struct wp_error *error);

int wp_server_start(const struct wp_net_host *host, const struct wp_options *options,
                    struct wp_server **server, struct wp_error *error);

/* Open requests are answered with 503. `server` may be NULL. */
void wp_server_stop(struct wp_server *server);
