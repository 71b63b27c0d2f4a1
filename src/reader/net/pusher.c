/* Profiles wait in a queue until the server takes them. While it is full the cursor stays put, so
 * an outage of any length costs detail in time but no counts. */
#include "reader/net/pusher.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "reader/net/protocol.h"

#define DEFAULT_INTERVAL (10 * WP_SECOND)
#define FIRST_BACKOFF (500 * WP_MILLISECOND)
#define LONGEST_BACKOFF (30 * WP_SECOND)
#define BACKOFF_AT_EXIT (50 * WP_MILLISECOND)
#define PATIENCE (600 * WP_SECOND)

enum {
    MAX_QUEUED_SIZE = 8 << 20,
    MAX_QUEUED_COUNT = 256,
    BYTES_PER_SECOND = 3 << 20, /* the server allows 4 MiB */
    TRIES_AT_EXIT = 3,
};

struct wp_pusher {
    const struct wp_net_host *host;
    struct wp_source *source;
    const struct wp_options *options;
    struct wp_series series;
    struct wp_client *client;
    struct wp_cursor *cursor, **kept_cursor;
    struct wp_task task;
    int64_t interval;

    struct wp_payload *queue;
    int64_t next_send; /* to keep to the rate limit */
    _Atomic enum { UNHURRIED, ASKED, SENDING } hurry;
    _Atomic int64_t backoff; /* 0 while all is well */
    int64_t refused_since;   /* of the head of the queue */
    struct wp_error problem;
};

static int64_t now(void) {
    return (int64_t)wp_now();
}

static size_t queue_length(const struct wp_pusher *pusher) {
    size_t count = 0;
    for (const struct wp_payload *payload = pusher->queue; payload; payload = payload->next)
        count++;
    return count;
}

static bool queue_is_full(const struct wp_pusher *pusher) {
    size_t size = 0;
    for (const struct wp_payload *payload = pusher->queue; payload; payload = payload->next)
        size += payload->gzipped.capacity;
    return size >= MAX_QUEUED_SIZE || queue_length(pusher) >= MAX_QUEUED_COUNT;
}

/* Queues the whole of the change, or none of it. */
static void collect(struct wp_pusher *pusher) {
    struct wp_source *source = pusher->source;
    uint32_t ever, running;
    source->types(source, &ever, &running);
    /* A counter that has stopped may have a last change; a gauge that has is out of date. */
    uint32_t types = ever & (running | ~WP_GAUGE_TYPES);
    if (!types)
        return;

    struct wp_error error;
    struct wp_profile *recorded = NULL;
    struct wp_payload **first = &pusher->queue;
    while (*first)
        first = &(*first)->next;
    struct wp_payload **last = first;
    int result = source->read(source, pusher->cursor, types, &recorded, &error);
    for (size_t i = 0; i < WP_GROUPS && !result; i++) {
        if (types & wp_go_profiles[i].types)
            result = wp_payload_make(recorded, &wp_go_profiles[i], types, pusher->options,
                                     &pusher->series, last, &error);
        if (*last)
            last = &(*last)->next;
    }
    wp_profile_free(recorded);
    if (!result) {
        wp_cursor_advance(pusher->cursor);
        return;
    }
    wp_payload_free(*first);
    *first = NULL;
    wp_log(WP_LOG_WARNING, "push: cannot make the profiles: %s", error.text);
}

static int post_first(struct wp_pusher *pusher) {
    int status = wp_payload_keep_fresh(pusher->queue, &pusher->problem);
    if (status)
        return status;
    struct wp_post post = {0};
    wp_series_name_service(&pusher->series, pusher->options, pusher->host->program->name);
    wp_protocol_write(pusher->options->push_api, &pusher->series, pusher->queue, &post);
    status = wp_client_post(pusher->client, &post, &pusher->task, &pusher->problem);
    wp_buffer_free(&post.query);
    wp_buffer_free(&post.body);
    return status;
}

/* 400 and 413 blame the profile. 422 and 429 may blame it or the moment, so they get some time.
 * Anything else would happen to the next profile too. */
static bool is_hopeless(struct wp_pusher *pusher, int status) {
    if (status != 422 && status != 429)
        return status == 400 || status == 413;
    if (!pusher->refused_since)
        pusher->refused_since = now();
    return now() - pusher->refused_since > PATIENCE;
}

