/* Where a `run` sends what it records, whatever records it: files, the summary, endpoints and
 * pushes. Ordinary code. */
#pragma once

#include "cli/common/command.h"
#include "reader/net/net.h"
#include "reader/output/dumper.h"

struct wp_publishing {
    const struct wp_options *options;
    struct wp_dumper *dumper;
    struct wp_dump_tree dumps;
    struct wp_net_program program;
    struct wp_net_host host;
    struct wp_net *net;
    struct wp_net_state net_state;
    struct wp_buffer command_line;
    uint64_t next_dump; /* by the monotonic clock; 0 for no timed dumps */
};

/* Refuses bad outputs, and starts the endpoints and pushes. `command` is what is profiled, and ends
 * with NULL. */
int wp_publishing_open(struct wp_publishing *publishing, struct wp_source *source,
                       const struct wp_options *options, char **command, struct wp_error *error);

/* %p is this process's pid from now on. */
int wp_publishing_set_pid(struct wp_publishing *publishing, pid_t pid, struct wp_error *error);

/* Writes a dump now, or if the interval is up. A failure is logged. */
/* Only one that the user asked for scans for leaks. */
void wp_publishing_dump(struct wp_publishing *publishing, bool is_requested);
void wp_publishing_dump_if_due(struct wp_publishing *publishing);

/* Pushes what is left, prints the summary and writes the last dump. False if that failed. */
bool wp_publishing_finish(struct wp_publishing *publishing);
