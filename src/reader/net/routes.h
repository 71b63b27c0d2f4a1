/* What each path under /debug/pprof/ answers, apart from any server. Ordinary code.
 *
 * A request for a window of time comes in two steps, so that one thread can hold many open. */
#pragma once

#include "reader/net/go_profile.h"
#include "reader/net/net.h"

/* Fill in the first four members and zero the rest. */
struct wp_request {
    const struct wp_net_host *host;
    const struct wp_options *options;
    const char *target; /* the path and query */
    const char *posted; /* the body of a POST, or NULL */

    int64_t due; /* CLOCK_MONOTONIC nanoseconds */
    struct wp_http_response response;

    const struct wp_go_profile *shape; /* NULL for a flame graph */
    const char *name;
    uint32_t types;
    uint32_t named_types; /* those that a graph's address asks for by name */
    int64_t seconds;
    bool as_text;
    struct wp_cursor *cursor;
    struct wp_profile *profile;
};

/* Returns true when the response is ready; else call wp_request_finish once `due` has come.
 * A lack of memory is a 500 response, or shows as response.body.failed. */
bool wp_request_begin(struct wp_request *request);
void wp_request_finish(struct wp_request *request);

/* About how many bytes it holds for its open window, or for its response. */
size_t wp_request_size(const struct wp_request *request);

/* Makes the response an error, and lets go of any window. */
void wp_request_refuse(struct wp_request *request, int status, const char *format, ...)
    WP_PRINTF(3);

/* Right at any step. */
void wp_request_free(struct wp_request *request);
