#include "cli/run/perf_hold.h"

#include <linux/perf_event.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

void wp_perf_hold_for(const struct wp_store *store) {
    static bool has_tried;
    if (has_tried || !store->uses_perf)
        return;
    has_tried = true;
    struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof event,
                                    .config = PERF_COUNT_SW_DUMMY,
                                    .disabled = 1,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1};
    if (!prctl(PR_GET_SECCOMP))
        syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}
