#include "agent/joining.h"

#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/detaching.h"
#include "agent/environment.h"
#include "agent/link.h"
#include "agent/state.h"
#include "agent/store_memory.h"
#include "base/hash.h"
#include "base/syscall.h"
#include "host/variables.h"
#include "options/withheld.h"

#define FOR_CHILDREN "/proc/self/ns/pid_for_children"

/* Of the variables that the collector acts on, or with `only` of one. Secrets may be withheld. */
static uint32_t hash_settings(const char *only) {
    uint32_t sum = 0;
    for (char **entry = environ; entry && *entry; entry++) {
        const struct wp_option *option = wp_option_of_variable(*entry);
        if (!option || (option->where & WP_FOR_RECORDER) ||
            (only && strcmp(option->name, only) != 0))
            continue;
        const char *value = strchr(*entry, '=') + 1;
        bool may_be_withheld = (option->where & WP_SECRET) &&
                               (strcmp(option->name, "push") != 0 || strchr(value, '@'));
        if (*value)
            sum +=
                (uint32_t)wp_hash_bytes(option->offset, value, may_be_withheld ? 0 : strlen(value));
    }
    return sum;
}

static const char *find_obstacle(void) {
    if (!wp_sandbox_allows_ordinary_code())
        return "a seccomp filter forbids it";
    int is_subreaper = 0;
    wp_syscall(SYS_prctl, PR_GET_CHILD_SUBREAPER, &is_subreaper);
    if (wp_getpid() == 1 || is_subreaper)
        return "the program adopts orphans, as pid 1 does, and would wait for it";
    uint32_t pids = wp_namespace("/proc/self/ns/pid");
    if (!pids)
        return "/proc is not mounted";
    /* The link leads nowhere while the first process of a new namespace is still to come. */
    struct stat link;
    if (!lstat(FOR_CHILDREN, &link) && wp_namespace(FOR_CHILDREN) != pids)
        return "its children go into another pid namespace";
    return wp_store_memory_can_be_shared() ? NULL
                                           : "the limit on file size is too low to share samples";
}

static void tell_descendants(struct wp_collector_address *address) {
    static char variable[WP_VARIABLE_SIZE];
    address->root = wp_agent.is_child ? UINT32_MAX : (uint32_t)wp_getpid();
    address->settings = hash_settings(NULL);
    address->outputs = hash_settings("output");
    wp_collector_address_write(address, variable);
    wp_variable_put(variable);
}

/* From here on the endpoints and pushes are the collector's, and so are their secrets. */
static void leave_the_rest_to_it(void) {
    struct wp_options *options = &wp_agent.options;
    wp_link.kind = WP_LINK_DETACHED;
    wp_link.serves = options->http[0];
    wp_link.pushes = options->push[0];
    wp_link.writes_files = options->output.size || !(wp_link.serves || wp_link.pushes);
    options->http[0] = options->push[0] = '\0';
    wp_withhold_environment();
}

int wp_join_collector(const char **obstacle, struct wp_error *error) {
    struct wp_collector_address *address = &wp_link.address;
    bool is_descendant = wp_collector_address_parse(wp_environment(WP_COLLECTOR_VARIABLE), address);
    if (is_descendant && !address->root) {
        wp_link.kind = WP_LINK_RUN;
        return 0;
    }
    wp_environment_share_folder(hash_settings("output"));
    bool is_root = is_descendant && address->root == (uint32_t)wp_getpid();
    if (is_descendant)
        wp_agent.is_child = address->outputs == hash_settings("output") && !is_root;
    else
        wp_agent.is_child = wp_sandbox_allows_ordinary_code() && wp_environment_inherited();
    if (wp_agent.has_own_files || wp_agent.ever || (is_descendant && !address->pid))
        return 0;
    if (is_descendant && address->settings == hash_settings(NULL) && wp_link_open()) {
        leave_the_rest_to_it();
        return 0;
    }

    *address = (struct wp_collector_address){0};
    int result = (*obstacle = find_obstacle())
                     ? 0
                     : wp_detach_collector(is_descendant, address, obstacle, error);
    if (result)
        return result;
    if (!*obstacle && !wp_link_open())
        *obstacle = "it does not answer";
    if (*obstacle) { /* one of a descendant's would be no better off */
        *address = (struct wp_collector_address){0};
        memset(address->name, '-', sizeof address->name);
        memset(address->token, '-', sizeof address->token);
    }
    tell_descendants(address);
    if (!*obstacle)
        leave_the_rest_to_it();
    return 0;
}
