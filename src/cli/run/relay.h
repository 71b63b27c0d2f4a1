/* The thread that stands in for the program: it passes signals and a service manager's messages on,
 * and reaps, however busy the rest of us is. Ordinary code. */
#pragma once

#include <pthread.h>
#include <stdint.h>
#include <sys/resource.h>

#include "base/error.h"
#include "cli/run/manager.h"
#include "cli/run/witness.h"

enum wp_relay_event {
    WP_RELAY_NOTHING,
    WP_RELAY_ENDED,
    WP_RELAY_TOLD_TO_END,
    WP_RELAY_DUMP_SIGNAL,        /* it came to us alone, and has not been passed on */
    WP_RELAY_SHARED_DUMP_SIGNAL, /* the program got it too */
};

struct wp_relay {
    int events; /* readable when wp_relay_next_event has something */
    int status; /* these two, from WP_RELAY_ENDED on */
    struct rusage usage;
    struct wp_manager manager;

    pthread_mutex_t lock;
    int dump_signal, signals, posts;
    enum { WP_RELAY_STARTING, WP_RELAY_PASSING, WP_RELAY_ALONE } stage;
    pid_t program;
    struct wp_witness witness;
    int stop_signal; /* one that we got lately, or 0 */
    uint64_t stop_signal_at;
};

/* Every signal must be blocked. Until there is a program, one that would end us does. */
int wp_relay_start(struct wp_relay *relay, int dump_signal, struct wp_error *error);

/* fork, for the program. */
pid_t wp_relay_fork(struct wp_relay *relay);
/* There is to be no program. */
void wp_relay_go_alone(struct wp_relay *relay);
/* In a forked copy of us, after the program has ended. */
int wp_relay_restart(struct wp_relay *relay);

enum wp_relay_event wp_relay_next_event(struct wp_relay *relay);

/* Sends the program a signal, unless it has ended. */
void wp_relay_send(struct wp_relay *relay, int number);
