/* Gets the library into a process and into its descendants, and keeps each recording for as long as
 * we hold its connection. Ordinary code, for the main thread. */
#pragma once

#include <poll.h>

#include "cli/attach/entrances.h"
#include "cli/inject/injection.h"
#include "store/visit.h"

/* A process that is not recording yet. */
struct wp_visit {
    pid_t pid;
    enum {
        WP_VISIT_QUEUED,
        WP_VISIT_SEEKING,
        WP_VISIT_CALLED,
        WP_VISIT_STARTING,
        WP_VISIT_REFUSED
    } stage;
    struct wp_injection *injection;
    int connection;
    uint64_t since;  /* at this stage; in the queue, when its turn comes */
    uint64_t worked; /* its CPU time when it was found */
    unsigned steps;  /* at this stage */
    bool is_second_try;
};

/* A process that may have become another program with no word from our hooks. */
struct wp_suspect {
    pid_t pid;
    uint64_t due;
};

struct wp_visits {
    struct wp_process_tree *tree;
    struct wp_stub_door door;
    struct wp_visit_request request;
    int library; /* a sealed copy */
    wp_entrances entrances;
    WP_VEC(struct wp_visit) waiting;
    WP_VEC(struct pollfd) held; /* a connection for each process that records */
    wp_pids strangers;          /* processes that are not of the tree, in rising order */
    WP_VEC(struct wp_suspect) suspects;
    uint64_t next_search;

    /* Of the tree's root: 1 once it records, or the refusal. */
    int outcome;
    struct wp_error refusal;
    uint64_t pause; /* the longest that one of its threads was stopped */
};

int wp_visits_open(struct wp_visits *visits, struct wp_process_tree *tree,
                   const struct wp_options *options, struct wp_error *error);

/* Does what can be done now, and returns when to go on. */
uint64_t wp_visits_step(struct wp_visits *visits);

/* Ends all recording, and waits a while for the hosts to be as they were. */
void wp_visits_close(struct wp_visits *visits);
