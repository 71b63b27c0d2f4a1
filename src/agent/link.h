/* This process's side of its collector: `wickprof run`, or one that a plain preload has started.
 * Signal-safe, except as noted. */
#pragma once

#include "store/handover.h"
#include "store/layout.h"

enum wp_link_kind { WP_LINK_NONE, WP_LINK_RUN, WP_LINK_DETACHED };

struct wp_link {
    enum wp_link_kind kind;
    struct wp_collector_address address;
    uint32_t network_namespace;        /* ours, when we joined */
    bool writes_files, serves, pushes; /* what a detached one does for us */
    int exit_status;                   /* for the last dump to say; -1 if it is not known */
};

extern WP_HIDDEN struct wp_link wp_link;

/* Whether the collector answers. The connection is kept for the hand-over, so that it stays. */
bool wp_link_open(void);
void wp_link_close(void);

/* `store` is negative if it could not be shared. */
void wp_link_hand_over(int store, bool is_new_program);

/* It does not wait. Returns 0 or a negative errno. */
int wp_link_send_library(uint32_t module, uint64_t bias, int file);

/* Lets the collector pause this process to scan it for leaks. A hand-over does so. */
void wp_link_admit_scans(void);

void wp_link_request_dump(void);

/* Before an exit: if the process has grown since the collector's last account of its pages, gives
 * that a second at most to take another. */
void wp_link_await_account(const struct wp_store *store);
/* In bytes, or 0 if /proc does not say. */
uint64_t wp_link_resident_size(void);

/* Has the collector write this process's files, and waits while it works on that, for half a minute
 * at most. -ECONNREFUSED if it has ended, and -ETIMEDOUT if the files will come later. `error` is
 * filled in only with the collector's own words. */
int wp_link_await_files(enum wp_message_kind kind, struct wp_error *error);
