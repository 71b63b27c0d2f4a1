#include "reader/net/routes.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "pprof/codec.h"
#include "pprof/vocabulary.h"
#include "reader/analysis/measures.h"
#include "reader/net/fitting.h"
#include "reader/net/pages.h"
#include "reader/net/query.h"
#include "reader/net/served_totals.h"
#include "reader/net/task.h"
#include "reader/output/formats.h"

#define ROOT "/debug/pprof/"
#define TEXT "text/plain; charset=utf-8"
#define HTML "text/html; charset=utf-8"

enum { DEFAULT_CPU_SECONDS = 30, MAX_SECONDS = 3600 };

static void close_window(struct wp_request *request) {
    wp_cursor_close(request->cursor);
    wp_profile_free(request->profile);
    request->cursor = NULL;
    request->profile = NULL;
}

void wp_request_free(struct wp_request *request) {
    close_window(request);
    wp_buffer_free(&request->response.body);
}

size_t wp_request_size(const struct wp_request *request) {
    const struct wp_profile *profile = request->profile;
    enum { BYTES_FOR_AN_ENTRY = 100 }; /* roughly, with its values or name and its index */
    if (!profile)
        return request->response.body.size;
    return profile->frames.count * sizeof *profile->frames.items +
           (profile->samples.count + profile->locations.count + profile->strings.count) *
               BYTES_FOR_AN_ENTRY;
}

