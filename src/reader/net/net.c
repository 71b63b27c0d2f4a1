#include "reader/net/net.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>

#include "reader/net/payload.h"
#include "reader/net/pusher.h"
#include "reader/net/routes.h"
#include "reader/net/served_totals.h"
#include "reader/net/server.h"
#include "reader/net/task.h"

struct wp_net {
    const struct wp_net_host *host;
    const struct wp_options *options;
    struct wp_server *server;
    struct wp_pusher *pusher;
};

void wp_net_state_clear(struct wp_net_state *state) {
    wp_cursor_close(state->pushed);
    wp_payload_free(state->unsent);
    wp_payload_free(state->refused);
    for (size_t i = 0; i < WP_GROUPS; i++) {
        wp_cursor_close(state->scraped[i]);
        wp_served_totals_free(state->served[i]);
    }
    *state = (struct wp_net_state){.last_stamp = state->last_stamp};
}

int wp_net_load(const struct wp_options *options, struct wp_error *error) {
    return (options->http[0] ? wp_server_load(error) : 0)
               ?: options->push[0] ? wp_pusher_load(error)
                                   : 0;
}

int wp_net_start(const struct wp_net_host *host, const struct wp_options *options,
                 struct wp_net **net, struct wp_error *error) {
    *net = NULL;
    if (!options->http[0] && !options->push[0])
        return 0;
    struct wp_net *started = calloc(1, sizeof *started);
    if (!started)
        return wp_fail(error, ENOMEM, "out of memory");
    *started = (struct wp_net){.host = host, .options = options};
    int result = wp_net_open_endpoints(started, error);
    if (result == -EADDRINUSE && host->waits_for_address)
        result = 0;
    if (!result && options->push[0])
        result = wp_pusher_start(host, options, &started->pusher, error);
    if (result)
        wp_net_stop(started);
    else
        *net = started;
    return result;
}

int wp_net_open_endpoints(struct wp_net *net, struct wp_error *error) {
    if (!net || net->server || !net->options->http[0])
        return 0;
    return wp_server_start(net->host, net->options, &net->server, error);
}

void wp_net_close_endpoints(struct wp_net *net) {
    if (net) {
        wp_server_stop(net->server);
        net->server = NULL;
    }
}

void wp_net_push_now(struct wp_net *net, uint64_t patience) {
    if (net && net->pusher)
        wp_pusher_hurry(net->pusher, patience);
}

void wp_net_stop(struct wp_net *net) {
    if (!net)
        return;
    wp_server_stop(net->server);
    wp_pusher_stop(net->pusher);
    free(net);
}

int wp_net_answer(const struct wp_net_host *host, const struct wp_options *options,
                  const char *target, struct wp_http_response *response) {
    struct wp_request request = {.host = host, .options = options, .target = target};
    if (!wp_request_begin(&request)) {
        struct timespec due = {request.due / WP_SECOND, request.due % WP_SECOND};
        while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL) == EINTR)
            continue;
        wp_request_finish(&request);
    }
    int result = request.response.body.failed ? -ENOMEM : 0;
    *response = (struct wp_http_response){0};
    if (!result) {
        *response = request.response;
        request.response.body = (struct wp_buffer){0};
    }
    wp_request_free(&request);
    return result;
}
