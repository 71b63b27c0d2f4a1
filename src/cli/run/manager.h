/* A service manager takes the process that it started, which is us, for the service. So the program
 * gets its own pid in the manager's variables, and its messages go through us. Ordinary code. */
#pragma once

#include <sys/socket.h>
#include <sys/types.h>
#include <sys/un.h>

struct wp_manager {
    int socket; /* ours, for the program's messages; -1 when the manager wants none */
    struct sockaddr_un address; /* the manager's */
    socklen_t address_size;
    char variable[sizeof(struct sockaddr_un) + 32];
};

/* Returns 0 or a negative errno. */
int wp_manager_open(struct wp_manager *manager);
void wp_manager_close(const struct wp_manager *manager);

/* Edits the program's environment, in the child that is about to become the program. */
void wp_manager_pass_on(struct wp_manager *manager, char **environment);

/* Passes on the messages that are waiting. */
void wp_manager_relay(struct wp_manager *manager, pid_t program);
