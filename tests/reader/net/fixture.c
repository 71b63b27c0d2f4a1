#include "reader/net/fixture.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/log.h"
#include "reader/net/receiver.h"
#include "reader/net/task.h"
#include "support/shell.h"

enum { MAX_ROWS = 50000 };

struct wp_options options;
struct fake fake;
_Thread_local bool in_source;

static struct row {
    enum wp_type type;
    char *stack, *labels;
    int64_t value;
} rows[MAX_ROWS];
static size_t row_count;
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct wp_net *net;
static struct wp_net_state state;
static char log_text[1 << 16];

void pause_source(void) {
    pthread_mutex_lock(&lock);
}

void resume_source(void) {
    pthread_mutex_unlock(&lock);
}

void count(enum wp_type type, const char *stack, const char *labels, int64_t value) {
    cr_assert(row_count < MAX_ROWS);
    pause_source();
    rows[row_count++] = (struct row){type, strdup(stack), strdup(labels), value};
    resume_source();
}

static uint32_t add_frame(struct wp_profile *profile, const char *name) {
    if (name[0] == '[')
        return wp_profile_add_named_location(profile, name, strlen(name));
    struct wp_mapping mapping = {
        .limit = UINT64_C(1) << 47,
        .file = wp_profile_add_string(profile, "/no/such/program"),
        .has_functions = true,
    };
    struct wp_function function = {.name = wp_profile_add_string(profile, name)};
    struct wp_line line = {.function = wp_profile_add_function(profile, &function)};
    return wp_profile_add_location(profile, wp_profile_add_mapping(profile, &mapping),
                                   wp_hash_bytes(0, name, strlen(name)) >> 18, &line,
                                   name[0] != '?');
}

static int64_t *add_row(struct wp_profile *profile, const struct row *row) {
    uint32_t frames[1024], *leaf = frames + WP_COUNT(frames);
    struct wp_label labels[64], *label = labels;
    for (char *rest = strdupa(row->stack); rest && *rest;)
        *--leaf = add_frame(profile, strsep(&rest, ";"));
    for (char *rest = strdupa(row->labels); rest && *rest; label++) {
        *label = (struct wp_label){.key = wp_profile_add_string(profile, strsep(&rest, "="))};
        const char *value = strsep(&rest, ",");
        if (value[0] == '#')
            label->number = strtoll(value + 1, NULL, 10);
        else
            label->text = wp_profile_add_string(profile, value);
    }
    return wp_profile_add_sample(profile, leaf, (size_t)(frames + WP_COUNT(frames) - leaf), labels,
                                 (size_t)(label - labels));
}

static int read_source(struct wp_source *source, struct wp_cursor *cursor, uint32_t types,
                       struct wp_profile **result, struct wp_error *error) {
    if (fake.fails)
        return wp_fail(error, EIO, "the source broke");
    in_source = true;
    struct wp_profile *profile = *result = wp_profile_new();
    for (unsigned type = 0; type < WP_TYPE_COUNT; type++)
        if (types & fake.ever & 1u << type)
            wp_profile_add_column(profile, wp_type_info[type].name, wp_type_info[type].unit);
    wp_profile_add_comment(profile, "hz=250");
    int64_t now = (int64_t)wp_clock(CLOCK_REALTIME);
    const struct wp_mark *passed = wp_cursor_passed(cursor);
    profile->time_nanos = cursor ? passed->time : now - 100 * WP_SECOND;
    profile->duration_nanos = now - profile->time_nanos;

    pause_source();
    static int64_t seen[MAX_ROWS];
    for (size_t i = 0; i < row_count; i++) {
        int column = wp_profile_find_column(profile, wp_type_info[rows[i].type].name);
        int64_t before = i < passed->values.count ? passed->values.items[i] : 0,
                change = rows[i].value - before;
        seen[i] = column < 0 || (WP_GAUGE_TYPES & 1u << rows[i].type) ? before : rows[i].value;
        if (column >= 0 && change)
            add_row(profile, &rows[i])[column] += change;
    }
    if (cursor)
        wp_cursor_mark(cursor, seen, row_count, now);
    resume_source();
    in_source = false;
    (void)source;
    return 0;
}

static void get_types(struct wp_source *source, uint32_t *ever, uint32_t *running) {
    (void)source;
    *ever = fake.ever;
    *running = fake.running;
}

/* The linker sends src/reader/net's calls here, so that they can be counted. */
struct wp_cursor *__real_wp_cursor_open(void), *__wrap_wp_cursor_open(void);
void __real_wp_cursor_close(struct wp_cursor *cursor),
    __wrap_wp_cursor_close(struct wp_cursor *cursor);
void __real_wp_cursor_advance(struct wp_cursor *cursor),
    __wrap_wp_cursor_advance(struct wp_cursor *cursor);

struct wp_cursor *__wrap_wp_cursor_open(void) {
    struct wp_cursor *cursor = __real_wp_cursor_open();
    if (cursor)
        cursor->passed.time = (int64_t)wp_clock(CLOCK_REALTIME) - fake.age;
    fake.open_cursors += cursor != NULL;
    return cursor;
}

void __wrap_wp_cursor_close(struct wp_cursor *cursor) {
    __real_wp_cursor_close(cursor);
    fake.open_cursors -= cursor != NULL;
}

void __wrap_wp_cursor_advance(struct wp_cursor *cursor) {
    __real_wp_cursor_advance(cursor);
    for (size_t i = 0; i < WP_GROUPS; i++)
        if (cursor == state.scraped[i])
            return;
    fake.advances++;
}

static bool name_address(struct wp_source *source, uint64_t address, struct wp_buffer *name) {
    (void)source;
    wp_buffer_puts(name, address == 0x1000 ? "first" : "second\nline");
    return address == 0x1000 || address == 0x2abc;
}

static struct wp_source source = {get_types, read_source, name_address};
struct wp_net_host host = {
    .source = &source, .state = &state, .program = &(struct wp_net_program){.name = "my app"}};

static void keep_message(enum wp_log_level level, const char *message) {
    (void)level;
    pause_source();
    size_t used = strlen(log_text);
    snprintf(log_text + used, sizeof log_text - used, "%s\n", message);
    resume_source();
}

const char *logged(void) {
    static char copy[sizeof log_text];
    pause_source();
    memcpy(copy, log_text, sizeof copy);
    resume_source();
    return copy;
}

void set(const char *option, const char *format, ...) {
    char value[WP_LIST_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(value, sizeof value, format, arguments);
    va_end(arguments);
    struct wp_error error;
    cr_assert(!wp_options_set(&options, option, value, WP_IN_LIBRARY, &error), "%s", error.text);
}

void start_net(void) {
    struct wp_error error;
    cr_assert(!wp_net_start(&host, &options, &net, &error), "%s", error.text);
}

void pause_net(void) {
    wp_net_stop(net);
    net = NULL;
}

void stop_net(void) {
    pause_net();
    wp_net_state_clear(&state);
    cr_assert_eq(fake.open_cursors, 0);
}

const char *refusal(void) {
    static struct wp_error error;
    struct wp_net *none;
    cr_assert(wp_net_start(&host, &options, &none, &error) < 0 && !none);
    return error.text;
}

void set_up(void) {
    enter_loopback_scratch();
    wp_options_init(&options);
    wp_log_set_sink(keep_message);
    fake.ever = fake.running = WP_EVERY_TYPE;
}

void tear_down(void) {
    wp_net_stop(net);
    leave_scratch();
}
