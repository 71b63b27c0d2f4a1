/* The sample types and their groups, from the rows of types.def and groups.def. A set of types is a
 * mask of WICK_ flags. The tables are for any code; the functions are ordinary. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <wickprof.h>

#include "base/error.h"

enum wp_group {
#define WP_GROUP(id, ...) WP_GROUP_##id,
#include "base/groups.def"
#undef WP_GROUP
    WP_GROUPS
};

/* Type i has the flag 1 << i. */
enum wp_type {
#define WP_TYPE(id, ...) WP_##id,
#include "base/types.def"
#undef WP_TYPE
    WP_TYPE_COUNT
};

/* Where in the store a type's values come from. */
enum wp_origin {
    WP_FROM_COUNT, /* the two values of its group's counters, which only grow */
    WP_FROM_AMOUNT,
    WP_FROM_LIVE_COUNT, /* the rest are gauges: the table of live blocks, and the threads' slots */
    WP_FROM_LIVE_BYTES,
    WP_FROM_SLOTS,
    WP_FROM_PEAK,
    WP_FROM_PAGES, /* these three are read from the process itself */
    WP_FROM_SCAN,
    WP_FROM_SIGHT,
    WP_ORIGINS
};

/* What a column is about. It decides the place in the report, the section that shows it, its
 * colours and the frames that it skips. */
enum wp_topic {
    WP_TOPIC_CPU,
    WP_TOPIC_ALLOCATED,
    WP_TOPIC_TEMPORARY,
    WP_TOPIC_RESIDENT,
    WP_TOPIC_UNREACHABLE,
    WP_TOPIC_PEAK,
    WP_TOPIC_LIVE,
    WP_TOPIC_HOLDING,
    WP_TOPIC_WAITING,
    WP_TOPIC_DELAY, /* Go's name for either of those two */
    WP_TOPIC_WAKING,
    WP_TOPIC_OPEN_WAITS,
    WP_TOPIC_WALL,
    WP_TOPIC_THREADS,
    WP_TOPIC_OTHER,
};

enum {
    WP_GAUGE_TYPES = 0
#define WP_TYPE(id, name, unit, group, origin, ...)                                                \
    | (WP_FROM_##origin > WP_FROM_AMOUNT ? WICK_##id : 0)
#include "base/compiler.h"
#include "base/types.def"
#undef WP_TYPE
};

#define WP_ALLOC_TYPES (WICK_ALLOC_OBJECTS | WICK_ALLOC_SPACE)
#define WP_INUSE_TYPES (WICK_INUSE_OBJECTS | WICK_INUSE_SPACE)
#define WP_EVERY_TYPE ((1u << WP_TYPE_COUNT) - 1)
/* Those that follow the live heap's blocks further. */
#define WP_BLOCK_FOLLOWERS (WICK_MEMORY | WICK_TEMPORARY_OBJECTS | WICK_UNREACHABLE_SPACE)
#define WP_LIVE_TABLE_TYPES (WP_INUSE_TYPES | WP_BLOCK_FOLLOWERS)
/* Those that say more about the block types' waits. */
#define WP_WAIT_FOLLOWERS (WICK_WAKE | WICK_OPEN_WAITS)
/* Under `run` and a preload. */
#define WP_DEFAULT_TYPES (WICK_DEFAULT | WICK_MEMORY | WICK_WALL | WP_WAIT_FOLLOWERS)
/* In a process, this stands for a wall that nobody named. The collector then finds the sleeps, and
 * there is no observer thread. */
#define WP_WALL_OUTSIDE 0x1000000u
/* Those that need an observer thread, and the help of the cpu and lock recorders. */
#define WP_OBSERVED_TYPES (WICK_WALL | WICK_THREADS)

/* A process's types as its profile has them. */
WP_INLINE uint32_t wp_types_shown(uint32_t types) {
    return (types & WP_EVERY_TYPE) | (types & WP_WALL_OUTSIDE ? WICK_WALL : 0);
}

WP_INLINE bool wp_topic_is_memory(enum wp_topic topic) {
    return topic >= WP_TOPIC_ALLOCATED && topic <= WP_TOPIC_LIVE;
}

struct wp_group_info {
    const char *name;
    struct {
        const char *type, *unit;
    } period;
    const char *rate; /* the option that sets the period: samples a second, or bytes; NULL for 1 */
    const char *route, *series, *about;
    const char *go_period;  /* Go's name for the period's type, where it differs */
    bool go_counts_samples; /* Go's profile has a column for that, first */
};

struct wp_type_info {
    const char *name, *unit;
    enum wp_group group;
    enum wp_origin origin;
    const char *title;
    enum wp_topic topic;
    const char *counted_by; /* the column with the objects or events behind it, or NULL */
    const char *go_name;    /* where it differs */
    const char *tab;        /* in `wickprof top`; NULL for none of its own */
    int preference;         /* a profile opens on the highest that it has */
};

extern const struct wp_group_info wp_group_info[WP_GROUPS];
extern const struct wp_type_info wp_type_info[WP_TYPE_COUNT];

uint32_t wp_group_types(enum wp_group group);
/* The type that shows this value of the group's, or -1. */
int8_t wp_group_column(enum wp_group group, enum wp_origin origin);
/* The one of `types` that a profile opens on, or -1 if there is none. */
int wp_preferred_type(uint32_t types);

/* The flags of one type or group name, or 0. */
uint32_t wp_types_named(const char *name, size_t length);

/* Reads a list such as "cpu,heap". */
int wp_types_parse(const char *list, uint32_t *types, struct wp_error *error);

/* The types that a good list has only as a companion of one of the API's groups, which lacks
 * them. An empty list stands for default. */
uint32_t wp_types_implied(const char *list);

/* Writes the shortest such list and returns `text`. */
const char *wp_types_format(uint32_t types, char *text, size_t size);
