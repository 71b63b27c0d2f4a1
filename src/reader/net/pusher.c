/* Profiles wait in a queue until the server takes them. While it is full the cursor stays put, so
 * an outage of any length costs detail in time but no counts. One that the server refuses for now
 * waits in a second queue, which has its own pace and holds up no other. */
#include "reader/net/pusher.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/log.h"
#include "reader/net/protocol.h"

#define DEFAULT_INTERVAL (10 * WP_SECOND)
#define FIRST_BACKOFF (500 * WP_MILLISECOND)
#define LONGEST_BACKOFF (30 * WP_SECOND)
#define BACKOFF_AT_EXIT (50 * WP_MILLISECOND)
#define PATIENCE (600 * WP_SECOND)
#define OLDEST_DATE (50 * 60 * WP_SECOND) /* the server refuses a profile that is an hour old */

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
    struct wp_net_state *state;
    struct wp_task task;
    int64_t interval;

    int64_t next_send; /* to keep to the rate limit */
    _Atomic enum { UNHURRIED, ASKED, SENDING } hurry;
    _Atomic int64_t backoff; /* 0 while all is well */
    int64_t next_try;
    int64_t refusal_backoff, next_retry; /* the same for those that were refused */
    int64_t taken_at, gave_up_at;
    struct wp_error problem;
};

static int64_t now(void) {
    return (int64_t)wp_now();
}

static size_t length_of(const struct wp_payload *queue) {
    size_t count = 0;
    for (; queue; queue = queue->next)
        count++;
    return count;
}

static bool is_full(const struct wp_payload *queue) {
    size_t size = 0;
    for (const struct wp_payload *payload = queue; payload; payload = payload->next)
        size += payload->gzipped.capacity;
    return size >= MAX_QUEUED_SIZE || length_of(queue) >= MAX_QUEUED_COUNT;
}

static struct wp_payload **end_of(struct wp_payload **queue) {
    while (*queue)
        queue = &(*queue)->next;
    return queue;
}

static struct wp_payload *take_first(struct wp_payload **queue) {
    struct wp_payload *first = *queue;
    *queue = first->next;
    first->next = NULL;
    return first;
}

static void drop(struct wp_payload *payload, const char *why) {
    wp_log(WP_LOG_WARNING, "push: dropped a %s profile: %s", payload->shape->group->series, why);
    wp_payload_free(payload);
}

/* While the server takes others, those that it refuses make way. If it takes none, counts wait. */
static bool make_room(struct wp_pusher *pusher) {
    struct wp_net_state *state = pusher->state;
    while (is_full(state->refused) && state->refused->refused_since < pusher->taken_at)
        drop(take_first(&state->refused), "the server has refused too many like it");
    return !is_full(state->unsent) && !is_full(state->refused);
}

/* The server shows one profile for each series and millisecond, and takes others for copies. This
 * gives the first millisecond from `time` on that is later than all that were given before. */
static int64_t claim_date(struct wp_pusher *pusher, int64_t time) {
    _Atomic int64_t *latest = pusher->host->last_stamp ?: &pusher->state->last_stamp;
    int64_t too_late = (int64_t)wp_clock(CLOCK_REALTIME) + 60 * WP_SECOND; /* it was set back */
    int64_t last = *latest, next;
    time -= time % WP_MILLISECOND;
    do
        next = last < time || last > too_late ? time : last + WP_MILLISECOND;
    while (!atomic_compare_exchange_weak(latest, &last, next));
    return next;
}

/* Anywhere in its first interval, since processes that share no memory may have begun together. */
static void choose_date(struct wp_pusher *pusher, struct wp_profile *profile) {
    int64_t span = WP_MAX(WP_MIN(profile->duration_nanos, pusher->interval), 1);
    uint64_t chance = wp_hash_word(wp_hash_word(0, wp_now()), (uint64_t)getpid());
    profile->time_nanos =
        claim_date(pusher, profile->time_nanos + (int64_t)(chance % (uint64_t)span));
}

