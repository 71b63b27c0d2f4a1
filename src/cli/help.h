/* --help, written from the command and option tables. Ordinary code. */
#pragma once

#include <stdio.h>

#include "cli/common/command.h"

void wp_help_overview(FILE *out);
void wp_help_command(FILE *out, const struct wp_command *command);

/* Writes the option's name as a flag without its dashes, "heap-rate", and returns `text`. */
const char *wp_option_flag(const struct wp_option *option, char text[static 64]);
