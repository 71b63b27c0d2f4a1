#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "cli/arguments.h"
#include "cli/common/command.h"
#include "cli/help.h"
#include "options/withheld.h"

const struct wp_command wp_commands[] = {
#define WP_COMMAND(name, ...) {#name, wp_command_##name, __VA_ARGS__},
#include "cli/common/commands.def"
#undef WP_COMMAND
    {0},
};

int wp_command_fail(int status, const struct wp_error *error) {
    wp_log(WP_LOG_ERROR, "%s", error->text);
    return status;
}

static int run(const struct wp_command *command, char **arguments) {
    static struct wp_invocation invocation;
    struct wp_error error;
    wp_options_init(&invocation.options);
    /* The environment configures recording, so only the commands that record read it. */
    int result = 0;
    if (command->place & WP_IN_RUN)
        result = wp_options_read_environment(&invocation.options, &error);
    wp_withhold_environment();
    if (!result)
        result = wp_arguments_read(command, arguments, &invocation, &error);
    if (result == WP_ARGUMENTS_HELP) {
        wp_help_command(stdout, command);
        return 0;
    }
    return result ? wp_command_fail(WP_EXIT_USAGE, &error) : command->run(&invocation);
}

int main(int argc, char **argv) {
    if (argc < 2) {
        wp_help_overview(stderr);
        return WP_EXIT_USAGE;
    }
    if (!strcmp(argv[1], "--version")) {
        puts(PACKAGE_STRING);
        return 0;
    }
    if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
        wp_help_overview(stdout);
        return 0;
    }
    struct wp_error error;
    wp_fail(&error, 0, "unknown command '%s'; choose from", argv[1]);
    for (const struct wp_command *command = wp_commands; command->name; command++) {
        if (!strcmp(argv[1], command->name))
            return run(command, argv + 2);
        wp_fail(&error, 0, "%s%s %s", error.text, command == wp_commands ? "" : ",", command->name);
    }
    return wp_command_fail(WP_EXIT_USAGE, &error);
}
