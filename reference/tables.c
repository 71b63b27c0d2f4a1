#include "tables.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/sample_types.h"

enum { TEXT_SIZE = 512 };

const struct command commands[] = {
#define WP_COMMAND(name, place, fewest, most, operands, summary) {#name, place, operands, summary},
#include "cli/common/commands.def"
    {0},
};

const struct wp_option options[] = {
#define WP_OPTION(name, letter, kind, argument, fallback, min, max, where, help)                   \
    {#name, argument, fallback, help, min, max, 0, where, WP_OPTION_##kind, letter},
#include "options/options_record.def"

#include "options/options_net.def"

#include "options/options_files.def"
#include "options/options_view.def"
    {0},
};

enum offer offer_for_value(const struct wp_option *option) {
    if (option->kind == WP_OPTION_CHOICE || option->kind == WP_OPTION_SIGNAL)
        return WORDS;
    if (!strcmp(option->name, "types"))
        return TYPES;
    if (strstr(option->argument, "FOLDER"))
        return FOLDERS;
    return strcmp(option->argument, "FILE") ? NOTHING : FILES;
}

enum offer offer_for_operands(const struct command *command) {
    if (strstr(command->operands, "PROGRAM"))
        return PROGRAM;
    return strstr(command->operands, "PID") ? PROCESSES : FILES;
}

static void append(char *text, const char *separator, const char *word) {
    size_t used = strlen(text);
    snprintf(text + used, TEXT_SIZE - used, "%s%s", used ? separator : "", word);
}

static const char *copy_replacing(char *text, const char *from, char old, char new) {
    snprintf(text, TEXT_SIZE, "%s", from);
    for (char *at = text; (at = strchr(at, old));)
        *at = new;
    return text;
}

const char *flag_of(const struct wp_option *option) {
    static char text[TEXT_SIZE];
    return copy_replacing(text, option->name, '_', '-');
}

const char *words_of(const struct wp_option *option) {
    static char text[TEXT_SIZE];
    if (option->kind == WP_OPTION_SIGNAL)
        return "USR1 USR2 HUP none";
    if (option->kind == WP_OPTION_CHOICE)
        return copy_replacing(text, option->argument, '|', ' ');
    /* The sets that one word describes are the types and their groups. */
    *text = '\0';
    for (uint32_t types = 1; types <= WICK_ALL; types++) {
        char list[TEXT_SIZE];
        if (!strchr(wp_types_format(types, list, sizeof list), ','))
            append(text, " ", list);
    }
    return text;
}

const char *summary_of(const struct wp_option *option) {
    static char text[TEXT_SIZE];
    const char *end = strstr(option->help, ". ");
    int length = end ? (int)(end - option->help) : (int)strlen(option->help) - 1;
    snprintf(text, sizeof text, "%.*s", length, option->help);
    return text;
}

const char *places_of(const struct wp_option *option) {
    static char text[TEXT_SIZE];
    *text = '\0';
    EACH_COMMAND(command) {
        if (option->where & command->place)
            append(text, ", ", command->name);
    }
    if (option->where & WP_IN_LIBRARY)
        append(text, ", ", "the library");
    return text;
}

/* In the largest unit that divides it. */
static void append_amount(char *text, const struct wp_option *option, uint64_t amount) {
    static const struct unit {
        const char *name;
        uint64_t next; /* how many make the next unit */
    } sizes[] = {{"", 1024}, {"K", 1024}, {"M", 1024}, {"G", 0}},
      times[] = {{"ns", 1000}, {"us", 1000}, {"ms", 1000}, {"s", 60}, {"m", 60}, {"h", 0}},
      plain[] = {{"", 0}};
    const struct unit *unit = !amount                              ? plain
                              : option->kind == WP_OPTION_SIZE     ? sizes
                              : option->kind == WP_OPTION_DURATION ? times
                                                                   : plain;
    for (; unit->next && amount % unit->next == 0; unit++)
        amount /= unit->next;
    char word[32];
    snprintf(word, sizeof word, "%" PRIu64 "%s", amount, unit->name);
    append(text, " to ", word);
}

const char *range_of(const struct wp_option *option) {
    static char text[TEXT_SIZE];
    *text = '\0';
    if (option->max) {
        append_amount(text, option, option->min);
        append_amount(text, option, option->max);
    }
    return text;
}

const char *default_of(const struct wp_option *option) {
    return option->kind == WP_OPTION_FLAG ? "" : option->fallback;
}

void print_escaped(const char *text, const char *special, const char *before) {
    for (; *text; text++)
        printf("%s%c", strchr(special, *text) ? before : "", *text);
}
