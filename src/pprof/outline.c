#include "pprof/outline.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "base/sample_types.h"
#include "pprof/comments.h"
#include "pprof/gzip.h"
#include "pprof/vocabulary.h"

enum { WORDS = sizeof(struct wp_outline) / sizeof(uint64_t) };
enum { FIRST_OTHER_BIT = 32, OTHER_BITS = 31 };

/* The subfield's name, and its length. */
static const uint8_t tag[4] = {'W', 'p', sizeof(struct wp_outline), 0};

/* wickprof's types have their public flags. Of the other names that it writes, which are Go's, no
 * two share a bit. */
uint64_t wp_outline_column_bit(const struct wp_profile *profile, size_t column) {
    const char *name = wp_profile_string(profile, profile->columns[column].type);
    for (size_t type = 0; type < WP_TYPE_COUNT; type++)
        if (!strcmp(name, wp_type_info[type].name))
            return UINT64_C(1) << type;
    uint32_t hash = 0;
    for (; *name; name++)
        hash = hash * 31 + (uint8_t)*name;
    return UINT64_C(1) << (FIRST_OTHER_BIT + hash % OTHER_BITS);
}

int64_t wp_profile_end(const struct wp_profile *profile) {
    int64_t end;
    if (__builtin_add_overflow(WP_MAX(profile->time_nanos, 0), WP_MAX(profile->duration_nanos, 0),
                               &end))
        return INT64_MAX;
    return WP_MAX(end, wp_comments_setting(profile, WP_COMMENT_END));
}

static void read_labels(const struct wp_profile *profile, struct wp_outline *outline) {
    uint32_t pid_key = wp_profile_find_string(profile, WP_LABEL_PID);
    uint32_t timestamp_key = wp_profile_find_string(profile, WP_LABEL_TIMESTAMP);
    outline->flags |= profile->moments.count ? WP_OUTLINE_TIMESTAMPS : 0;
    for (size_t i = 1; i < profile->labels.count; i++) {
        const struct wp_label *label = &profile->labels.items[i];
        if (timestamp_key && label->key == timestamp_key)
            outline->flags |= WP_OUTLINE_TIMESTAMPS;
        uint64_t pid = pid_key && label->key == pid_key
                           ? strtoull(wp_profile_string(profile, label->text), NULL, 10)
                           : 0;
        if (pid) {
            outline->pids |= UINT64_C(1) << pid % 64;
            outline->lowest_pid = WP_MIN(outline->lowest_pid ?: pid, pid);
        }
    }
}

static bool has_our_counts(const struct wp_profile *profile) {
    static const char *const keys[] = {"dropped_samples", "cpu_samples", "heap_samples",
                                       "wall_samples"};
    for (size_t i = 0; i < WP_COUNT(keys); i++)
        if (wp_comments_count(profile, keys[i]) >= 0)
            return true;
    return false;
}

struct wp_outline wp_outline_of(const struct wp_profile *profile) {
    struct wp_outline outline = {.start = WP_MAX(profile->time_nanos, 0),
                                 .end = wp_profile_end(profile),
                                 .run = wp_comments_id(profile, WP_COMMENT_RUN),
                                 .selection = wp_comments_id(profile, WP_COMMENT_SELECTION)};
    outline.duration = WP_MIN(WP_MAX(profile->duration_nanos, 0), outline.end - outline.start);
    for (size_t i = 0; i < profile->column_count; i++)
        outline.columns |= wp_outline_column_bit(profile, i);
    read_labels(profile, &outline);
    if (outline.start && (outline.run || has_our_counts(profile)))
        outline.flags |= WP_OUTLINE_OURS;
    if (wp_comments_setting(profile, WP_COMMENT_END) > 0)
        outline.flags |= WP_OUTLINE_MIXED;
    return outline;
}

void wp_outline_pack(const struct wp_outline *outline, uint8_t field[static WP_OUTLINE_BYTES]) {
    uint64_t words[WORDS];
    memcpy(words, outline, sizeof words);
    for (size_t i = 0; i < WORDS; i++)
        words[i] = htole64(words[i]);
    memcpy(field, tag, sizeof tag);
    memcpy(field + sizeof tag, words, sizeof words);
}

bool wp_outline_unpack(const void *bytes, size_t size, struct wp_outline *outline) {
    const uint8_t *field = wp_gzip_extra(bytes, size, WP_OUTLINE_BYTES);
    if (!field || memcmp(field, tag, 2) != 0 || field[2] < tag[2])
        return false;
    uint64_t words[WORDS];
    memcpy(words, field + sizeof tag, sizeof words);
    for (size_t i = 0; i < WORDS; i++)
        words[i] = le64toh(words[i]);
    memcpy(outline, words, sizeof words);
    return outline->start > 0 && outline->end >= outline->start && outline->duration >= 0 &&
           outline->duration <= outline->end - outline->start;
}
