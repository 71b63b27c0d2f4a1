/* Reads a subcommand's flags through the option table. Ordinary code. */
#pragma once

#include "cli/common/command.h"

enum { WP_ARGUMENTS_HELP = 1 };

/* `arguments` follows the subcommand's name, ends with NULL, and is reordered in place to hold the
 * operands. Returns 0, WP_ARGUMENTS_HELP or a negative errno. */
int wp_arguments_read(const struct wp_command *command, char **arguments,
                      struct wp_invocation *invocation, struct wp_error *error);
