/* A copy of a store that lies in another process's memory. Ordinary code. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

struct wp_remote_store {
    pid_t pid;
    int memory; /* /proc/PID/mem, which stays tied to the program that it was opened on */
    uint64_t address;
    void *mirror;
    size_t size;
};

/* Finds the store and makes the first copy. A refusal by the kernel is explained. */
int wp_remote_store_open(struct wp_remote_store *remote, pid_t pid, struct wp_error *error);
int wp_remote_store_update(struct wp_remote_store *remote, struct wp_error *error);
void wp_remote_store_close(struct wp_remote_store *remote);
