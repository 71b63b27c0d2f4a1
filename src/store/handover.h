/* How a process gives its store to `wickprof run`, and how `wickprof dump` borrows it from there:
 * one message on a connection to an abstract unix socket, with descriptors attached. The sender
 * never waits, so a collector that is busy, stopped or dead costs it nothing. Signal-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/un.h>

/* Its value is "NAME:TOKEN:UID": the socket, the tree's secret, and the collector's user. */
#define WP_COLLECTOR_VARIABLE "WICKPROF__COLLECTOR"
#define WP_SOCKET_PREFIX "wickprof-"

enum { WP_SOCKET_NAME_LENGTH = 25, WP_TOKEN_LENGTH = 32, WP_MESSAGE_FDS = 2 };

struct wp_collector_address {
    char name[WP_SOCKET_NAME_LENGTH], token[WP_TOKEN_LENGTH];
    uint32_t uid;
};

enum wp_message_kind {
    WP_MESSAGE_STORE = 1, /* with the store, if it can be shared, and then the executable */
    WP_MESSAGE_DUMP,      /* the process got the dump signal */
    WP_MESSAGE_FETCH,     /* asks for `pid`'s store; the answers are WP_MESSAGE_STORE */
};

struct wp_message {
    uint32_t kind;
    int32_t pid;
    char token[WP_TOKEN_LENGTH];
};

bool wp_collector_address_parse(const char *text, struct wp_collector_address *address);

/* Fills in the socket's address and returns its size. */
socklen_t wp_socket_address(const char name[WP_SOCKET_NAME_LENGTH], struct sockaddr_un *address);

/* A connected socket that does not block, or a negative errno. *uid is the listener's. */
int wp_handover_connect(const char name[WP_SOCKET_NAME_LENGTH], uint32_t *uid);

/* Descriptors that are negative are left out. Returns 0 or a negative errno. */
int wp_handover_send(int socket, const struct wp_message *message, const int fds[WP_MESSAGE_FDS]);

/* Descriptors that did not come are -1. -EPIPE at the end of the connection. */
int wp_handover_receive(int socket, struct wp_message *message, int fds[WP_MESSAGE_FDS]);
