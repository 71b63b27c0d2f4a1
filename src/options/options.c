#include "options/options.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "options/option_values.h"

#define PREFIX "WICKPROF_"

const struct wp_option wp_option_table[] = {
#define WP_OPTION(name, letter, kind, argument, fallback, min, max, where, help)                   \
    {#name, argument,         fallback, help, min, max, offsetof(struct wp_options, name),         \
     where, WP_OPTION_##kind, letter},
#include "options/options.def"
};
const size_t wp_option_count = WP_COUNT(wp_option_table);

const char *wp_list_next(const struct wp_list *list, const char *item) {
    item = item ? item + strlen(item) + 1 : list->bytes;
    return item < list->bytes + list->size ? item : NULL;
}

int wp_option_apply(struct wp_options *options, const struct wp_option *option, const char *value,
                    struct wp_error *error) {
    return wp_option_parse(option, value, (char *)options + option->offset, error);
}

void wp_options_init_zeroed(struct wp_options *options) {
    for (const struct wp_option *at = wp_option_table; at < wp_option_table + wp_option_count; at++)
        if (*at->fallback || (at->kind != WP_OPTION_TEXT && at->kind != WP_OPTION_LIST))
            wp_option_apply(options, at, at->fallback, NULL);
}

void wp_options_init(struct wp_options *options) {
    memset(options, 0, sizeof *options);
    wp_options_init_zeroed(options);
}

/* Not tolower: the host's locale must not matter. */
static char folded(char c) {
    return c == '-' ? '_' : c >= 'A' && c <= 'Z' ? (char)(c - 'A' + 'a') : c;
}

const struct wp_option *wp_option_find(const char *name, size_t length, uint32_t where) {
    for (size_t i = 0; i < wp_option_count; i++) {
        const struct wp_option *option = &wp_option_table[i];
        size_t same = 0;
        while (same < length && option->name[same] && option->name[same] == folded(name[same]))
            same++;
        if (same == length && !option->name[same] && (option->where & where))
            return option;
    }
    return NULL;
}

static int unknown_option(const char *name, size_t length, uint32_t where, struct wp_error *error) {
    int result = wp_fail(error, EINVAL, "unknown option '%.*s'; choose from", (int)length, name);
    const char *separator = "";
    for (size_t i = 0; error && i < wp_option_count; i++) {
        if (wp_option_table[i].where & where) {
            wp_fail(error, EINVAL, "%s%s %s", error->text, separator, wp_option_table[i].name);
            separator = ",";
        }
    }
    return result;
}

int wp_options_set(struct wp_options *options, const char *name, const char *value, uint32_t where,
                   struct wp_error *error) {
    const struct wp_option *option = wp_option_find(name, strlen(name), where);
    return option ? wp_option_apply(options, option, value, error)
                  : unknown_option(name, strlen(name), where, error);
}

const struct wp_option *wp_option_of_variable(const char *entry) {
    const char *equals = strchr(entry, '=');
    if (strncmp(entry, PREFIX, strlen(PREFIX)) != 0 || !equals)
        return NULL;
    const char *name = entry + strlen(PREFIX);
    return wp_option_find(name, (size_t)(equals - name), WP_IN_LIBRARY);
}

int wp_options_read_environment(struct wp_options *options, struct wp_error *error) {
    for (char **entry = environ; entry && *entry; entry++) {
        const char *equals = strchr(*entry, '=');
        if (strncmp(*entry, PREFIX, strlen(PREFIX)) != 0 || !equals || !equals[1])
            continue;
        if ((*entry)[strlen(PREFIX)] == '_') /* WICKPROF__NAME is between our own processes */
            continue;
        const struct wp_option *option = wp_option_of_variable(*entry);
        if (!option)
            return unknown_option(*entry, (size_t)(equals - *entry), WP_IN_LIBRARY, error);
        int result = wp_option_apply(options, option, equals + 1, error);
        if (result)
            return result;
    }
    return 0;
}
