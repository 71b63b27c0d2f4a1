#include "cli/remote/remote.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>

#include "cli/remote/remote_source.h"

int wp_parse_pid(const char *text, pid_t *pid, struct wp_error *error) {
    char *end;
    long number = strtol(text, &end, 10);
    if (*text < '0' || *text > '9' || *end || number <= 0 || number > INT32_MAX)
        return wp_fail(error, EINVAL, "'%s' is not a process id", text);
    *pid = (pid_t)number;
    return 0;
}

int wp_remote(pid_t pid, const struct wp_options *options, struct wp_source **source,
              struct wp_error *error) {
    int refusal = kill(pid, 0) ? errno : 0;
    if (refusal == ESRCH)
        return wp_fail(error, ESRCH, "there is no process %d", (int)pid);
    if (refusal)
        return wp_fail(error, EPERM, "process %d belongs to another user; run this as that user",
                       (int)pid);
    struct wp_remote_source *remote = wp_ask_collector(pid, options);
    if (!remote)
        return wp_remote_directly(pid, options, source, error);
    *source = &remote->source;
    return 0;
}

int wp_remote_directly(pid_t pid, const struct wp_options *options, struct wp_source **source,
                       struct wp_error *error) {
    struct wp_remote_source *remote;
    int result = wp_read_memory(pid, options, &remote, error);
    if (!result)
        *source = &remote->source;
    return result;
}

void wp_detach(struct wp_source *source) {
    struct wp_remote_source *remote = (struct wp_remote_source *)source;
    remote->close(remote);
}
