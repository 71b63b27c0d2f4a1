/* What `wickprof attach` and the library say to each other. A thread that the command has started
 * in the host calls at the command's door, gets the library there, loads it and calls its entry. */
#pragma once

#include "base/sandbox.h"
#include "store/handover.h"

#define WP_VISIT_ENTRY "wick_private_visit"

/* The thread has descriptors of its own, and the library's is the second. The loader knows files by
 * their names, so this one is spelled as no host would. */
#define WP_VISIT_LIBRARY_PATH "/proc/thread-self/fd/./1"

/* While the gate is closed the host's forks wait, for a second at most. A child would inherit the
 * loader's locks and lists in whatever state our thread had them. */
typedef void wp_gate_function(void);

/* It reads a request from `socket`, and answers with a wp_reply. */
void wick_private_visit(int socket, wp_gate_function *close_gate, wp_gate_function *open_gate);

/* It is sent up to the end of `filters`. The first two members stay the same in every release. */
struct wp_visit_request {
    char version[32];
    uint32_t store_version;
    struct wp_collector_address collector;
    /* Each process holds a connection to it, and stops recording when that ends. */
    char door[WP_SOCKET_NAME_LENGTH];
    char settings[4096];               /* "WICKPROF_NAME=value" and a NUL, for each */
    char filters[WP_SANDBOX_TEXT_MAX]; /* the host's, as base/sandbox.h writes them */
};
