#include "base/sample_types.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

const struct wp_type_info wp_type_info[WP_TYPE_COUNT] = {
    [WP_CPU] = {"cpu", "nanoseconds"},
    [WP_ALLOC_OBJECTS] = {"alloc_objects", "count"},
    [WP_ALLOC_SPACE] = {"alloc_space", "bytes"},
    [WP_INUSE_OBJECTS] = {"inuse_objects", "count"},
    [WP_INUSE_SPACE] = {"inuse_space", "bytes"},
    [WP_MUTEX_COUNT] = {"mutex_count", "count"},
    [WP_MUTEX_DURATION] = {"mutex_duration", "nanoseconds"},
    [WP_BLOCK_COUNT] = {"block_count", "count"},
    [WP_BLOCK_DURATION] = {"block_duration", "nanoseconds"},
    [WP_WALL] = {"wall", "nanoseconds"},
    [WP_THREADS] = {"threads", "count"},
};

static const struct group {
    const char *name;
    uint32_t types;
} groups[] = {{"heap", WICK_HEAP},
              {"mutex", WICK_MUTEX},
              {"block", WICK_BLOCK},
              {"default", WICK_DEFAULT},
              {"all", WICK_ALL}};

static bool is_named(const char *name, const char *text, size_t length) {
    return strlen(name) == length && !memcmp(name, text, length);
}

uint32_t wp_types_named(const char *name, size_t length) {
    for (unsigned i = 0; i < WP_TYPE_COUNT; i++)
        if (is_named(wp_type_info[i].name, name, length))
            return 1u << i;
    for (size_t i = 0; i < WP_COUNT(groups); i++)
        if (is_named(groups[i].name, name, length))
            return groups[i].types;
    return 0;
}

static void add_name(char *text, size_t size, const char *separator, const char *name) {
    size_t used = strlen(text);
    snprintf(text + used, size - used, "%s%s", used ? separator : "", name);
}

static int unknown_type(const char *name, size_t length, struct wp_error *error) {
    char choices[256] = "";
    for (unsigned i = 0; i < WP_TYPE_COUNT; i++)
        add_name(choices, sizeof choices, ", ", wp_type_info[i].name);
    for (size_t i = 0; i < WP_COUNT(groups); i++)
        add_name(choices, sizeof choices, ", ", groups[i].name);
    return wp_fail(error, EINVAL, "unknown sample type '%.*s'; choose from %s", (int)length, name,
                   choices);
}

int wp_types_parse(const char *list, uint32_t *types, struct wp_error *error) {
    uint32_t found = 0;
    do {
        list += strspn(list, " ");
        size_t length = strcspn(list, ", ");
        uint32_t named = wp_types_named(list, length);
        if (!named)
            return unknown_type(list, length, error);
        found |= named;
        list += length;
        list += strspn(list, ", ");
    } while (*list);
    *types = found;
    return 0;
}

const char *wp_types_format(uint32_t types, char *text, size_t size) {
    text[0] = '\0';
    while (types &= WICK_ALL) {
        uint32_t named = types & -types;
        const char *name = wp_type_info[__builtin_ctz(types)].name;
        for (size_t i = 0; i < WP_COUNT(groups); i++) {
            uint32_t group = groups[i].types;
            if (!(group & WICK_CPU) && (group & named) && (types & group) == group) {
                named = group;
                name = groups[i].name;
            }
        }
        add_name(text, size, ",", name);
        types &= ~named;
    }
    return text;
}