/* Queues the whole of the change, or none of it. */
static void collect(struct wp_pusher *pusher) {
    struct wp_source *source = pusher->source;
    uint32_t ever, running;
    source->types(source, &ever, &running);
    /* A counter that has stopped may have a last change; a gauge that has is out of date. A scan
     * for leaks pauses the process, so no timer asks for one. */
    uint32_t types = ever & (running | ~WP_GAUGE_TYPES) & ~WICK_UNREACHABLE_SPACE;
    if (ever & WP_WALL_OUTSIDE) /* a series costs the server, and nobody asked for this one */
        types &= ~(WICK_WALL | WP_WALL_OUTSIDE);
    if (!types)
        return;

    struct wp_error error;
    struct wp_profile *recorded = NULL;
    struct wp_payload **first = end_of(&pusher->state->unsent), **last = first;
    int result = source->read(source, pusher->state->pushed, types, &recorded, &error);
    if (!result)
        choose_date(pusher, recorded);
    for (size_t i = 0; i < WP_GROUPS && !result; i++) {
        if ((types & wp_go_profiles[i].types) && wp_group_info[i].series)
            result = wp_payload_make(recorded, &wp_go_profiles[i], types, pusher->options,
                                     &pusher->series, last, &error);
        if (*last)
            last = &(*last)->next;
    }
    wp_profile_free(recorded);
    if (!result) {
        wp_cursor_advance(pusher->state->pushed);
        return;
    }
    wp_payload_free(*first);
    *first = NULL;
    wp_log(WP_LOG_WARNING, "push: cannot make the profiles: %s", error.text);
}

/* A gateway's error may come after the server has stored the profile, and the server's own after it
 * has stored some of its series. */
static bool may_have_stored(int status) {
    return status == -ECONNABORTED || status == 422 || status == 429 || status >= 500;
}

static int post(struct wp_pusher *pusher, struct wp_payload *payload) {
    if (!payload->may_be_stored) {
        int64_t oldest = (int64_t)wp_clock(CLOCK_REALTIME) - OLDEST_DATE;
        int result = payload->time_nanos < oldest
                         ? wp_payload_redate(payload, claim_date(pusher, oldest), &pusher->problem)
                         : 0;
        if (result)
            return result;
        wp_series_name_service(&pusher->series, pusher->options, pusher->host->program->name);
        memcpy(payload->service, pusher->series.service, sizeof payload->service);
    }
    struct wp_post post = {0};
    wp_protocol_write(pusher->options->push_api, &pusher->series, payload, &post);
    int status = wp_client_post(pusher->client, &post, &pusher->task, &pusher->problem);
    wp_buffer_free(&post.query);
    wp_buffer_free(&post.body);
    payload->may_be_stored |= may_have_stored(status);
    return status;
}

static int64_t longer(const struct wp_pusher *pusher, int64_t backoff) {
    return WP_MIN(backoff ? 2 * backoff : FIRST_BACKOFF,
                  WP_MIN(LONGEST_BACKOFF, 3 * pusher->interval));
}

/* The jitter keeps a fleet from coming back all at once. */
static int64_t time_after(int64_t backoff) {
    int64_t time = now();
    return time + backoff / 2 + time % (backoff / 2 + 1);
}

static void warn_of_retry(const struct wp_pusher *pusher) {
    if (!pusher->task.deadline)
        wp_log(WP_LOG_WARNING, "push: %s; keeping the profiles and trying again",
               pusher->problem.text);
}

/* If the server takes nothing at all, the fault may not be the profile's, and few are given up. */
static bool is_hopeless(const struct wp_pusher *pusher, const struct wp_payload *payload) {
    return now() - payload->refused_since > PATIENCE &&
           (pusher->taken_at > payload->refused_since || now() - pusher->gave_up_at > PATIENCE);
}

static void set_aside(struct wp_pusher *pusher, struct wp_payload *payload) {
    bool is_first = !payload->refused_since && !pusher->state->refused;
    if (is_first)
        warn_of_retry(pusher);
    if (is_first || payload->refused_since) {
        pusher->refusal_backoff = longer(pusher, pusher->refusal_backoff);
        pusher->next_retry = time_after(pusher->refusal_backoff);
    }
    payload->refused_since = payload->refused_since ?: now();
    if (is_hopeless(pusher, payload)) {
        pusher->gave_up_at = now();
        drop(payload, pusher->problem.text);
    } else {
        *end_of(&pusher->state->refused) = payload;
    }
}

