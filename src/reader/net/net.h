/* The HTTP endpoints and the pusher, as their owner sees them. Ordinary code.
 *
 * They work on threads of their own, which block every signal and share the descriptor table of
 * the thread that called wp_net_start. */
#pragma once

#include <pthread.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/sample_types.h"
#include "options/options.h"
#include "pprof/source.h"

struct wp_net;

struct wp_net_program {
    const char *name;         /* the default service name */
    const char *command_line; /* the arguments, each ended by a NUL */
    size_t command_line_size;
};

/* What must outlast a stop and a new start, so that nothing is sent twice or not at all. The owner
 * zeroes it at first and for another source, and otherwise leaves it alone. */
struct wp_net_state {
    struct wp_cursor *pushed;
    struct wp_payload *unsent, *refused;
    _Atomic int64_t last_stamp;

    pthread_mutex_t scraping;
    struct wp_cursor *scraped[WP_GROUPS];
    struct wp_served_totals *served[WP_GROUPS];
};

/* Frees what it holds, while nothing runs. */
void wp_net_state_clear(struct wp_net_state *state);

/* What is served, and what the owner supplies so that this folder needs no other. */
struct wp_net_host {
    struct wp_source *source;
    /* After an exec the owner may put another here, and leaves the old one in place. */
    const struct wp_net_program *_Atomic program;
    struct wp_net_state *state;
    /* Instead of the state's, in memory that is shared with others who push the same series. */
    _Atomic int64_t *last_stamp;
    _Atomic bool starts_again; /* after the next stop, so what is left unsent then is not lost */
    /* Whose secrets to hide, if not those of the options that it is started with. */
    const struct wp_options *secrets;
    bool waits_for_address; /* a busy one is no failure: the owner opens the endpoints later */
};

/* Loads the libraries that the options need. For a caller that may hold the loader's lock, before
 * it has another thread call wp_net_start. */
int wp_net_load(const struct wp_options *options, struct wp_error *error);

/* Starts what `http` and `push` ask for; *net is NULL when that is nothing. Every bad setting and
 * a busy port fail here. Both arguments must outlive *net. */
int wp_net_start(const struct wp_net_host *host, const struct wp_options *options,
                 struct wp_net **net, struct wp_error *error);

/* Frees the address while pushes go on, and takes it again. `net` may be NULL. */
void wp_net_close_endpoints(struct wp_net *net);
int wp_net_open_endpoints(struct wp_net *net, struct wp_error *error);

/* Pushes the change now, and waits for that unless the server has been failing. `net` may be NULL.
 */
void wp_net_push_now(struct wp_net *net, uint64_t patience);

/* Pushes what is left within the deadline, ends the threads and frees `net`, which may be NULL.
 * The caller must have the descriptor table that wp_net_start's caller had. */
void wp_net_stop(struct wp_net *net);

struct wp_http_response {
    int status;
    const char *content_type; /* static text */
    struct wp_buffer body;    /* the caller frees it */
    char file_name[32];       /* for Content-Disposition, or empty */
};

/* Answers a GET for `target`, such as "/debug/pprof/heap?seconds=5", on the calling thread and
 * without libmicrohttpd: the same bytes as the server would send. Returns 0 or -ENOMEM. */
int wp_net_answer(const struct wp_net_host *host, const struct wp_options *options,
                  const char *target, struct wp_http_response *response);
