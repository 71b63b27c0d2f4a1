/* The kernel's own figures for a process's memory, in bytes. Ordinary code. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

struct wp_resident_size {
    uint64_t anonymous, in_files; /* the second includes shared memory */
};

/* Zeros for a process that has ended. */
struct wp_resident_size wp_resident_size(pid_t pid);
uint64_t wp_resident_peak(pid_t pid);

/* How many processes the kernel has killed for lack of memory in our own cgroup; 0 if unknown. */
uint64_t wp_kills_for_memory(void);