/* Returns false when the profile is still to be sent. */
static bool send_first(struct wp_pusher *pusher) {
    struct wp_payload *payload = pusher->queue;
    int status = post_first(pusher);
    if (status / 100 == 2) {
        if (pusher->backoff)
            wp_log(WP_LOG_INFO, "push: the server is taking profiles again");
    } else if (is_hopeless(pusher, status)) {
        wp_log(WP_LOG_WARNING, "push: dropped a %s profile: %s", payload->shape->group->series,
               pusher->problem.text);
    } else {
        return false;
    }
    pusher->backoff = pusher->refused_since = 0;
    pusher->next_send = now() + (int64_t)payload->plain_size * WP_SECOND / BYTES_PER_SECOND;
    pusher->queue = payload->next;
    payload->next = NULL;
    wp_payload_free(payload);
    return true;
}

/* Returns when to try again. The jitter keeps a fleet from coming back all at once. */
static int64_t back_off(struct wp_pusher *pusher) {
    if (!pusher->backoff && !pusher->task.deadline)
        wp_log(WP_LOG_WARNING, "push: %s; keeping the profiles and trying again",
               pusher->problem.text);
    int64_t longest = WP_MIN(LONGEST_BACKOFF, 3 * pusher->interval), time = now();
    pusher->backoff = WP_MIN(pusher->backoff ? 2 * pusher->backoff : FIRST_BACKOFF, longest);
    return time + pusher->backoff / 2 + time % (pusher->backoff / 2 + 1);
}

static void flush(struct wp_pusher *pusher) {
    collect(pusher);
    for (int failures = 0; pusher->queue && failures < TRIES_AT_EXIT;) {
        wp_task_sleep_until(&pusher->task, pusher->next_send);
        if (now() >= pusher->task.deadline) {
            if (!failures && !pusher->backoff)
                wp_fail(&pusher->problem, ETIMEDOUT, "push_deadline ran out");
            break;
        }
        if (!send_first(pusher)) {
            failures++;
            pusher->next_send = now() + BACKOFF_AT_EXIT;
        }
    }
    if (pusher->queue)
        wp_log(WP_LOG_WARNING, "push: profiles left unsent: %zu; %s", queue_length(pusher),
               pusher->problem.text);
}

static void *push(void *user) {
    struct wp_pusher *pusher = user;
    int64_t next_collect = now() + pusher->interval, next_try = 0;
    while (!pusher->task.deadline) {
        if (pusher->hurry == ASKED) {
            collect(pusher);
            pusher->hurry = SENDING;
        }
        if (pusher->hurry == SENDING && !pusher->queue)
            pusher->hurry = UNHURRIED;
        if (now() >= next_collect) {
            if (!queue_is_full(pusher))
                collect(pusher);
            next_collect += ((now() - next_collect) / pusher->interval + 1) * pusher->interval;
        }
        int64_t send_at = pusher->queue ? WP_MAX(next_try, pusher->next_send) : next_collect;
        if (!pusher->queue || send_at > now())
            wp_task_sleep_until(&pusher->task, WP_MIN(send_at, next_collect));
        else if (!send_first(pusher))
            next_try = back_off(pusher);
    }
    flush(pusher);
    return NULL;
}

int wp_pusher_start(const struct wp_net_host *host, const struct wp_options *options,
                    struct wp_pusher **started, struct wp_error *error) {
    struct wp_pusher *pusher = calloc(1, sizeof *pusher);
    if (!pusher)
        return wp_fail(error, ENOMEM, "out of memory");
    pusher->host = host;
    pusher->source = host->source;
    pusher->options = options;
    pusher->interval = options->interval ? (int64_t)options->interval : DEFAULT_INTERVAL;
    int result = wp_series_init(&pusher->series, options, host->program->name, error);
    if (!result)
        result = wp_client_open(options, &pusher->client, error);
    pusher->kept_cursor = host->pushed;
    pusher->cursor = host->pushed ? *host->pushed : NULL;
    if (!result && !pusher->cursor && !(pusher->cursor = wp_cursor_open()))
        result = wp_fail(error, ENOMEM, "out of memory");
    if (!result)
        result = wp_task_start(&pusher->task, "wickprof-push", push, pusher, error);
    if (result)
        wp_pusher_stop(pusher);
    else
        *started = pusher;
    return result;
}

void wp_pusher_hurry(struct wp_pusher *pusher, uint64_t patience) {
    if (pusher->backoff)
        return;
    pusher->hurry = ASKED;
    wp_task_wake(&pusher->task);
    for (int64_t limit = now() + (int64_t)patience;
         pusher->hurry && !pusher->backoff && now() < limit;)
        usleep(500);
}

void wp_pusher_stop(struct wp_pusher *pusher) {
    if (!pusher)
        return;
    wp_task_stop(&pusher->task, (int64_t)pusher->options->push_deadline);
    if (pusher->kept_cursor)
        *pusher->kept_cursor = pusher->cursor;
    else
        wp_cursor_close(pusher->cursor);
    wp_payload_free(pusher->queue);
    wp_client_close(pusher->client);
    wp_series_free(&pusher->series);
    free(pusher);
}
