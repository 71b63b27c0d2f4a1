/* The one option table, behind flags, the environment, wick_set, --help and the manual.
 * Ordinary code, though it never allocates.
 *
 * The rows are in the options_*.def files:
 *
 *     WP_OPTION(name, letter, KIND, "ARGUMENT", "default", min, max, where, "help")
 *
 * Each row becomes the member `name` of struct wp_options. Its KIND is one of:
 *   FLAG      bool      no argument as a flag; 1/0, true/false, yes/no, on/off elsewhere
 *   NUMBER    uint64_t  between min and max
 *   SIZE      uint64_t  bytes, with an optional K, M or G (powers of 1024)
 *   DURATION  uint64_t  nanoseconds, from 500ms, 10s, 5m, 1h, 7d; a bare number is seconds
 *   LIMITS    struct wp_age_and_size; a duration, a size or both, each with its unit
 *   DECIMAL   double    between min and max; -1 until it is set, if the default is ""
 *   CHOICE    unsigned  the position of the word in ARGUMENT, which reads "a|b|c"
 *   SIGNAL    int       a name or a number; 0 for "none"
 *   TEXT      char[]
 *   LIST      struct wp_list; repeatable, and "" empties it; one item a line in the environment
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* Where an option applies. WP_IN_LIBRARY means the environment and wick_set. */
enum wp_option_place {
    WP_IN_LIBRARY = 1 << 0,
    WP_IN_RUN = 1 << 1,
    WP_IN_DUMP = 1 << 2,
    WP_IN_TOP = 1 << 3,
    WP_IN_REPORT = 1 << 4,
    WP_IN_DIFF = 1 << 5,
    WP_IN_CONVERT = 1 << 6,
    WP_IN_SYMBOLIZE = 1 << 7,
    WP_IN_DOCTOR = 1 << 8,
    /* Marks, not places. A secret is kept from messages, pages and other processes. */
    WP_SECRET = 1 << 16,
    WP_FOR_RECORDER = 1 << 17, /* each profiled process needs it; the rest are the collector's */
    /* For a text whose flag is given twice. Without these, the last one holds. */
    WP_JOINS_WITH_COMMA = 1 << 18,
    WP_JOINS_WITH_BAR = 1 << 19,
    WP_ONLY_ONCE = 1 << 20, /* one might expect both to hold */

    WP_IN_RECORDING = WP_IN_LIBRARY | WP_IN_RUN,
    WP_IN_OUTPUTS = WP_IN_RECORDING | WP_IN_DUMP | WP_IN_REPORT | WP_IN_DIFF | WP_IN_CONVERT,
    WP_IN_VIEWS = WP_IN_OUTPUTS | WP_IN_TOP,
};

enum wp_option_kind {
    WP_OPTION_FLAG,
    WP_OPTION_NUMBER,
    WP_OPTION_SIZE,
    WP_OPTION_DURATION,
    WP_OPTION_LIMITS,
    WP_OPTION_DECIMAL,
    WP_OPTION_CHOICE,
    WP_OPTION_SIGNAL,
    WP_OPTION_TEXT,
    WP_OPTION_LIST,
};

enum { WP_TEXT_MAX = 2048, WP_LIST_MAX = 4096 };

/* Items one after another, each ended by a NUL. */
struct wp_list {
    size_t size;
    char bytes[WP_LIST_MAX];
};

/* The first item when `item` is NULL, else the one after it; NULL at the end. */
const char *wp_list_next(const struct wp_list *list, const char *item);

#define WP_LIST_EACH(item, list) for (const char *item = NULL; (item = wp_list_next(list, item));)

/* Nanoseconds and bytes. 0 is no limit. */
struct wp_age_and_size {
    uint64_t age, size;
};

typedef bool wp_option_FLAG;
typedef uint64_t wp_option_NUMBER, wp_option_SIZE, wp_option_DURATION;
typedef struct wp_age_and_size wp_option_LIMITS;
typedef double wp_option_DECIMAL;
typedef unsigned wp_option_CHOICE;
typedef int wp_option_SIGNAL;
typedef char wp_option_TEXT[WP_TEXT_MAX];
typedef struct wp_list wp_option_LIST;

/* Expands to `yes` for the kinds that hold text, and else to `no`. */
#define WP_IF_TEXT(kind, yes, no) WP_PICK(WP_HOLDS_##kind(yes), no, )
#define WP_HOLDS_TEXT(yes) , yes
#define WP_HOLDS_LIST(yes) , yes
#define WP_PICK(...) WP_PICK_SECOND(__VA_ARGS__)
#define WP_PICK_SECOND(first, second, ...) second

/* The words of the CHOICE options that several folders read. */
enum wp_symbols { WP_SYMBOLS_AUTO, WP_SYMBOLS_NONE, WP_SYMBOLS_NAMES, WP_SYMBOLS_FULL };
enum wp_unwind_method { WP_UNWIND_CFI, WP_UNWIND_FP, WP_UNWIND_LIBUNWIND };
enum wp_clock { WP_CLOCK_AUTO, WP_CLOCK_TIMER, WP_CLOCK_PERF };

/* Tens of kilobytes: keep it off a host's stack. The numbers come before the texts, so that every
 * process that starts touches one page for them all. */
struct wp_options { // NOLINT(clang-analyzer-optin.performance.Padding): in the manual's order
#define WP_OPTION(name, letter, kind, ...) WP_IF_TEXT(kind, , wp_option_##kind name;)
#include "options/options.def"
#define WP_OPTION(name, letter, kind, ...) WP_IF_TEXT(kind, wp_option_##kind name;, )
#include "options/options.def"
};

struct wp_option {
    const char *name, *argument, *fallback, *help;
    uint64_t min, max;
    uint32_t offset, where;
    enum wp_option_kind kind;
    char letter;
};

extern const struct wp_option wp_option_table[];
extern const size_t wp_option_count;

/* Sets every option to its default. */
void wp_options_init(struct wp_options *options);
/* The same for memory that is all zeros, which leaves the pages of empty texts untouched. */
void wp_options_init_zeroed(struct wp_options *options);

/* '-' and '_' are the same in `name`. NULL when no such option applies in `where`. */
const struct wp_option *wp_option_find(const char *name, size_t length, uint32_t where);

/* Leaves `options` as it was on failure. The error names the valid values. */
int wp_option_apply(struct wp_options *options, const struct wp_option *option, const char *value,
                    struct wp_error *error);

/* wp_option_find and wp_option_apply. The error for an unknown name lists the known ones. */
int wp_options_set(struct wp_options *options, const char *name, const char *value, uint32_t where,
                   struct wp_error *error);

/* The option that "WICKPROF_NAME=value" sets, or NULL. */
const struct wp_option *wp_option_of_variable(const char *entry);

/* "HASH PATH": where profiling began, for descendants whose `output` has that hash. */
#define WP_FOLDER_VARIABLE "WICKPROF__FOLDER"

/* Applies each WICKPROF_NAME variable. An unknown one is an error; an empty one is ignored. */
int wp_options_read_environment(struct wp_options *options, struct wp_error *error);
