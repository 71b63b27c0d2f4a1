/* Finds a process's own collector, without a word to any other. Ordinary code. */
#pragma once

#include <sys/types.h>

#include "store/handover.h"

/* The collector that the process's store is named after, or else the nearest one among the process
 * and its forebears. */
bool wp_find_collector(pid_t pid, char name[static WP_SOCKET_NAME_LENGTH]);
