#include "cli/run/ancestry.h"

#include <stdlib.h>

#include "cli/common/processes.h"

enum { MOST_PIDS = 1 << 22, MOST_FOREBEARS = 256 };

void wp_ancestry_note(struct wp_ancestry *ancestry, pid_t pid, pid_t parent) {
    if (!ancestry->parents)
        ancestry->parents = calloc(MOST_PIDS, sizeof *ancestry->parents);
    if (ancestry->parents && pid > 0 && pid < MOST_PIDS)
        ancestry->parents[pid] = parent;
}

bool wp_ancestry_descends(const struct wp_ancestry *ancestry, pid_t pid, pid_t ancestor) {
    for (int depth = 0; pid != ancestor && pid > 1 && pid < MOST_PIDS && depth < MOST_FOREBEARS;
         depth++) {
        /* One that takes no preload, such as a static program, has never joined. */
        struct wp_task_facts facts;
        pid_t noted = ancestry->parents ? ancestry->parents[pid] : 0;
        pid = noted ?: wp_process_facts(pid, &facts) ? facts.parent : 0;
    }
    return pid == ancestor;
}
