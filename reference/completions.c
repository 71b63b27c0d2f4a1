/* The tables as the parts of each shell's completion that its template leaves open. */
#include <stdio.h>

#include "tables.h"

static const char *const bash_offers[] = {
    [NOTHING] = "nothing", [WORDS] = "words",         [TYPES] = "types",    [FILES] = "files",
    [FOLDERS] = "folders", [PROCESSES] = "processes", [PROGRAM] = "program"};

void print_bash(void) {
    printf("_wickprof_commands='");
    EACH_COMMAND(command) {
        printf("%s ", command->name);
    }
    printf("--help --version'\n\n_wickprof_command() {\n    case $1 in\n");
    EACH_COMMAND(command) {
        printf("    %s) offer=%s flags='", command->name, bash_offers[offer_for_operands(command)]);
        EACH_OPTION(option, command->place) {
            printf("--%s ", flag_of(option));
        }
        printf("--help' ;;\n");
    }
    printf("    *) return 1 ;;\n    esac\n}\n\n_wickprof_value() {\n    case $1 in\n");
    EACH_OPTION(option, EVERYWHERE) {
        if (option->kind == WP_OPTION_FLAG)
            continue;
        enum offer offer = offer_for_value(option);
        printf("    --%s", flag_of(option));
        if (option->letter)
            printf(" | -%c", option->letter);
        printf(") offer=%s", bash_offers[offer]);
        if (offer == WORDS || offer == TYPES)
            printf(" choices='%s'", words_of(option));
        printf(" ;;\n");
    }
    printf("    *) return 1 ;;\n    esac\n}\n");
}

/* Inside single quotes. */
static void print_zsh_text(const char *text) {
    for (; *text; text++)
        if (*text == '\'')
            printf("'\\''");
        else
            print_escaped((char[]){*text, '\0'}, "[]:\\", "\\");
}

static void print_zsh_option(const struct wp_option *option) {
    bool has_value = option->kind != WP_OPTION_FLAG;
    printf("            %s", option->kind == WP_OPTION_LIST ? "'*'" : "");
    if (option->letter)
        printf("{-%c%s,", option->letter, has_value ? "+" : "");
    printf("--%s%s%s'[", flag_of(option), has_value ? "=" : "", option->letter ? "}" : "");
    print_zsh_text(summary_of(option));
    printf("]");
    if (has_value) {
        enum offer offer = offer_for_value(option);
        printf(":");
        print_zsh_text(option->argument);
        if (offer == WORDS || offer == TYPES)
            printf(offer == WORDS ? ":(%s)" : ":_values -s , type %s", words_of(option));
        else
            printf(":%s", offer == FILES ? "_files" : offer == FOLDERS ? "_files -/" : " ");
    }
    printf("' \\\n");
}

void print_zsh(void) {
    printf("local -a subcommands=(\n");
    EACH_COMMAND(command) {
        printf("    '%s:", command->name);
        print_zsh_text(command->summary);
        printf("'\n");
    }
    printf(")\n\n_wickprof_arguments() {\n    case $words[1] in\n");
    EACH_COMMAND(command) {
        enum offer offer = offer_for_operands(command);
        printf("    %s)\n        _arguments -s -S \\\n", command->name);
        EACH_OPTION(option, command->place) {
            print_zsh_option(option);
        }
        printf("            {-h,--help}'[Show the options]' \\\n            %s ;;\n",
               offer == PROGRAM     ? "'(-)1:program:_command_names -e' '*::argument:_normal'"
               : offer == PROCESSES ? "'1:process:_pids'"
                                    : "'*:file:_files'");
    }
    printf("    esac\n}\n");
}

static void print_fish_description(const char *text) {
    printf(" -d '");
    print_escaped(text, "'\\", "\\");
    printf("'\n");
}

static void print_fish_option(const struct command *command, const struct wp_option *option) {
    enum offer offer = offer_for_value(option);
    printf("complete -c wickprof -n '__wickprof_is %s' -l %s", command->name, flag_of(option));
    if (option->letter)
        printf(" -s %c", option->letter);
    if (option->kind != WP_OPTION_FLAG)
        printf(offer == FILES ? " -rF" : " -x");
    if (offer == WORDS || offer == TYPES)
        printf(offer == WORDS ? " -a '%s'" : " -a '(__wickprof_types %s)'", words_of(option));
    if (offer == FOLDERS)
        printf(" -a '(__fish_complete_directories)'");
    print_fish_description(summary_of(option));
}

void print_fish(void) {
    EACH_COMMAND(command) {
        enum offer offer = offer_for_operands(command);
        printf("\ncomplete -c wickprof -n __fish_use_subcommand -f -a %s", command->name);
        print_fish_description(command->summary);
        printf("complete -c wickprof -n '__wickprof_is %s' %s\n", command->name,
               offer == PROGRAM     ? "-a '(__fish_complete_command)'"
               : offer == PROCESSES ? "-f -a '(__fish_complete_pids)'"
                                    : "-F");
        EACH_OPTION(option, command->place) {
            print_fish_option(command, option);
        }
    }
}
