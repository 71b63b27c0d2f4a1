#include "host/variables.h"

#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#include "base/pages.h"
#include "base/syscall.h"

/* `name` may be followed by '=' and a value. */
static bool is_named(const char *entry, const char *name) {
    for (; *name && *name != '='; name++)
        if (*entry++ != *name)
            return false;
    return *entry == '=';
}

const char *wp_variable_in(char *const *environment, const char *name) {
    for (; environment && *environment; environment++)
        if (is_named(*environment, name))
            return *environment + strlen(name) + 1;
    return NULL;
}

size_t wp_variable_count(char *const *environment) {
    size_t count = 0;
    while (environment && environment[count])
        count++;
    return count;
}

void wp_variables_with(char *const *from, char *entry, char **to) {
    for (; from && *from; from++)
        if (!is_named(*from, entry))
            *to++ = *from;
    to[0] = entry;
    to[1] = NULL;
}

void wp_variable_put(char *entry) {
    for (char **at = environ; at && *at; at++) {
        if (is_named(*at, entry)) {
            *at = entry;
            return;
        }
    }
    enum { AUXILIARY_SIZE = 1024 };
    size_t count = wp_variable_count(environ) + 2;
    char **longer = wp_pages_private(NULL, count * sizeof *longer + AUXILIARY_SIZE);
    if (!longer)
        return;
    wp_variables_with(environ, entry, longer);
    /* Some programs look for the auxiliary vector where the kernel puts it, after main's envp. */
    long fd = wp_syscall(SYS_openat, AT_FDCWD, "/proc/self/auxv", O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        wp_syscall(SYS_read, fd, longer + count, AUXILIARY_SIZE);
        wp_syscall(SYS_close, fd);
    }
    environ = longer;
}
