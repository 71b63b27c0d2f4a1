#include "reader/net/payload.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "pprof/codec.h"
#include "pprof/comments.h"
#include "pprof/vocabulary.h"
#include "reader/net/fitting.h"

enum { MAX_DEPTH = 1000 };

struct fitting {
    struct wp_series *series;
    const struct wp_go_profile *shape;
};

static void fit_sample(struct wp_copy *copy, void *user) {
    const struct fitting *fitting = user;
    wp_series_admit(fitting->series, fitting->shape, copy);
    /* The server would cut off the leaf end, which says the most. */
    if (copy->frames.count > MAX_DEPTH) {
        copy->frames.count = MAX_DEPTH;
        copy->frames.items[MAX_DEPTH - 1] =
            wp_profile_add_named_location(copy->to, WP_FRAME_TRUNCATED, strlen(WP_FRAME_TRUNCATED));
    }
    if (!copy->frames.count) {
        uint32_t unknown =
            wp_profile_add_named_location(copy->to, WP_FRAME_UNKNOWN, strlen(WP_FRAME_UNKNOWN));
        copy->to->failed |= !wp_vec_push(&copy->frames, unknown);
    }
}

/* The server drops a sample with a negative value, and hides a frame that has no name. */
static void repair(struct wp_profile *profile) {
    for (size_t i = 0; i < profile->values.count; i++)
        profile->values.items[i] = WP_MAX(profile->values.items[i], 0);
    for (uint32_t id = 1; id < profile->locations.count; id++) {
        if (profile->locations.items[id].line_count)
            continue;
        struct wp_function function = {.name = wp_profile_add_string(profile, WP_FRAME_UNKNOWN)};
        struct wp_line line = {.function = wp_profile_add_function(profile, &function)};
        wp_profile_set_lines(profile, id, &line, 1);
    }
}

static int encode(const struct wp_profile *profile, struct wp_payload *payload,
                  struct wp_error *error) {
    struct wp_buffer gzipped = {0};
    int result = wp_profile_encode(profile, true, &gzipped, error);
    if (result) {
        wp_buffer_free(&gzipped);
        return result;
    }
    char *exact = realloc(gzipped.data, gzipped.size + 1); /* it may be queued for long */
    if (exact)
        gzipped = (struct wp_buffer){exact, gzipped.size, gzipped.size + 1, false};
    wp_buffer_free(&payload->gzipped);
    payload->gzipped = gzipped;
    payload->time_nanos = profile->time_nanos;
    payload->duration_nanos = profile->duration_nanos;
    payload->plain_size = 0;
    for (size_t i = 1; i <= 4; i++) /* gzip ends with the size, low byte first */
        payload->plain_size = payload->plain_size << 8 | (uint8_t)gzipped.data[gzipped.size - i];
    return 0;
}

int wp_payload_make(const struct wp_profile *recorded, const struct wp_go_profile *shape,
                    uint32_t types, const struct wp_options *options, struct wp_series *series,
                    struct wp_payload **payload, struct wp_error *error) {
    struct fitting fitting = {series, shape};
    struct wp_shaping shaping = {.shape = shape,
                                 .types = types,
                                 .id_labels = options->id_labels,
                                 .moment_labels = true,
                                 .edit = fit_sample,
                                 .user = &fitting};
    struct wp_profile *profile = wp_go_profile_new(shape, types, options);
    struct wp_payload *made = calloc(1, sizeof *made);
    int result = -ENOMEM;
    if (profile && made) {
        made->shape = shape;
        wp_go_profile_add(&shaping, recorded, profile);
        /* Its date is moved, so as a dump of that run it would seem to overlap the next. */
        wp_comments_set_id(profile, WP_COMMENT_RUN, 0);
        repair(profile);
        wp_fit_for_server(&profile);
    }
    *payload = NULL;
    if (!profile || !made || profile->failed)
        wp_fail(error, ENOMEM, "out of memory");
    else if (!profile->samples.count)
        result = 0;
    else if (!(result = encode(profile, made, error)))
        *payload = made;
    if (!*payload)
        wp_payload_free(made);
    wp_profile_free(profile);
    return result;
}

int wp_payload_redate(struct wp_payload *payload, int64_t time_nanos, struct wp_error *error) {
    struct wp_profile *profile;
    int result = wp_profile_decode(payload->gzipped.data, payload->gzipped.size, &profile, error);
    if (result)
        return result;
    profile->time_nanos = time_nanos;
    result = encode(profile, payload, error);
    wp_profile_free(profile);
    return result;
}

void wp_payload_free(struct wp_payload *payload) {
    while (payload) {
        struct wp_payload *next = payload->next;
        wp_buffer_free(&payload->gzipped);
        free(payload);
        payload = next;
    }
}
