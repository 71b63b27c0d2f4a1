/* What it takes to place a profile in a history: its span, its run and its types. Ordinary code.
 *
 * wickprof's gzipped files repeat it in the gzip header, so that a folder of thousands is narrowed
 * to a range without decompressing any. */
#pragma once

#include "pprof/profile.h"

enum {
    WP_OUTLINE_OURS = 1,       /* wickprof recorded it, so equal instants are no accident */
    WP_OUTLINE_MIXED = 2,      /* merged from several runs or across gaps, so it is no one dump */
    WP_OUTLINE_TIMESTAMPS = 4, /* or moments: it can be cut to a range */
};

struct wp_outline {
    int64_t start, end; /* since the epoch; `start` is 0 when it is not known */
    int64_t duration;   /* less than end - start where there are gaps */
    uint64_t run;       /* 0 when it is not known */
    uint64_t selection; /* stands for the filters that it went through; 0 for none */
    uint64_t columns;   /* of wp_outline_column_bit */
    uint64_t pids;      /* bit pid % 64 for each process */
    uint64_t lowest_pid;
    uint64_t flags;
};

struct wp_outline wp_outline_of(const struct wp_profile *profile);
uint64_t wp_outline_column_bit(const struct wp_profile *profile, size_t column);

/* When the recording ended, since the epoch. */
int64_t wp_profile_end(const struct wp_profile *profile);

/* The outline as a gzip header's extra field. Stored files have it, so it may only grow. */
enum { WP_OUTLINE_BYTES = 4 + sizeof(struct wp_outline) };
void wp_outline_pack(const struct wp_outline *outline, uint8_t field[static WP_OUTLINE_BYTES]);
/* From the first bytes of a file. False when they have none. */
bool wp_outline_unpack(const void *bytes, size_t size, struct wp_outline *outline);
