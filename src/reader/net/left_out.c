/* Stands in for the server and the pusher when configure has left their libraries out. */
#include <errno.h>

#include "reader/net/pusher.h"
#include "reader/net/server.h"

#ifndef HAVE_LIBMICROHTTPD
int wp_server_load(struct wp_error *error) {
    return wp_fail(error, ENOTSUP, "http: this wickprof was built --without-libmicrohttpd");
}

int wp_server_start(const struct wp_net_host *host, const struct wp_options *options,
                    struct wp_server **server, struct wp_error *error) {
    (void)host, (void)options, (void)server;
    return wp_server_load(error);
}

void wp_server_stop(struct wp_server *server) {
    (void)server;
}
#endif

#ifndef HAVE_LIBCURL
int wp_pusher_load(struct wp_error *error) {
    return wp_fail(error, ENOTSUP, "push: this wickprof was built --without-libcurl");
}

int wp_pusher_start(const struct wp_net_host *host, const struct wp_options *options,
                    struct wp_pusher **pusher, struct wp_error *error) {
    (void)host, (void)options, (void)pusher;
    return wp_pusher_load(error);
}

void wp_pusher_stop(struct wp_pusher *pusher) {
    (void)pusher;
}
#endif
