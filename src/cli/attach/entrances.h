/* Our sockets in each network namespace that has a process of the tree. A name there reaches us
 * whatever files the process can see. Ordinary code. */
#pragma once

#include "cli/run/process_tree.h"

struct wp_entrance {
    uint32_t network;
    int door, collector; /* the second is -1 in our own namespace, where the tree listens */
};

typedef WP_VEC(struct wp_entrance) wp_entrances;

/* Makes sure that the process can reach both the door of this name and the tree. */
int wp_entrances_open_for(wp_entrances *entrances, pid_t pid,
                          const char door[WP_SOCKET_NAME_LENGTH], struct wp_process_tree *tree,
                          struct wp_error *error);

void wp_entrances_close(wp_entrances *entrances);
