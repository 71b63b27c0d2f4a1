#include "reader/net/protocol.h"

#include <inttypes.h>
#include <string.h>

#include "reader/net/push.pb-c.h"

static void write_push(const struct wp_series *series, const struct wp_payload *payload,
                       struct wp_post *post) {
    /* Without __delta__, a 1.x server would take memory as cumulative and subtract. */
    struct wp_static_label pairs[WP_MAX_STATIC_LABELS + 3] = {
        {"__name__", (char *)payload->shape->group->series},
        {"__delta__", "false"},
        {"service_name", (char *)payload->service}};
    memcpy(pairs + 3, series->labels, sizeof series->labels);
    WpPush__Label labels[WP_COUNT(pairs)], *label_list[WP_COUNT(pairs)];
    for (size_t i = 0; i < series->label_count + 3; i++) {
        wp_push__label__init(label_list[i] = &labels[i]);
        labels[i].name = pairs[i].key;
        labels[i].value = pairs[i].value;
    }
    WpPush__Sample sample = WP_PUSH__SAMPLE__INIT, *sample_list = &sample;
    sample.raw_profile.data = (uint8_t *)payload->gzipped.data;
    sample.raw_profile.len = payload->gzipped.size;
    WpPush__Series one = WP_PUSH__SERIES__INIT, *series_list = &one;
    one.labels = label_list;
    one.n_labels = series->label_count + 3;
    one.samples = &sample_list;
    one.n_samples = 1;
    WpPush__Request request = WP_PUSH__REQUEST__INIT;
    request.series = &series_list;
    request.n_series = 1;

    char *room = wp_buffer_reserve(&post->body, wp_push__request__get_packed_size(&request));
    if (room)
        wp_buffer_commit(&post->body, wp_push__request__pack(&request, (uint8_t *)room));
    post->path = "/push.v1.PusherService/Push";
    post->headers[0] = "Content-Type: application/proto";
    post->headers[1] = "Connect-Protocol-Version: 1";
}

/* The server works out the profile's name from the display names, and mutex and block differ in
 * nothing else. A name that it does not know is kept, so those are the names of a push. */
static void add_type_config(struct wp_buffer *out, const struct wp_go_profile *shape) {
    for (const struct wp_go_profile_column *column = shape->columns; column->name; column++)
        wp_buffer_printf(
            out, "%s\"%s\":{\"units\":\"%s\",\"display-name\":\"%s\",\"aggregation\":\"%s\"}",
            column == shape->columns ? "{" : ",", column->name, column->unit,
            shape->types & (WICK_THREADS | WP_BLOCK_FOLLOWERS) ? shape->group->series
                                                               : wp_type_info[column->from].name,
            WP_GAUGE_TYPES & 1u << column->from ? "average" : "sum");
    wp_buffer_putc(out, '}');
}

static void write_ingest(const struct wp_series *series, const struct wp_payload *payload,
                         struct wp_post *post) {
    post->path = "/ingest";
    wp_buffer_printf(&post->query, "name=%s{", payload->service);
    for (size_t i = 0; i < series->label_count; i++)
        wp_buffer_printf(&post->query, "%s%s=%s", i ? "," : "", series->labels[i].key,
                         series->labels[i].value);
    wp_buffer_printf(&post->query, "}%cfrom=%" PRId64 "%cuntil=%" PRId64 "%cspyName=wickprof%c", 0,
                     payload->time_nanos, 0, payload->time_nanos + payload->duration_nanos, 0, 0);
    add_type_config(&post->body, payload->shape);
    post->files[0] = (struct wp_post_file){"profile", &payload->gzipped};
    post->files[1] = (struct wp_post_file){"sample_type_config", &post->body};
}

void wp_protocol_write(enum wp_push_api api, const struct wp_series *series,
                       const struct wp_payload *payload, struct wp_post *post) {
    (api == WP_API_INGEST ? write_ingest : write_push)(series, payload, post);
}
