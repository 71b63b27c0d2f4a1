/* Reads an option's value from text. Ordinary code; the locale has no say. */
#pragma once

#include "options/options.h"

/* Stores the value in `member`, which has the type of the option's kind, or leaves it alone and
 * fails with the valid values named. */
int wp_option_parse(const struct wp_option *option, const char *text, void *member,
                    struct wp_error *error);
