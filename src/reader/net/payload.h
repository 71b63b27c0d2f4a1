/* One profile as Pyroscope takes it: in Go's shape, and within the server's limits.
 * Ordinary code. */
#pragma once

#include "base/buffer.h"
#include "reader/net/series.h"

struct wp_payload {
    struct wp_payload *next;
    const struct wp_go_profile *shape;
    int64_t time_nanos, duration_nanos;
    size_t plain_size; /* what the server's rate limit counts */
    struct wp_buffer gzipped;

    /* The server knows a resend by its labels and time, so once it may have this, those stay. */
    bool may_be_stored;
    char service[WP_SERVICE_SIZE];
    int64_t refused_since; /* by the monotonic clock, or 0 */
};

/* Takes the shape's share of `types` from `recorded`. *payload is NULL when that is nothing. */
int wp_payload_make(const struct wp_profile *recorded, const struct wp_go_profile *shape,
                    uint32_t types, const struct wp_options *options, struct wp_series *series,
                    struct wp_payload **payload, struct wp_error *error);

int wp_payload_redate(struct wp_payload *payload, int64_t time_nanos, struct wp_error *error);

/* Frees `payload`, which may be NULL, and those after it. */
void wp_payload_free(struct wp_payload *payload);
