#include "options/withheld.h"

#include <string.h>
#include <unistd.h>

static bool names_only_files(const char *value) {
    for (const char *line = value; line; line = strchr(line, '\n') ? strchr(line, '\n') + 1 : NULL)
        if (*line && *line != '@')
            return false;
    return true;
}

void wp_withhold(const struct wp_option *option, char *value) {
    bool is_plain_url = !strcmp(option->name, "push") && !strchr(value, '@');
    if (!(option->where & WP_SECRET) || is_plain_url || names_only_files(value))
        return;
    /* In place, because /proc shows these very bytes. */
    memset(value, 0, strlen(value));
    *value = *WP_WITHHELD;
}

void wp_withhold_environment(void) {
    for (char **entry = environ; entry && *entry; entry++) {
        const struct wp_option *option = wp_option_of_variable(*entry);
        if (option)
            wp_withhold(option, strchr(*entry, '=') + 1);
    }
}
