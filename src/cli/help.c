#include "cli/help.h"

#include <string.h>

enum { WIDTH = 80, HELP_COLUMN = 28 };

const char *wp_option_flag(const struct wp_option *option, char text[static 64]) {
    snprintf(text, 64, "%s", option->name);
    for (char *at = text; (at = strchr(at, '_'));)
        *at = '-';
    return text;
}

/* Prints words from `column` on, wrapping to HELP_COLUMN, and returns the column reached. */
static int print_wrapped(FILE *out, int column, const char *text) {
    while (*(text += strspn(text, " "))) {
        int length = (int)strcspn(text, " ");
        if (column > HELP_COLUMN && column + 1 + length > WIDTH)
            column = fprintf(out, "\n%*s", HELP_COLUMN - 1, "") - 1;
        column += fprintf(out, " %.*s", length, text);
        text += length;
    }
    return column;
}

static void print_option(FILE *out, const struct wp_option *option) {
    char flag[64], fallback[64];
    int column = option->letter ? fprintf(out, "  -%c, ", option->letter) : fprintf(out, "      ");
    column += fprintf(out, "--%s", wp_option_flag(option, flag));
    if (option->kind != WP_OPTION_FLAG)
        column += fprintf(out, " %s", option->argument);
    if (column >= HELP_COLUMN - 1)
        column = fprintf(out, "\n") - 1;
    column += fprintf(out, "%*s", HELP_COLUMN - 1 - column, "");
    column = print_wrapped(out, column, option->help);
    if (option->kind != WP_OPTION_FLAG && *option->fallback) {
        snprintf(fallback, sizeof fallback, "[%s]", option->fallback);
        print_wrapped(out, column, fallback);
    }
    fputc('\n', out);
}

void wp_help_command(FILE *out, const struct wp_command *command) {
    fprintf(out, "usage: wickprof %s [OPTION]... %s\n\n%s\n\n", command->name, command->operands,
            command->summary);
    for (size_t i = 0; i < wp_option_count; i++)
        if (wp_option_table[i].where & command->place)
            print_option(out, &wp_option_table[i]);
    fprintf(out, "  -h, --%-*sShow this help.\n", HELP_COLUMN - 8, "help");
}

void wp_help_overview(FILE *out) {
    fputs("usage: wickprof COMMAND [OPTION]... [OPERAND]...\n\n"
          "Says where a program's time, memory and waiting went.\n\n",
          out);
    for (const struct wp_command *command = wp_commands; command->name; command++)
        fprintf(out, "  %-11s%s\n", command->name, command->summary);
    fputs("\nStart with: wickprof run -- PROGRAM [ARGUMENT]...\n"
          "`wickprof COMMAND --help` lists a command's options; `wickprof --version` says what "
          "this is.\n",
          out);
}
