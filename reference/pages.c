/* The tables as Markdown and as parts of a manual page. */
#include <stdio.h>

#include "tables.h"

static void print_markdown_option(const struct wp_option *option) {
    printf("| `%s`", option->name);
    if (option->letter)
        printf(" (`-%c`)", option->letter);
    printf(" | ");
    if (option->kind == WP_OPTION_CHOICE) {
        print_escaped(words_of(option), " ", ",");
    } else {
        print_escaped(option->argument, "|", "\\");
        printf("%s%s", *range_of(option) ? ", " : "", range_of(option));
    }
    printf(" | %s | ", default_of(option));
    print_escaped(option->help, "|*_<[", "\\");
    printf(" |\n");
}

static bool is_first_of_its_places(const struct wp_option *option) {
    const struct wp_option *first = options;
    while ((first->where ^ option->where) & ~(uint32_t)WP_SECRET)
        first++;
    return first == option;
}

/* A table for each set of places, so that no row need list them. */
void print_markdown_options(void) {
    EACH_OPTION(first, EVERYWHERE) {
        if (!is_first_of_its_places(first))
            continue;
        printf("\n## For %s\n\n| Option | Value | Default | Meaning |\n|---|---|---|---|\n",
               places_of(first));
        EACH_OPTION(option, EVERYWHERE) {
            if (!((first->where ^ option->where) & ~(uint32_t)WP_SECRET))
                print_markdown_option(option);
        }
    }
}

static void print_roff(const char *text) {
    for (; *text; text++)
        if (*text == '\\')
            printf("\\e");
        else if (*text == '\'')
            printf("\\(aq");
        else
            printf("%s%c", *text == '-' ? "\\" : "", *text);
}

static void print_man_flag(const struct wp_option *option) {
    printf("\\fB\\-\\-");
    print_roff(flag_of(option));
    printf("\\fR");
}

void print_man_commands(void) {
    EACH_COMMAND(command) {
        printf(".TP\n\\fBwickprof %s\\fR [\\fIOPTION\\fR]... \\fI", command->name);
        print_roff(command->operands);
        printf("\\fR\n\\&");
        print_roff(command->summary);
        const char *separator = "\n.br\nOptions:\n";
        EACH_OPTION(option, command->place) {
            printf("%s", separator);
            print_man_flag(option);
            separator = ",\n";
        }
        printf("\n");
    }
}

void print_man_options(void) {
    EACH_OPTION(option, EVERYWHERE) {
        printf(".TP\n");
        if (option->letter)
            printf("\\fB\\-%c\\fR, ", option->letter);
        print_man_flag(option);
        if (option->kind != WP_OPTION_FLAG) {
            printf(" \\fI");
            print_roff(option->argument);
            printf("\\fR");
        }
        printf("\n\\&");
        print_roff(option->help);
        printf("\n.br\nFor %s.\n", places_of(option));
        if (*range_of(option))
            printf("From %s.\n", range_of(option));
        if (*default_of(option))
            printf("The default is %s.\n", default_of(option));
    }
}
