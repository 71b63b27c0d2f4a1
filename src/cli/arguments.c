#include "cli/arguments.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "cli/help.h"
#include "options/withheld.h"

static int unknown_flag(const struct wp_command *command, const char *argument,
                        struct wp_error *error) {
    char flag[64];
    int result = wp_fail(error, EINVAL, "%s has no option '%.*s'; choose from", command->name,
                         (int)strcspn(argument, "="), argument);
    for (size_t i = 0; i < wp_option_count; i++)
        if (wp_option_table[i].where & command->place)
            wp_fail(error, EINVAL, "%s --%s", error->text,
                    wp_option_flag(&wp_option_table[i], flag));
    wp_fail(error, EINVAL, "%s --help", error->text);
    return result;
}

static const struct wp_option *find_letter(char letter, uint32_t place) {
    for (size_t i = 0; i < wp_option_count; i++)
        if (wp_option_table[i].letter == letter && (wp_option_table[i].where & place))
            return &wp_option_table[i];
    return NULL;
}

/* A flag replaces what the environment said, but not what the same flag said before. */
static int apply(struct wp_options *options, const struct wp_option *option, const char *value,
                 bool *given, struct wp_error *error) {
    const char *earlier = (const char *)options + option->offset;
    bool repeats = given[option - wp_option_table] && option->kind == WP_OPTION_TEXT && *earlier &&
                   *value && strcmp(earlier, value) != 0;
    given[option - wp_option_table] = true;
    if (repeats && (option->where & WP_ONLY_ONCE))
        return wp_fail(error, EINVAL, "--%s was given twice, and takes only one %s",
                       wp_option_flag(option, (char[64]){0}), option->argument);
    if (!repeats || !(option->where & (WP_JOINS_WITH_COMMA | WP_JOINS_WITH_BAR)))
        return wp_option_apply(options, option, value, error);
    char both[WP_TEXT_MAX + 2]; /* if it is cut, it is still too long to be taken */
    int length =
        snprintf(both, sizeof both, "%s%c", earlier, option->where & WP_JOINS_WITH_BAR ? '|' : ',');
    snprintf(both + length, sizeof both - (size_t)length, "%s", value);
    return wp_option_apply(options, option, both, error);
}

/* Applies the flag or flags in **cursor, and moves *cursor to the last argument used. */
static int read_flag(const struct wp_command *command, char ***cursor, struct wp_options *options,
                     bool *given, struct wp_error *error) {
    const char *argument = **cursor, *value = NULL;
    /* One dash will do, as in Go's tools: -output is not -o with the file "utput". */
    const char *name = argument + 1 + (argument[1] == '-');
    size_t length = strcspn(name, "=");
    const struct wp_option *option = wp_option_find(name, length, command->place);
    if (option || argument[1] == '-') {
        if (name[length])
            value = name + length + 1;
    } else {
        const char *letter = argument + 1;
        while ((option = find_letter(*letter++, command->place)) && *letter &&
               option->kind == WP_OPTION_FLAG)
            wp_option_apply(options, option, "1", error);
        if (*letter)
            value = letter + (*letter == '=');
    }
    if (!option)
        return unknown_flag(command, argument, error);
    if (!value && option->kind == WP_OPTION_FLAG)
        value = "1";
    if (!value && !(value = *++*cursor))
        return wp_fail(error, EINVAL, "%s needs a value: %s", argument, option->argument);
    int result = apply(options, option, value, given, error);
    wp_withhold(option, (char *)value);
    return result;
}

int wp_arguments_read(const struct wp_command *command, char **arguments,
                      struct wp_invocation *invocation, struct wp_error *error) {
    /* What follows a program's name is the program's own. */
    bool stop_at_operand = command->place == WP_IN_RUN, flags_ended = false;
    int count = 0, pipes = 0;
    bool given[wp_option_count];
    memset(given, 0, sizeof given);
    for (char **cursor = arguments; *cursor; cursor++) {
        char *argument = *cursor;
        if (flags_ended || argument[0] != '-' || !argument[1]) {
            if (!stop_at_operand && !strcmp(argument, "-") && pipes++)
                return wp_fail(error, EINVAL, "standard input can be read only once");
            arguments[count++] = argument;
            flags_ended |= stop_at_operand;
        } else if (!strcmp(argument, "--")) {
            flags_ended = true;
        } else if (!strcmp(argument, "--help") || !strcmp(argument, "-h")) {
            return WP_ARGUMENTS_HELP;
        } else {
            int result = read_flag(command, &cursor, &invocation->options, given, error);
            if (result)
                return result;
        }
    }
    WP_LIST_EACH (path, &invocation->options.output) {
        if (invocation->options.json && !strcmp(path, "-"))
            return wp_fail(error, EINVAL, "--json and -o - both use standard output; choose one");
    }
    arguments[count] = NULL;
    invocation->operands = arguments;
    invocation->operand_count = count;
    if (count < command->fewest_operands || count > command->most_operands)
        return wp_fail(error, EINVAL, "usage: wickprof %s [OPTION]... %s", command->name,
                       command->operands);
    return 0;
}
