#include "host/variables.h"

#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#include "base/pages.h"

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
    char **longer = wp_pages_private(NULL, (wp_variable_count(environ) + 2) * sizeof *longer);
    if (longer) {
        wp_variables_with(environ, entry, longer);
        environ = longer;
    }
}
