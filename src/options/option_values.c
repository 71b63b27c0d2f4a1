#include "options/option_values.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <strings.h>

struct unit {
    const char *name;
    double scale;
};

static const struct unit no_units[] = {{"", 1}, {NULL, 0}};
static const struct unit percent_units[] = {{"", 1}, {"%", 1}, {NULL, 0}};
static const struct unit size_units[] = {
    {"", 1},        {"b", 1},        {"k", 0x1p10}, {"kb", 0x1p10}, {"kib", 0x1p10}, {"m", 0x1p20},
    {"mb", 0x1p20}, {"mib", 0x1p20}, {"g", 0x1p30}, {"gb", 0x1p30}, {"gib", 0x1p30}, {NULL, 0}};
static const struct unit time_units[] = {{"", 1e9},      {"ns", 1},   {"us", 1e3},   {"ms", 1e6},
                                         {"s", 1e9},     {"m", 60e9}, {"min", 60e9}, {"h", 3600e9},
                                         {"d", 86400e9}, {NULL, 0}};

/* Reads "12", "1.5s" or "512 KiB". */
static bool read_quantity(const char *text, const struct unit *units, double *value) {
    double digits = 0, divisor = 1;
    bool any = false, fraction = false;
    for (;; text++) {
        if (*text >= '0' && *text <= '9') {
            digits = digits * 10 + (*text - '0');
            divisor *= fraction ? 10 : 1;
            any = true;
        } else if (*text == '.' && !fraction && units != no_units) {
            fraction = true;
        } else {
            break;
        }
    }
    text += *text == ' ';
    for (; any && units->name; units++) {
        if (!strcasecmp(text, units->name)) {
            *value = digits * units->scale / divisor;
            return true;
        }
    }
    return false;
}

static int parse_quantity(const struct wp_option *option, const char *text, void *member,
                          struct wp_error *error) {
    static const struct {
        const struct unit *units;
        const char *what, *unit;
    } kinds[] = {
        [WP_OPTION_NUMBER] = {no_units, "a whole number", ""},
        [WP_OPTION_SIZE] = {size_units, "a size such as 4096 or 512K,", " bytes"},
        [WP_OPTION_DURATION] = {time_units, "a duration such as 500ms, 10s or 5m,", " ns"},
        [WP_OPTION_DECIMAL] = {percent_units, "a number", ""},
    };
    bool decimal = option->kind == WP_OPTION_DECIMAL;
    double value = decimal ? -1 : 0;
    /* The default may stand outside the range, to mean "off". */
    bool is_default = !strcmp(text, option->fallback);
    bool valid = read_quantity(text, kinds[option->kind].units ?: no_units, &value) &&
                 value >= (double)option->min && value <= (double)option->max;
    if (!valid && !is_default)
        return wp_fail(error, EINVAL,
                       "%s cannot be '%s'; give %s from %" PRIu64 " to %" PRIu64 "%s", option->name,
                       text, kinds[option->kind].what, option->min, option->max,
                       kinds[option->kind].unit);
    if (decimal)
        *(double *)member = value;
    else
        *(uint64_t *)member = (uint64_t)value;
    return 0;
}

/* What is over a limit is removed, so "5" and "5m", which could be either, are refused. */
static bool read_limit(const char *text, struct wp_age_and_size *limits) {
    double age = 0, size = 0;
    bool is_age = read_quantity(text, time_units, &age),
         is_size = read_quantity(text, size_units, &size);
    if (is_age && is_size && text[strlen(text) - 1] != 'M')
        return false;
    uint64_t *limit = is_size ? &limits->size : &limits->age;
    double value = is_size ? size : age;
    if (*limit || value < 1 || value > 0x1p62)
        return false;
    *limit = (uint64_t)value;
    return true;
}

