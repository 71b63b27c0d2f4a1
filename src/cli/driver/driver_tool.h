/* One run of another profiler on a process, for `wickprof run --driver`. Ordinary code. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/sample_types.h"
#include "options/options.h"
#include "pprof/profile.h"

/* In the order of the `driver` option's words. */
enum wp_driver { WP_DRIVER_PRELOAD, WP_DRIVER_PERF, WP_DRIVER_PY_SPY, WP_DRIVER_RBSPY };

struct wp_tool {
    const struct wp_options *options;
    enum wp_type type; /* cpu, or wall if idle threads count too */
    uint64_t hz;
    pid_t target;
    bool user_frames_only; /* perf was refused the kernel's */
    bool gil_only;         /* py-spy cannot tell which threads sleep */

    /* While it runs. perf's samples come down a pipe as it goes; a spy's are in a file at its end.
     */
    pid_t recorder, decoder;
    int samples, messages, control; /* descriptors, or -1 */
    struct wp_buffer text;          /* perf's samples that are not yet taken */
    struct wp_buffer last_words;    /* the end of what it printed, on one line */
};

/* Checks that the tool is installed and can record the types asked for. It does not start. */
int wp_tool_init(struct wp_tool *tool, const struct wp_options *options, struct wp_error *error);
void wp_tool_free(struct wp_tool *tool);

const char *wp_tool_name(const struct wp_tool *tool);
bool wp_tool_streams(const struct wp_tool *tool);

/* Attaches to tool->target. perf is recording by the time this returns. The tool is told to stop
 * when the calling thread ends. */
int wp_tool_start(struct wp_tool *tool, struct wp_error *error);

/* Reads what the tool writes, waiting until it does, `wake` can be read or the time is up.
 * Returns whether the tool is still running. */
bool wp_tool_attend(struct wp_tool *tool, int wake, int milliseconds);

/* Ends the tool, if it runs, and waits until it has written everything. */
void wp_tool_stop(struct wp_tool *tool);

/* Gives the samples since the last call in one column, of tool->type; -ENODATA when there are
 * none. A spy must be stopped first. The caller frees the profile. */
int wp_tool_take(struct wp_tool *tool, struct wp_profile **profile, struct wp_error *error);
