/* Who started whom, remembered after they have ended. Ordinary code. A zeroed one is empty. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct wp_ancestry {
    pid_t *parents; /* by pid; only the pages that are used take memory */
};

void wp_ancestry_note(struct wp_ancestry *ancestry, pid_t pid, pid_t parent);

/* True for the process itself too. */
bool wp_ancestry_descends(const struct wp_ancestry *ancestry, pid_t pid, pid_t ancestor);
