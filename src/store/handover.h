/* How a process gives its store to a collector: one message on a connection to a unix socket, with
 * descriptors attached. It needs no answer. Signal-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/error.h"

/* It holds a wp_collector_address. */
#define WP_COLLECTOR_VARIABLE "WICKPROF__COLLECTOR"
#define WP_SOCKET_PREFIX "wickprof-"

enum {
    WP_SOCKET_NAME_LENGTH = 25,
    WP_TOKEN_LENGTH = 32,
    WP_MESSAGE_FDS = 2,
    WP_VARIABLE_SIZE = 160
};

struct wp_collector_address {
    char name[WP_SOCKET_NAME_LENGTH],
        token[WP_TOKEN_LENGTH]; /* the socket, and the tree's secret */
    union {
        struct {
            uint32_t pid; /* 0 where no collector can run, and each process writes for itself */
            uint32_t uid, user_namespace;
            /* Only under a plain preload: the process whose files have no pid in their names, and
             * hashes of the options. A descendant with other options starts another. */
            uint32_t root, settings, outputs;
        };
        uint32_t numbers[6];
    };
};

enum wp_message_kind {
    WP_MESSAGE_STORE = 1, /* with the store, if it can be shared, and then the executable */
    WP_MESSAGE_DUMP,      /* the process wants a dump */
    WP_MESSAGE_LAST_DUMP, /* it is exiting */
    WP_MESSAGE_VIEW, /* `wickprof dump` wants profiles of `pid`; see cli/common/view_protocol.h */
    WP_MESSAGE_LAST_ACCOUNT, /* it is exiting, larger than the collector has seen it */
    WP_MESSAGE_LIBRARY,      /* with the file of a library that has just been loaded */
};

struct wp_message {
    uint32_t kind;
    int32_t pid;
    uint32_t can_report; /* a failure, to the user */
    char token[WP_TOKEN_LENGTH];
    int32_t exit_status; /* with the last dump; -1 if it is not known */
    uint32_t module;     /* a library's entry in the store */
    uint64_t bias;       /* and where it is loaded */
};

/* To a request for a dump, for a sender that waits. */
struct wp_reply {
    int32_t result;
    struct wp_error error;
};

bool wp_collector_address_parse(const char *text, struct wp_collector_address *address);
/* The whole variable, with its name. */
void wp_collector_address_write(const struct wp_collector_address *address,
                                char text[static WP_VARIABLE_SIZE]);

/* A number for the namespace that a link in /proc/self/ns names, or 0. */
uint32_t wp_namespace(const char *link);

/* A collector listens in two places: a name that no chroot hides, and a file that no network
 * namespace does. Fills in the address and returns its size. */
enum wp_socket_place { WP_SOCKET_ABSTRACT, WP_SOCKET_FILE, WP_SOCKET_PLACES };
socklen_t wp_socket_address(const char name[WP_SOCKET_NAME_LENGTH], enum wp_socket_place place,
                            struct sockaddr_un *address);

/* A process that finds the collector's queue full adds a byte to this file, and so is counted. */
enum { WP_TALLY_PATH_SIZE = 48 };
void wp_tally_path(const char name[WP_SOCKET_NAME_LENGTH], char path[static WP_TALLY_PATH_SIZE]);

/* Whether the seccomp filters that are known leave a way to share a store. */
bool wp_handover_is_allowed(void);

/* A connected socket that does not block, or a negative errno. */
int wp_handover_connect(const char name[WP_SOCKET_NAME_LENGTH], struct ucred *listener);

/* Descriptors that are negative are left out. Returns 0 or a negative errno. */
int wp_handover_send(int socket, const struct wp_message *message, const int fds[WP_MESSAGE_FDS]);
int wp_handover_send_bytes(int socket, const void *bytes, size_t size,
                           const int fds[WP_MESSAGE_FDS]);

/* Descriptors that did not come are -1. -EPIPE at the end of the connection. */
int wp_handover_receive(int socket, struct wp_message *message, int fds[WP_MESSAGE_FDS]);
