/* What /proc's stat file says of a process or a thread. Ordinary code. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct wp_task_facts {
    char name[16];
    char state;
    pid_t parent;
    long threads;
    uint64_t start_ticks;
    uint64_t cpu_time, reaped_time; /* nanoseconds: its own, and its waited-for descendants' */
    uint64_t kernel_time;           /* the part of its own that was there */
    uint64_t minor_faults, major_faults, reaped_faults;
    uint64_t blocked; /* the first 31 signals */
    int status;       /* of a zombie, as waitpid would give it */
};

/* False when there is no such task. */
bool wp_process_facts(pid_t pid, struct wp_task_facts *facts);
bool wp_thread_facts(pid_t pid, pid_t tid, struct wp_task_facts *facts);
