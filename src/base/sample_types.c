#include "base/sample_types.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

const struct wp_group_info wp_group_info[WP_GROUPS] = {
#define WP_GROUP(id, name, ...) {name, __VA_ARGS__},
#include "base/groups.def"
#undef WP_GROUP
};

const struct wp_type_info wp_type_info[WP_TYPE_COUNT] = {
#define WP_TYPE(id, name, unit, group, origin, ...)                                                \
    {name, unit, WP_GROUP_##group, WP_FROM_##origin, __VA_ARGS__},
#include "base/types.def"
#undef WP_TYPE
};

#define WP_TYPE(id, ...)                                                                           \
    _Static_assert(WICK_##id == 1u << WP_##id, "the row of " #id " is in its flag's place");
#include "base/types.def"
#undef WP_TYPE
_Static_assert((WICK_ALL | WICK_UNREACHABLE_SPACE) == WP_EVERY_TYPE,
               "WICK_ALL has each row's flag");

uint32_t wp_group_types(enum wp_group group) {
    uint32_t types = 0;
    for (unsigned i = 0; i < WP_TYPE_COUNT; i++)
        types |= (uint32_t)(wp_type_info[i].group == group) << i;
    return types;
}

int8_t wp_group_column(enum wp_group group, enum wp_origin origin) {
    static const int8_t after[WP_GROUPS][WP_ORIGINS] = {
#define WP_TYPE(id, name, unit, group, origin, ...)                                                \
    [WP_GROUP_##group][WP_FROM_##origin] = WP_##id + 1,
#include "base/types.def"
#undef WP_TYPE
    };
    return (int8_t)(after[group][origin] - 1);
}

int wp_preferred_type(uint32_t types) {
    int best = -1;
    for (int i = 0; i < WP_TYPE_COUNT; i++)
        if ((types >> i & 1) &&
            (best < 0 || wp_type_info[i].preference > wp_type_info[best].preference))
            best = i;
    return best;
}

struct named_set {
    const char *name;
    uint32_t types;
};

enum { MOST_SETS = WP_GROUPS + 3 };

static const uint32_t companions[WP_GROUPS] = {[WP_GROUP_HEAP] = WICK_PEAK_SPACE,
                                               [WP_GROUP_MUTEX] = WICK_OPEN_WAITS,
                                               [WP_GROUP_BLOCK] = WP_WAIT_FOLLOWERS};

/* The other names for types. The groups come first. */
static size_t list_sets(struct named_set sets[static MOST_SETS]) {
    size_t count = 0;
    for (unsigned group = 0; group < WP_GROUPS; group++)
        if (strcmp(wp_group_info[group].name,
                   wp_type_info[__builtin_ctz(wp_group_types(group))].name) != 0)
            sets[count++] = (struct named_set){wp_group_info[group].name,
                                               wp_group_types(group) | companions[group]};
    sets[count++] = (struct named_set){"memory", WICK_HEAP | WICK_MEMORY};
    sets[count++] = (struct named_set){"default", WP_DEFAULT_TYPES};
    sets[count++] = (struct named_set){"all", WICK_ALL};
    return count;
}

static bool is_named(const char *name, const char *text, size_t length) {
    return strlen(name) == length && !memcmp(name, text, length);
}

uint32_t wp_types_named(const char *name, size_t length) {
    for (unsigned i = 0; i < WP_TYPE_COUNT; i++)
        if (is_named(wp_type_info[i].name, name, length))
            return 1u << i;
    struct named_set sets[MOST_SETS];
    for (size_t i = 0, count = list_sets(sets); i < count; i++)
        if (is_named(sets[i].name, name, length))
            return sets[i].types;
    return 0;
}

static void add_name(char *text, size_t size, const char *separator, const char *name) {
    size_t used = strlen(text);
    snprintf(text + used, size - used, "%s%s", used ? separator : "", name);
}

static int unknown_type(const char *name, size_t length, struct wp_error *error) {
    char choices[512] = "";
    for (unsigned i = 0; i < WP_TYPE_COUNT; i++)
        add_name(choices, sizeof choices, ", ", wp_type_info[i].name);
    struct named_set sets[MOST_SETS];
    for (size_t i = 0, count = list_sets(sets); i < count; i++)
        add_name(choices, sizeof choices, ", ", sets[i].name);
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

uint32_t wp_types_implied(const char *list) {
    static const char *const groups[] = {"heap", "mutex", "block", "default"};
    uint32_t implied = WP_BLOCK_FOLLOWERS | WP_WAIT_FOLLOWERS | WICK_WALL;
    for (size_t length; (length = strcspn(list += strspn(list, ", "), ", ")); list += length) {
        uint32_t named = is_named("all", list, length) ? WICK_WALL : wp_types_named(list, length);
        for (size_t i = 0; i < WP_COUNT(groups); i++)
            named = is_named(groups[i], list, length) ? 0 : named;
        implied &= ~named;
    }
    return implied;
}

const char *wp_types_format(uint32_t types, char *text, size_t size) {
    text[0] = '\0';
    while (types &= WP_EVERY_TYPE) {
        const struct wp_type_info *type = &wp_type_info[__builtin_ctz(types)];
        uint32_t group = wp_group_types(type->group), first = types & -types;
        uint32_t named = (types & group) == group ? group : first;
        add_name(text, size, ",", named == first ? type->name : wp_group_info[type->group].name);
        types &= ~named;
    }
    return text;
}