static int parse_limits(const struct wp_option *option, const char *text,
                        struct wp_age_and_size *member, struct wp_error *error) {
    struct wp_age_and_size limits = {0};
    for (const char *at = text; *at;) {
        char part[32] = "";
        size_t length = strcspn(at, ",");
        memcpy(part, at, length < sizeof part ? length : 0);
        if (!read_limit(part, &limits))
            return wp_fail(error, EINVAL,
                           "%s cannot be '%s'; give an age such as 30min, 12h or 7d, a size such "
                           "as 500M or 1G, or both, as in 7d,1G",
                           option->name, text);
        at += length + (at[length] == ',');
    }
    *member = limits;
    return 0;
}

/* The position of `word` in "a|b|c", or -1. */
static int position_in(const char *choices, const char *word) {
    for (int position = 0; *choices; position++) {
        size_t length = strcspn(choices, "|");
        if (length == strlen(word) && !strncasecmp(choices, word, length))
            return position;
        choices += length + (choices[length] == '|');
    }
    return -1;
}

static int parse_choice(const struct wp_option *option, const char *text, void *member,
                        struct wp_error *error) {
    bool flag = option->kind == WP_OPTION_FLAG;
    const char *choices = flag ? "0|1|false|true|no|yes|off|on" : option->argument;
    int position = position_in(choices, text);
    if (position < 0)
        return wp_fail(error, EINVAL, "%s cannot be '%s'; choose from %s", option->name, text,
                       choices);
    if (flag)
        *(bool *)member = position % 2;
    else
        *(unsigned *)member = (unsigned)position;
    return 0;
}

static int parse_signal(const struct wp_option *option, const char *text, int *member,
                        struct wp_error *error) {
    static const char names[] = "none|USR1|USR2|HUP|QUIT|URG|WINCH|PWR";
    static const int numbers[] = {0, SIGUSR1, SIGUSR2, SIGHUP, SIGQUIT, SIGURG, SIGWINCH, SIGPWR};
    int position = position_in(names, strncasecmp(text, "SIG", 3) ? text : text + 3);
    double number = 0;
    bool valid = position >= 0;
    if (valid) {
        number = numbers[position];
    } else if (read_quantity(text, no_units, &number)) {
        valid = number >= SIGRTMIN && number <= SIGRTMAX;
        for (size_t i = 0; i < WP_COUNT(numbers); i++)
            valid |= number == numbers[i];
    }
    if (!valid)
        return wp_fail(error, EINVAL,
                       "%s cannot be '%s'; choose from %s, or a real-time signal from %d to %d",
                       option->name, text, names, SIGRTMIN, SIGRTMAX);
    *member = (int)number;
    return 0;
}

static int too_long(const struct wp_option *option, int limit, struct wp_error *error) {
    return wp_fail(error, EINVAL, "%s is too long; the limit is %d bytes", option->name, limit - 1);
}

static int parse_list(const struct wp_option *option, const char *text, struct wp_list *list,
                      struct wp_error *error) {
    if (!*text)
        list->size = 0;
    if (strlen(text) >= sizeof list->bytes - list->size)
        return too_long(option, WP_LIST_MAX, error);
    while (*(text += strspn(text, "\n"))) {
        size_t length = strcspn(text, "\n");
        memcpy(list->bytes + list->size, text, length);
        list->bytes[list->size + length] = '\0';
        list->size += length + 1;
        text += length;
    }
    return 0;
}

int wp_option_parse(const struct wp_option *option, const char *text, void *member,
                    struct wp_error *error) {
    switch (option->kind) {
    case WP_OPTION_FLAG:
    case WP_OPTION_CHOICE:
        return parse_choice(option, text, member, error);
    case WP_OPTION_SIGNAL:
        return parse_signal(option, text, member, error);
    case WP_OPTION_LIMITS:
        return parse_limits(option, text, member, error);
    case WP_OPTION_LIST:
        return parse_list(option, text, member, error);
    case WP_OPTION_TEXT:
        if (strlen(text) >= WP_TEXT_MAX)
            return too_long(option, WP_TEXT_MAX, error);
        memcpy(member, text, strlen(text) + 1);
        return 0;
    default:
        return parse_quantity(option, text, member, error);
    }
}
