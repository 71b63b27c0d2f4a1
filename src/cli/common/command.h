/* The wickprof command's subcommands. Ordinary code. */
#pragma once

#include <limits.h>

#include "base/error.h"
#include "options/options.h"

enum { WP_EXIT_FAILURE = 1, WP_EXIT_USAGE = 2 };

/* A command line after its options are read. */
struct wp_invocation {
    struct wp_options options;
    char **operands; /* ended by NULL */
    int operand_count;
};

struct wp_command {
    const char *name;
    int (*run)(struct wp_invocation *invocation); /* returns the exit status */
    uint32_t place;
    int fewest_operands, most_operands;
    const char *operands, *summary;
};

#define WP_COMMAND(name, ...) int wp_command_##name(struct wp_invocation *invocation);
#include "cli/common/commands.def"
#undef WP_COMMAND

/* Ended by an entry with no name. */
extern const struct wp_command wp_commands[];

/* Prints the error and returns `status`. */
int wp_command_fail(int status, const struct wp_error *error);
