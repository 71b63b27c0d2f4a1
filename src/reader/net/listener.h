/* The listening socket that the `http` option names. Ordinary code. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct wp_listener {
    int fd;
    char name[128];      /* "http://127.0.0.1:6060" or "unix:PATH" */
    char path[PATH_MAX]; /* of a unix socket, in full: the program may change folder */
    ino_t inode;
};

/* `address` is PORT, HOST:PORT, [IPV6]:PORT or unix:PATH. Port 0 picks a free one. An address that
 * other machines can reach is refused unless it `may_be_public`. */
int wp_listener_open(struct wp_listener *listener, const char *address, bool may_be_public,
                     struct wp_error *error);

/* Removes a unix socket's file if it is still ours. The descriptor is the caller's to close. */
void wp_listener_unlink(const struct wp_listener *listener);
