/* The API's calls that hand a profile to the caller. */
#include <errno.h>
#include <stdlib.h>
#include <wickprof.h>

#include "agent/call.h"
#include "agent/net_thread.h"
#include "agent/state.h"
#include "host/own_thread.h"

struct wick_reader {
    uint32_t types; /* with WP_READ_ flags */
    bool is_delta;
    struct wp_source *source; /* that the cursor is in; another after a fork */
    struct wp_cursor *cursor;
    const struct wp_reader_table *module;
};

struct request {
    struct wick_reader *reader;
    const char *format;
    const struct wp_reader_table *module;
    struct wp_profile *profile;
    struct wp_buffer bytes;
};

int wick_reader_open(struct wick_reader **reader, uint32_t types, uint32_t flags) {
    if (!reader || !types || (types & ~WP_EVERY_TYPE) ||
        (flags & ~(WICK_READER_DELTA | WICK_READER_ADDRESSES)))
        return wp_call_refuse(EINVAL, "a reader needs WICK_ types, and only WICK_READER_ flags");
    struct wp_call call;
    wp_call_begin(&call);
    if ((*reader = malloc(sizeof **reader)))
        **reader = (struct wick_reader){
            .types = types | WP_READ_SCAN | (flags & WICK_READER_ADDRESSES ? WP_READ_ADDRESSES : 0),
            .is_delta = flags & WICK_READER_DELTA};
    return wp_call_end(&call, *reader ? 0 : -ENOMEM);
}

void wick_reader_close(struct wick_reader *reader) {
    if (reader && reader->cursor)
        reader->module->wp_cursor_close(reader->cursor);
    free(reader);
}

void wick_free(void *bytes) {
    free(bytes);
}

static int take_profile(const struct wp_reader_module *reading, void *context,
                        struct wp_error *error) {
    struct request *request = context;
    struct wick_reader *reader = request->reader;
    struct wp_source *source = reading->source;
    request->module = reading->module;
    if (!(reader->types & wp_agent.ever & WP_EVERY_TYPE))
        return wp_fail(error, ENODATA, "none of the reader's types was ever started");
    if (reader->is_delta && reader->source != source) {
        reader->module = reading->module;
        reader->module->wp_cursor_close(reader->cursor);
        reader->cursor = reader->module->wp_cursor_open();
        reader->source = reader->cursor ? source : NULL;
        if (!reader->cursor)
            return -ENOMEM;
    }
    return source->read(source, reader->cursor, reader->types, &request->profile, error)
               ?: reading->module->wp_filter_apply(&request->profile, &wp_agent.options, error);
}

static int take_bytes(const struct wp_reader_module *reading, void *context,
                      struct wp_error *error) {
    struct request *request = context;
    const struct wp_format *format = NULL;
    return reading->module->wp_format_named(request->format ?: "pprof", &format, error) ?: take_profile(reading, context, error)
        ?: format->write(request->profile, &wp_agent.options, &request->bytes, error);
}

static int conclude(struct request *request, int result) {
    if (!result && request->reader->cursor)
        request->module->wp_cursor_advance(request->reader->cursor);
    if (request->profile)
        request->module->wp_profile_free(request->profile);
    return result;
}

int wick_reader_read(struct wick_reader *reader, const char *format, void **bytes, size_t *size) {
    if (!reader || !bytes || !size)
        return wp_call_refuse(EINVAL, "reader, bytes or size is NULL");
    struct wp_call call;
    wp_call_begin(&call);
    struct request request = {.reader = reader, .format = format};
    int result = wp_reader_module_run(take_bytes, &request, &call.error);
    if (!result && !wp_buffer_reserve(&request.bytes, 0)) /* an empty text is not NULL */
        result = -ENOMEM;
    if (result)
        wp_buffer_free(&request.bytes);
    *bytes = request.bytes.data;
    *size = request.bytes.size;
    return wp_call_end(&call, conclude(&request, result));
}

int wick_reader_walk(struct wick_reader *reader, wick_sample_fn *visit, void *user) {
    if (!reader || !visit)
        return wp_call_refuse(EINVAL, "reader or visit is NULL");
    struct wp_call call;
    wp_call_begin(&call);
    struct request request = {.reader = reader};
    int result = wp_reader_module_run(take_profile, &request, &call.error)
                     ?: request.module->wp_frames_walk(request.profile, visit, user);
    return wp_call_end(&call, conclude(&request, result));
}

struct exchange {
    struct wp_options options; /* a copy: the answer may take long, and holds no lock meanwhile */
    const struct wp_reader_table *module;
    struct wp_net_program program;
    struct wp_net_host host;
    struct wp_buffer command_line;
    const char *target;
    struct wp_http_response response;
};

static int prepare_exchange(const struct wp_reader_module *reading, void *context,
                            struct wp_error *error) {
    struct exchange *exchange = context;
    (void)error;
    exchange->options = wp_agent.options;
    exchange->module = reading->module;
    exchange->host = wp_net_thread_describe(reading, &exchange->program, &exchange->command_line);
    return 0;
}

static int answer(void *context) {
    struct exchange *exchange = context;
    return exchange->module->wp_net_answer(&exchange->host, &exchange->options, exchange->target,
                                           &exchange->response);
}

int wick_http_get(const char *target, struct wick_response *response) {
    if (!target || !response)
        return wp_call_refuse(EINVAL, "target or response is NULL");
    struct wp_call call;
    wp_call_begin(&call);
    struct exchange *exchange = calloc(1, sizeof *exchange);
    if (!exchange)
        return wp_call_end(&call, -ENOMEM);
    exchange->target = target;
    int result = wp_reader_module_run(prepare_exchange, exchange, &call.error)
                     ?: wp_own_thread_run(answer, exchange, true);
    const struct wp_http_response *given = &exchange->response;
    if (!result)
        *response = (struct wick_response){given->status, given->content_type, given->body.data,
                                           given->body.size};
    else
        wp_buffer_free(&exchange->response.body);
    wp_buffer_free(&exchange->command_line);
    free(exchange);
    return wp_call_end(&call, result);
}
