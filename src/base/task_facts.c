#include "base/task_facts.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

/* As proc(5) counts them. */
enum field {
    STATE = 3,
    PARENT = 4,
    MINOR_FAULTS = 10,
    REAPED_MINOR_FAULTS,
    MAJOR_FAULTS,
    USER_TIME = 14,
    SYSTEM_TIME,
    REAPED_USER_TIME,
    REAPED_SYSTEM_TIME,
    THREADS = 20,
    START = 22,
    BLOCKED = 32,
    STATUS = 52,
};

static bool read_facts(const char *path, struct wp_task_facts *facts) {
    enum { LARGEST_FILE = 4096 };
    struct wp_buffer text = {0};
    const char *open =
        !wp_file_read(path, LARGEST_FILE, &text, NULL) && text.size ? strchr(text.data, '(') : NULL;
    const char *at = open ? strrchr(open, ')') : NULL;
    *facts = (struct wp_task_facts){0};
    if (at && at[1]) {
        snprintf(facts->name, sizeof facts->name, "%.*s", (int)(at - open - 1), open + 1);
        facts->state = at[2];
    }
    uint64_t fields[STATUS + 1] = {0}, tick = WP_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    for (int field = STATE; field <= STATUS && at && (at = strchr(at + 1, ' ')); field++)
        fields[field] = strtoull(at, NULL, 10);
    wp_buffer_free(&text);
    facts->parent = (pid_t)fields[PARENT];
    facts->threads = (long)fields[THREADS];
    facts->start_ticks = fields[START];
    facts->cpu_time = (fields[USER_TIME] + fields[SYSTEM_TIME]) * tick;
    facts->reaped_time = (fields[REAPED_USER_TIME] + fields[REAPED_SYSTEM_TIME]) * tick;
    facts->kernel_time = fields[SYSTEM_TIME] * tick;
    facts->minor_faults = fields[MINOR_FAULTS];
    facts->major_faults = fields[MAJOR_FAULTS];
    facts->reaped_faults = fields[REAPED_MINOR_FAULTS];
    facts->blocked = fields[BLOCKED];
    facts->status = (int)fields[STATUS];
    /* One that is reaped as we read has no threads, and 0 for its parent. */
    return facts->threads;
}

bool wp_process_facts(pid_t pid, struct wp_task_facts *facts) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/stat", (int)pid);
    return read_facts(path, facts);
}

bool wp_thread_facts(pid_t pid, pid_t tid, struct wp_task_facts *facts) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/stat", (int)pid, (int)tid);
    return read_facts(path, facts);
}
