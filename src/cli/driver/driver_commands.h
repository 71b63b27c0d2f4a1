/* The command lines of the drivers' tools, and starting them. Ordinary code. */
#pragma once

#include "cli/driver/driver_tool.h"

/* The tool finds its file or its control socket at this descriptor. */
enum { WP_TOOL_FD = 3 };

/* The descriptors that a tool gets. -1 is /dev/null. */
struct wp_tool_files {
    int in, out, err, extra;
};

/* Each starts a process in a group of its own, out of the terminal's reach, and returns its id or
 * a negative errno. The decoder is `perf script`. */
pid_t wp_spawn_recorder(const struct wp_tool *tool, struct wp_tool_files files);
pid_t wp_spawn_decoder(const struct wp_tool *tool, struct wp_tool_files files);
