/* wickprof run and attach: they choose what takes the samples. */
#include <errno.h>
#include <string.h>

#include "base/log.h"
#include "cli/attach/attach.h"
#include "cli/driver/driver.h"
#include "cli/remote/remote.h"
#include "cli/run/run.h"
#include "options/withheld.h"

/* In a preloaded shell, the endpoints and pushes that the environment asks for are that shell's. */
static void drop_what_was_withheld(struct wp_options *options) {
    bool serves = strcmp(options->http_token, WP_WITHHELD) != 0;
    bool pushes = strcmp(options->push, WP_WITHHELD) != 0 &&
                  strcmp(options->push_user, WP_WITHHELD) != 0 &&
                  strcmp(options->push_token, WP_WITHHELD) != 0 &&
                  strcmp(options->push_header.bytes, WP_WITHHELD) != 0;
    if ((!serves && options->http[0]) || (!pushes && options->push[0]))
        wp_log(WP_LOG_WARNING,
               "%s is off, because its secret was withheld from this environment; give it again, "
               "or as @FILE",
               serves ? "push" : "http");
    if (!serves)
        options->http[0] = '\0';
    if (!pushes)
        options->push[0] = '\0';
}

int wp_command_run(struct wp_invocation *invocation) {
    struct wp_options *options = &invocation->options;
    drop_what_was_withheld(options);
    return options->driver || options->pid ? wp_driver_run(invocation)
                                           : wp_run_preloaded(invocation);
}

int wp_command_attach(struct wp_invocation *invocation) {
    struct wp_options *options = &invocation->options;
    struct wp_error error;
    pid_t pid;
    if (wp_parse_pid(invocation->operands[0], &pid, &error) ||
        (options->pid && wp_fail(&error, EINVAL, "attach takes its process without --pid")))
        return wp_command_fail(WP_EXIT_USAGE, &error);
    drop_what_was_withheld(options);
    if (!options->driver)
        return wp_attach(pid, options);
    options->pid = (uint64_t)pid;
    invocation->operands++;
    invocation->operand_count--;
    return wp_driver_run(invocation);
}