void wp_request_refuse(struct wp_request *request, int status, const char *format, ...) {
    char text[sizeof(struct wp_error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    wp_request_free(request);
    request->response = (struct wp_http_response){.status = status, .content_type = TEXT};
    wp_text_make_safe(text);
    wp_buffer_printf(&request->response.body, "%s\n", text);
}

static void shape_into(const struct wp_request *request, const struct wp_profile *recorded,
                       uint32_t types, bool subtract, struct wp_profile *to) {
    /* A scraper subtracts one cumulative profile from the next, label set by label set. */
    struct wp_shaping shaping = {
        .shape = request->shape,
        .types = types,
        .subtract = subtract,
        .id_labels = request->options->id_labels || request->as_text,
        .moment_labels = request->as_text || (request->seconds && !(types & WP_GAUGE_TYPES)),
    };
    wp_go_profile_add(&shaping, recorded, to);
}

/* Adds what the source holds to the request's profile. */
static int take(struct wp_request *request, uint32_t types, bool subtract, struct wp_error *error) {
    struct wp_source *source = request->host->source;
    struct wp_profile *recorded;
    int result =
        source->read(source, request->cursor, request->types | WP_READ_SCAN, &recorded, error);
    if (result)
        return result;
    if (request->shape)
        shape_into(request, recorded, types, subtract, request->profile);
    wp_profile_free(recorded);
    return 0;
}

/* Under the state's lock. */
static int take_totals(struct wp_request *request, struct wp_cursor **cursor,
                       struct wp_served_totals **totals, struct wp_error *error) {
    struct wp_source *source = request->host->source;
    struct wp_profile *recorded = NULL,
                      *change = wp_go_profile_new(request->shape, WP_EVERY_TYPE, request->options);
    int result = change && (*cursor || (*cursor = wp_cursor_open()))
                     ? source->read(source, *cursor, request->types, &recorded, error)
                     : wp_fail(error, ENOMEM, "out of memory");
    if (result || !change) {
        wp_profile_free(change);
        return result;
    }
    shape_into(request, recorded, request->types & ~WP_GAUGE_TYPES, false, change);
    shape_into(request, recorded, request->types & WP_GAUGE_TYPES, false, request->profile);
    wp_profile_free(recorded);
    wp_fit_for_server(&request->profile);
    if (!(request->profile->failed |= change->failed)) {
        wp_served_totals_update(totals, request->shape, change, &request->profile);
        wp_cursor_advance(*cursor);
    }
    wp_profile_free(change);
    if (request->profile->failed) { /* the totals may have part of the change, so begin anew */
        wp_served_totals_free(*totals);
        wp_cursor_close(*cursor);
        *totals = NULL;
        *cursor = NULL;
    }
    return 0;
}

static int take_answer(struct wp_request *request, struct wp_error *error) {
    if (request->as_text || request->seconds || !(request->types & ~WP_GAUGE_TYPES)) {
        int result = take(request, request->types, false, error);
        if (!result && !request->as_text)
            wp_fit_for_server(&request->profile);
        return result;
    }
    struct wp_net_state *state = request->host->state;
    size_t group = (size_t)(request->shape - wp_go_profiles);
    pthread_mutex_lock(&state->scraping);
    int result = take_totals(request, &state->scraped[group], &state->served[group], error);
    pthread_mutex_unlock(&state->scraping);
    return result;
}

static void warn_of_types_off(struct wp_profile *profile, uint32_t off) {
    char names[256];
    wp_types_format(off, names, sizeof names);
    if (off)
        wp_profile_add_comment(profile, WP_COMMENT_WARNING "%s is off. " WP_HOW_TO_TURN_ON, names,
                               names);
}

/* Says which types are off, and opens the profile on a column that is not. */
static void describe_columns(struct wp_request *request, uint32_t ever, uint32_t running) {
    struct wp_profile *profile = request->profile;
    uint32_t off = request->types & ~running;
    warn_of_types_off(profile, off);
    if (!strcmp(request->name, "allocs")) {
        profile->default_column = wp_profile_add_string(profile, "alloc_space");
        ever &= WP_ALLOC_TYPES;
    }
    if (off & ~ever)
        for (const struct wp_go_profile_column *column = request->shape->columns; column->name;
             column++)
            if (ever & 1u << column->from)
                profile->default_column = wp_profile_add_string(profile, column->name);
}

static int write_profile(struct wp_request *request, struct wp_error *error) {
    struct wp_source *source = request->host->source;
    struct wp_http_response *response = &request->response;
    uint32_t ever, running;
    source->types(source, &ever, &running);
    bool has_data = request->seconds ? request->cursor != NULL : (ever & request->types) != 0;
    int result = has_data ? take_answer(request, error) : 0;
    if (result)
        return result;
    struct wp_profile *profile = request->profile;

    /* Go stamps a CPU profile with its start and any other with its end. To Parca, a duration
     * means a delta. */
    bool is_cpu = request->types == WICK_CPU;
    if (!is_cpu)
        profile->time_nanos += profile->duration_nanos;
    if (!has_data || !request->seconds)
        profile->duration_nanos = request->seconds * WP_SECOND;
    describe_columns(request, ever, running);
    wp_go_profile_give_addresses(profile);
    if (profile->failed)
        return wp_fail(error, ENOMEM, "out of memory");

    if (request->as_text) {
        wp_page_stacks(request->name, profile, &response->body);
        return 0;
    }
    response->content_type = "application/octet-stream";
    snprintf(response->file_name, sizeof response->file_name, "%s%s.pb.gz", request->name,
             request->seconds && !is_cpu ? "-delta" : "");
    return wp_profile_encode(profile, true, &response->body, error);
}

/* As `report -t` would: the usual type if it is among them, and else the first. */
static void open_on_named_types(struct wp_request *request) {
    struct wp_source *source = request->host->source;
    struct wp_profile *profile = request->profile;
    struct wp_measure measures[WP_MAX_COLUMNS];
    uint32_t ever, running;
    source->types(source, &ever, &running);
    int usual = wp_preferred_type(ever);
    if (usual >= 0 && !(request->types & 1u << usual) && wp_measures_list(profile, measures))
        profile->default_column = profile->columns[measures[0].column].type;
    warn_of_types_off(profile, request->named_types & ~running);
}

static int write_flame_graph(struct wp_request *request, struct wp_error *error) {
    const struct wp_net_host *host = request->host;
    const struct wp_format *format = NULL;
    int result = wp_format_named(strchr(request->name, '.') ?: "html", &format, error)
                     ?: host->source->read(host->source, request->cursor,
                                           request->types | WP_READ_SCAN, &request->profile, error);
    if (result)
        return result;
    open_on_named_types(request);
    request->response.content_type = format->content_type;
    return format->write(request->profile, request->options, &request->response.body, error);
}

void wp_request_finish(struct wp_request *request) {
    struct wp_error error;
    if (request->shape ? write_profile(request, &error) : write_flame_graph(request, &error))
        wp_request_refuse(request, 500, "Could not make the profile: %s", error.text);
    close_window(request);
}

/* The cursor takes care of the counters. Go subtracts gauges too, so they start out negative. */
static int open_window(struct wp_request *request, struct wp_error *error) {
    if (!(request->cursor = wp_cursor_open()))
        return wp_fail(error, ENOMEM, "out of memory");
    int64_t asked = (int64_t)wp_now();
    int result = take(request, request->types & WP_GAUGE_TYPES, true, error);
    if (result)
        return result;
    wp_cursor_advance(request->cursor);
    /* The window opened at some point of that read, which can be slow. */
    int64_t now = (int64_t)wp_now();
    int64_t age = (int64_t)wp_clock(CLOCK_REALTIME) - wp_cursor_passed(request->cursor)->time;
    request->due = now - WP_MIN(WP_MAX(age, 0), now - asked) + request->seconds * WP_SECOND;
    return 0;
}

/* These two return false once they have refused the request. */
static bool read_window(struct wp_request *request) {
    char text[32];
    bool is_cpu = request->shape == &wp_go_profiles[WP_GROUP_CPU];
    bool has_seconds = wp_query_value(request->target, "seconds", text, sizeof text);
    request->seconds = has_seconds ? wp_query_number(text) : 0;
    request->as_text = request->shape && !is_cpu &&
                       wp_query_value(request->target, "debug", text, sizeof text) &&
                       wp_query_number(text);
    if (is_cpu && !has_seconds)
        request->seconds = DEFAULT_CPU_SECONDS;
    if ((has_seconds && !request->seconds) || request->seconds > MAX_SECONDS)
        wp_request_refuse(request, 400, "seconds must be a whole number from 1 to %d", MAX_SECONDS);
    else if (has_seconds && request->as_text)
        wp_request_refuse(request, 400, "seconds and debug cannot be used together");
    return request->response.status == 200;
}

static bool read_types(struct wp_request *request, uint32_t ever) {
    char list[256];
    struct wp_error error;
    /* A search for leaks pauses the process, so a graph has them only if they are named. */
    request->types = request->shape ? request->shape->types : WICK_ALL;
    if (request->shape)
        return true;
    if (wp_query_value(request->target, "types", list, sizeof list)) {
        if (wp_types_parse(list, &request->types, &error)) {
            wp_request_refuse(request, 400, "%s", error.text);
            return false;
        }
        request->named_types =
            request->types == WICK_ALL ? 0 : request->types & ~wp_types_implied(list);
    }
    wp_types_format(request->types, list, sizeof list);
    if (!(request->types & ever))
        wp_request_refuse(request, 404, "There is nothing to draw: %s is off. " WP_HOW_TO_TURN_ON,
                          list, list);
    return request->response.status == 200;
}

static bool begin_profile(struct wp_request *request) {
    struct wp_source *source = request->host->source;
    struct wp_error error = {"out of memory"};
    uint32_t ever, running;
    source->types(source, &ever, &running);
    if (!read_window(request) || !read_types(request, ever))
        return true;
    bool waits = request->seconds && (request->types & running || !request->shape);
    if ((request->shape && !(request->profile = wp_go_profile_new(request->shape, WP_EVERY_TYPE,
                                                                  request->options))) ||
        (waits && open_window(request, &error))) {
        wp_request_refuse(request, 500, "Could not make the profile: %s", error.text);
        return true;
    }
    if (!waits)
        wp_request_finish(request);
    return !waits;
}

static bool is_route(const struct wp_request *request, const char *name) {
    return !strncmp(request->target, ROOT, strlen(ROOT)) &&
           wp_query_path_is(request->target + strlen(ROOT), name);
}

static bool find_profile(struct wp_request *request) {
    const struct {
        const char *name;
        const struct wp_go_profile *shape;
    } others[] = {{"allocs", &wp_go_profiles[WP_GROUP_HEAP]},
                  {"threads", &wp_go_profiles[WP_GROUP_THREADS]},
                  {"flamegraph", NULL},
                  {"flamegraph.svg", NULL}};
    for (size_t i = 0; i < WP_GROUPS + WP_COUNT(others); i++) {
        bool own = i < WP_GROUPS;
        request->name = own ? wp_go_profiles[i].group->route : others[i - WP_GROUPS].name;
        request->shape = own ? &wp_go_profiles[i] : others[i - WP_GROUPS].shape;
        if (is_route(request, request->name))
            return true;
    }
    return false;
}

bool wp_request_begin(struct wp_request *request) {
    struct wp_http_response *response = &request->response;
    const char *target = request->target, *query = strchr(target, '?');
    *response = (struct wp_http_response){.status = 200, .content_type = TEXT};
    if (find_profile(request))
        return begin_profile(request);

    if (is_route(request, "cmdline")) {
        wp_page_command_line(request->host, request->options, &response->body);
    } else if (is_route(request, "symbol")) {
        const char *addresses = request->posted ? request->posted : query ? query + 1 : "";
        wp_page_symbols(request->host->source, addresses, &response->body);
    } else if (is_route(request, "") || wp_query_path_is(target, "/") ||
               wp_query_path_is(target, "/debug/pprof")) {
        response->content_type = HTML;
        wp_page_index(request->host->source, is_route(request, "") ? "" : ROOT, &response->body);
    } else {
        wp_request_refuse(request, 404, "Unknown profile");
    }
    return true;
}
