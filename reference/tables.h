/* The command and option tables, for the program that writes the reference from them. It runs on
 * the build machine, so it takes the .def files and almost none of the product's code. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "options/options.h"

struct command {
    const char *name;
    uint32_t place;
    const char *operands, *summary;
};

/* Each is ended by an entry with no name. */
extern const struct command commands[];
extern const struct wp_option options[];

#define EACH_COMMAND(each) for (const struct command *each = commands; each->name; each++)
#define EACH_OPTION(each, places)                                                                  \
    for (const struct wp_option *each = options; each->name; each++)                               \
        if (each->where & (places))

#define EVERYWHERE UINT32_MAX

/* What a shell should offer for a value or an operand. */
enum offer { NOTHING, WORDS, TYPES, FILES, FOLDERS, PROCESSES, PROGRAM };

enum offer offer_for_value(const struct wp_option *option);
enum offer offer_for_operands(const struct command *command);

/* The text of these lasts until the same function is called again. */

/* "heap-rate" */
const char *flag_of(const struct wp_option *option);
/* For WORDS and TYPES, with spaces between. */
const char *words_of(const struct wp_option *option);
/* The first sentence of the help, without its full stop. */
const char *summary_of(const struct wp_option *option);
/* "run, dump, the library" */
const char *places_of(const struct wp_option *option);
/* "1 to 4000", or "" when there is nothing to say. */
const char *range_of(const struct wp_option *option);
/* "" for a flag, or when there is none. */
const char *default_of(const struct wp_option *option);

/* Prints `text`, with `before` in front of each of the `special` characters. */
void print_escaped(const char *text, const char *special, const char *before);

/* Each prints one part of the reference. */
void print_markdown_options(void);
void print_man_commands(void);
void print_man_options(void);
void print_bash(void);
void print_zsh(void);
void print_fish(void);
