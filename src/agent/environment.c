#include "agent/environment.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/state.h"
#include "base/file.h"
#include "base/syscall.h"
#include "hook/dynamic.h"
#include "host/variables.h"
#include "store/greeting.h"
#include "store/layout.h"

enum { LARGEST_PROC_FILE = 16 << 20 };

const char *wp_environment(const char *name) {
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

bool wp_environment_starts_us(void) {
    if (wp_environment(WP_HOST_VARIABLE)) /* a collector, which /etc/ld.so.preload reaches too */
        return false;
    if (wp_environment("WICKPROF_TYPES") || wp_environment(WP_COLLECTOR_VARIABLE))
        return true;
    const char *preloaded = wp_environment("LD_PRELOAD");
    const struct link_map *self = wp_dynamic_self();
    if (!preloaded || !self)
        return false;
    const char *slash = strrchr(self->l_name, '/');
    return strstr(preloaded, slash ? slash + 1 : self->l_name);
}

static void read_parent(const char *file, struct wp_buffer *out) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", (int)getppid(), file);
    wp_buffer_clear(out);
    wp_file_read(path, LARGEST_PROC_FILE, out, NULL);
}

static const char *find_variable(const struct wp_buffer *environment, const char *prefix) {
    for (size_t at = 0; at < environment->size; at += strlen(environment->data + at) + 1)
        if (!strncmp(environment->data + at, prefix, strlen(prefix)))
            return environment->data + at + strlen(prefix);
    return NULL;
}

bool wp_environment_inherited(void) {
    /* Setting a variable for children to find would show in the host's environment. */
    struct wp_buffer text = {0};
    read_parent("environ", &text);
    bool same_outputs = !strcmp(find_variable(&text, "WICKPROF_OUTPUT=") ?: "",
                                wp_environment("WICKPROF_OUTPUT") ?: "");
    bool inherited = false;
    if (same_outputs) {
        read_parent("maps", &text);
        inherited = text.size && strstr(text.data, "/memfd:" WP_STORE_NAME);
    }
    wp_buffer_free(&text);
    return inherited;
}

void wp_environment_note_folder(void) {
    char *folder = wp_agent.directory;
    if (!*folder &&
        (wp_syscall(SYS_getcwd, folder, sizeof wp_agent.directory) < 0 || *folder != '/'))
        *folder = '\0';
}

/* In another root or mount namespace the name may lead nowhere. */
static bool is_in_reach(const char *folder) {
    long fd = wp_syscall(SYS_openat, AT_FDCWD, folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0)
        wp_syscall(SYS_close, fd);
    return fd >= 0;
}

void wp_environment_share_folder(uint32_t outputs) {
    static char variable[sizeof WP_FOLDER_VARIABLE + 16 + sizeof wp_agent.directory];
    const char *given = wp_environment(WP_FOLDER_VARIABLE);
    char *rest = NULL;
    if (given && strtoul(given, &rest, 16) == outputs && !strncmp(rest, " /", 2) &&
        is_in_reach(rest + 1)) {
        snprintf(wp_agent.directory, sizeof wp_agent.directory, "%s", rest + 1);
        return;
    }
    wp_environment_note_folder();
    snprintf(variable, sizeof variable, WP_FOLDER_VARIABLE "=%x %s", outputs, wp_agent.directory);
    wp_variable_put(variable);
}
