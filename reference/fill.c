/* Copies a template from standard input, replacing each line that names a part with that part. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tables.h"

static const struct part {
    const char *line;
    void (*print)(void);
} parts[] = {
    {"@MARKDOWN_OPTIONS@\n", print_markdown_options},
    {"@MAN_COMMANDS@\n", print_man_commands},
    {"@MAN_OPTIONS@\n", print_man_options},
    {"@BASH@\n", print_bash},
    {"@ZSH@\n", print_zsh},
    {"@FISH@\n", print_fish},
    {NULL, NULL},
};

int main(void) {
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, stdin) > 0;) {
        const struct part *part = parts;
        while (part->line && strcmp(part->line, line) != 0)
            part++;
        if (part->line)
            part->print();
        else
            fputs(line, stdout);
    }
    free(line);
    return fflush(stdout) || ferror(stdout) || ferror(stdin);
}
