#include "net/protocol.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "net/push.pb-c.h"

static void write_push(const struct wp_series *series, const struct wp_payload *payload,
                       struct wp_post *post) {
    /* Without __delta__, a 1.x server would take memory as cumulative and subtract. */
    struct wp_static_label pairs[WP_MAX_STATIC_LABELS + 3] = {
        {"__name__", (char *)payload->shape->series},
        {"__delta__", "false"},
        {"service_name", (char *)series->service}};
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
    wp_buffer_puts(&post->path, "/push.v1.PusherService/Push");
    post->headers[0] = "Content-Type: application/proto";
    post->headers[1] = "Connect-Protocol-Version: 1";
}

static void add_escaped(struct wp_buffer *out, const char *text) {
    for (; *text; text++) {
        if ((*text >= 'a' && *text <= 'z') || (*text >= '0' && *text <= '9'))
            wp_buffer_putc(out, *text);
        else
            wp_buffer_printf(out, "%%%02X", (unsigned char)*text);
    }
}

/* The server works out the profile's name from the display names, and mutex and block differ in
 * nothing else. Threads go by Go's name, as they do in a push. */
static void add_type_config(struct wp_buffer *out, const struct wp_shape *shape) {
    for (const struct wp_shape_column *column = shape->columns; column->name; column++)
        wp_buffer_printf(
            out, "%s\"%s\":{\"units\":\"%s\",\"display-name\":\"%s\",\"aggregation\":\"%s\"}",
            column == shape->columns ? "{" : ",", column->name, column->unit,
            column->from == WP_THREADS ? column->name : wp_type_info[column->from].name,
            WP_GAUGE_TYPES & 1u << column->from ? "average" : "sum");
    wp_buffer_putc(out, '}');
}

/* The server ignores a part that has no file name. */
static void begin_part(struct wp_buffer *out, const char *boundary, const char *name) {
    wp_buffer_printf(out,
                     "%s--%s\r\nContent-Disposition: form-data; name=\"%s\"; filename=\"%s\"\r\n"
                     "Content-Type: application/octet-stream\r\n\r\n",
                     out->size ? "\r\n" : "", boundary, name, name);
}

static void write_ingest(const struct wp_series *series, const struct wp_payload *payload,
                         struct wp_post *post) {
    wp_buffer_printf(&post->path, "/ingest?name=%s%%7B", series->service);
    for (size_t i = 0; i < series->label_count; i++) {
        wp_buffer_printf(&post->path, "%s%s%%3D", i ? "%2C" : "", series->labels[i].key);
        add_escaped(&post->path, series->labels[i].value);
    }
    wp_buffer_printf(&post->path, "%%7D&from=%" PRId64 "&until=%" PRId64 "&spyName=wickprof",
                     payload->time_nanos, payload->time_nanos + payload->duration_nanos);

    /* Bytes cannot be expected to hold their own hash, so it is a safe boundary. */
    char boundary[32];
    snprintf(boundary, sizeof boundary, "wickprof-%016" PRIx64,
             wp_hash_bytes(0, payload->gzipped.data, payload->gzipped.size));
    begin_part(&post->body, boundary, "profile");
    wp_buffer_append(&post->body, payload->gzipped.data, payload->gzipped.size);
    begin_part(&post->body, boundary, "sample_type_config");
    add_type_config(&post->body, payload->shape);
    wp_buffer_printf(&post->body, "\r\n--%s--\r\n", boundary);
    snprintf(post->header_text, sizeof post->header_text,
             "Content-Type: multipart/form-data; boundary=%s", boundary);
    post->headers[0] = post->header_text;
}

void wp_protocol_write(enum wp_push_api api, const struct wp_series *series,
                       const struct wp_payload *payload, struct wp_post *post) {
    (api == WP_API_INGEST ? write_ingest : write_push)(series, payload, post);
}
