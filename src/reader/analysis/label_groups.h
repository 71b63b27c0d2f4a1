/* Samples divided by their labels: by thread, by process, or by any key. Ordinary code. */
#pragma once

#include "base/buffer.h"
#include "reader/analysis/measures.h"
#include "reader/analysis/stacks.h"

#define WP_BY_THREAD "thread"
#define WP_BY_THREAD_NAME "thread_name"
#define WP_BY_PROCESS "process"   /* its role and its pid */
#define WP_BY_ROLE "process_role" /* a process's title, or else its program and its input */
#define WP_ROLE "role"            /* what users type for that, unless a label has the name */

/* The root frame of the part with no name, beside those of processes that have ended. */
#define WP_PART_RUNNING "running processes"

struct wp_part {
    const char *name; /* "" for the samples with no such label */
    int64_t total;
    const uint32_t *samples;
    size_t sample_count;
    double magnitude; /* what shares are of: the total, were gains and losses not to cancel */
};

struct wp_label_groups {
    WP_VEC(struct wp_part) list; /* the largest total first */
    uint32_t *samples;
    struct wp_profile *texts;
};

/* Divides the samples that count in `measure`, or all when it is NULL, by `key`: a WP_BY_ name, a
 * label, or "" for one part. Whatever the key, a gauge of a process that has ended is a part of its
 * own, named like "make 412, at exit". So is the peak of each of several that run: "make 412". */
void wp_label_groups_divide(struct wp_label_groups *parts, struct wp_stacks *stacks,
                            const struct wp_measure *measure, const char *key);
void wp_label_groups_free(struct wp_label_groups *parts);

/* Appends what a sample has for a key, such as "worker 412" for WP_BY_THREAD; maybe nothing. */
void wp_put_label(struct wp_buffer *out, const struct wp_profile *profile, size_t sample,
                  const char *key);

/* The key that a user's word stands for in this profile. */
const char *wp_key_meant(const struct wp_profile *profile, const char *word);

/* Whether any sample has this label; and whether any has something for this key. */
bool wp_has_label(const struct wp_profile *profile, const char *label);
bool wp_can_divide_by(const struct wp_profile *profile, const char *key);

/* The text of a sample's label, or "". `key` is a string of the profile, or 0. */
const char *wp_label_text(const struct wp_profile *profile, size_t sample, uint32_t key);