/* 400 and 413 blame the profile. 422 and 429 may blame it or the moment, so they get some time.
 * Anything else would happen to the next profile too. Returns false unless that was progress. */
static bool send_next(struct wp_pusher *pusher) {
    struct wp_net_state *state = pusher->state;
    bool is_retry = !state->unsent;
    struct wp_payload **queue = is_retry ? &state->refused : &state->unsent;
    if (!*queue)
        return false;
    int status = post(pusher, *queue);
    bool is_bad = status == 400 || status == 413, is_refused = status == 422 || status == 429;
    if (status / 100 != 2 && !is_bad && !is_refused) {
        if (!pusher->backoff)
            warn_of_retry(pusher);
        pusher->backoff = longer(pusher, pusher->backoff);
        pusher->next_try = time_after(pusher->backoff);
        return false;
    }
    struct wp_payload *payload = take_first(queue);
    pusher->next_send = now() + (int64_t)payload->plain_size * WP_SECOND / BYTES_PER_SECOND;
    if (is_refused) {
        set_aside(pusher, payload);
    } else if (is_bad) {
        drop(payload, pusher->problem.text);
    } else {
        if (!pusher->task.deadline && (pusher->backoff || (is_retry && !state->refused)))
            wp_log(WP_LOG_INFO, "push: the server is taking profiles again");
        if (is_retry)
            pusher->refusal_backoff = 0;
        pusher->taken_at = now();
        wp_payload_free(payload);
    }
    pusher->backoff = 0;
    return !(is_refused && is_retry);
}

static void flush(struct wp_pusher *pusher) {
    const struct wp_net_state *state = pusher->state;
    bool has_all = false, was_failing = pusher->backoff;
    for (int failures = 0; failures < TRIES_AT_EXIT;) {
        if (!has_all && (has_all = make_room(pusher)))
            collect(pusher);
        if (!state->unsent && !state->refused)
            return;
        wp_task_sleep_until(&pusher->task, pusher->next_send);
        if (now() >= pusher->task.deadline) {
            if (!failures && !was_failing && !state->refused)
                wp_fail(&pusher->problem, ETIMEDOUT, "push_deadline ran out");
            break;
        }
        if (!send_next(pusher)) {
            failures++;
            pusher->next_send = now() + BACKOFF_AT_EXIT;
        }
    }
    size_t left = length_of(state->unsent) + length_of(state->refused);
    if (left && !pusher->host->starts_again)
        wp_log(WP_LOG_WARNING, "push: profiles left unsent: %zu; %s", left, pusher->problem.text);
}

static int64_t next_sending(const struct wp_pusher *pusher) {
    int64_t time = WP_MAX(pusher->next_try, pusher->next_send);
    if (pusher->state->unsent)
        return time;
    return pusher->state->refused ? WP_MAX(time, pusher->next_retry) : INT64_MAX;
}

static void *push(void *user) {
    struct wp_pusher *pusher = user;
    int64_t next_collect = now() + pusher->interval;
    while (!pusher->task.deadline) {
        if (pusher->hurry == ASKED) {
            collect(pusher);
            pusher->hurry = SENDING;
        }
        if (pusher->hurry == SENDING && !pusher->state->unsent)
            pusher->hurry = UNHURRIED;
        if (now() >= next_collect) {
            if (make_room(pusher))
                collect(pusher);
            next_collect += ((now() - next_collect) / pusher->interval + 1) * pusher->interval;
        }
        int64_t send_at = next_sending(pusher);
        if (send_at > now())
            wp_task_sleep_until(&pusher->task, WP_MIN(send_at, next_collect));
        else
            send_next(pusher);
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
    pusher->state = host->state;
    pusher->options = options;
    pusher->interval = options->interval ? (int64_t)options->interval : DEFAULT_INTERVAL;
    int result = wp_series_init(&pusher->series, options, host->program->name, error);
    if (!result)
        result = wp_client_open(options, &pusher->client, error);
    if (!result && !host->state->pushed && !(host->state->pushed = wp_cursor_open()))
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
    wp_client_close(pusher->client);
    wp_series_free(&pusher->series);
    free(pusher);
}
