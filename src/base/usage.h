/* The kernel's counts for the calling process or thread. Signal-safe. */
#pragma once

#include <sys/resource.h>

#include "base/syscall.h"

/* As the system call has it, whatever time_t is. */
struct wp_kernel_usage {
    long user_time[2], system_time[2]; /* seconds and microseconds */
    long largest_resident_kib, unused[3], minor_faults, major_faults, swaps;
    long sectors_read, sectors_written, messages_and_signals[3], sleeps, preemptions;
};

/* `whose` is RUSAGE_SELF or RUSAGE_THREAD. All zeros if the call is forbidden. */
WP_INLINE struct wp_kernel_usage wp_kernel_usage(int whose) {
    struct wp_kernel_usage usage = {0};
    wp_syscall(SYS_getrusage, whose, &usage);
    return usage;
}
