#include "cli/driver/driver_source.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/start_thread.h"
#include "cli/driver/driver_total.h"
#include "pprof/comments.h"
#include "pprof/vocabulary.h"

enum { GLANCE_MS = 100, TEXT_BATCH = 1 << 20 };

/* A spy sees nothing while it starts, so reads in quick succession share a round. */
#define SHORTEST_ROUND (500 * WP_MILLISECOND)
#define LONGEST_ROUND (300 * WP_SECOND)
/* A spy that came before the interpreter was ready does not look again. So until there are samples
 * the rounds are short: this long at first, and then twice as long each time. */
#define FIRST_ROUND (250 * WP_MILLISECOND)
#define LONGEST_WAIT (10 * WP_SECOND)

struct driver {
    struct wp_source source;
    struct wp_tool *tool;
    pthread_t thread;
    int wake;

    /* The thread's own. */
    bool running;
    uint64_t round_began, round_limit, next_start, retry_delay;
    ino_t executable;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool started, finishing, finished, has_ending;
    int64_t stopped_at; /* a tool can take a second to end */
    int wait_status;
    int start_result;
    struct wp_error start_error;
    uint64_t asked, answered; /* requests to bring the total up to date */
    struct wp_driver_total total;
};

static bool has_samples(const struct driver *driver) {
    return driver->total.merge.sum && driver->total.merge.sum->samples.count;
}

/* 0 once the process has ended. */
static ino_t executable_of(pid_t pid) {
    char path[64];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/exe", (int)pid);
    return stat(path, &status) ? 0 : status.st_ino;
}

static int begin_round(struct driver *driver, struct wp_error *error) {
    driver->executable = executable_of(driver->tool->target);
    driver->round_began = wp_now();
    int result = wp_tool_start(driver->tool, error);
    driver->running = !result;
    return result;
}

static void take_samples(struct driver *driver) {
    struct wp_profile *part;
    struct wp_error error;
    int result = wp_tool_take(driver->tool, &part, &error);
    pthread_mutex_lock(&driver->lock);
    if (!result && part->samples.count)
        driver->round_limit = LONGEST_ROUND;
    if (!result)
        result = wp_driver_total_add(&driver->total, part, &error);
    driver->total.until =
        WP_MAX(driver->stopped_at ?: (int64_t)wp_clock(CLOCK_REALTIME), driver->total.until);
    pthread_mutex_unlock(&driver->lock);
    if (result && result != -ENODATA)
        wp_log(WP_LOG_WARNING, "some of %s's samples are lost: %s", wp_tool_name(driver->tool),
               error.text);
}

static void end_round(struct driver *driver) {
    wp_tool_stop(driver->tool);
    driver->running = false;
    take_samples(driver);
}

static void tend_perf(struct driver *driver, bool alive, bool asked) {
    if (driver->running && !alive) {
        end_round(driver);
        if (executable_of(driver->tool->target) && driver->tool->last_words.size)
            wp_log(WP_LOG_WARNING, "perf has stopped: %s", driver->tool->last_words.data);
    } else if (asked || driver->tool->text.size >= TEXT_BATCH) {
        take_samples(driver);
    }
}

static void tend_spy(struct driver *driver, bool alive, bool asked) {
    uint64_t age = wp_now() - driver->round_began;
    ino_t executable = executable_of(driver->tool->target);
    bool overdue = age > driver->round_limit;
    bool replaced = executable && executable != driver->executable;
    if (driver->running && (!alive || overdue || replaced || (asked && age > SHORTEST_ROUND))) {
        end_round(driver);
        if (replaced)
            driver->round_limit = FIRST_ROUND;
        else if (overdue && driver->round_limit < LONGEST_WAIT)
            driver->round_limit *= 2;
        driver->retry_delay =
            alive ? 0 : WP_MIN(2 * driver->retry_delay + 50 * WP_MILLISECOND, LONGEST_WAIT);
        driver->next_start = wp_now() + driver->retry_delay;
    }
    struct wp_error error;
    if (!driver->running && executable && wp_now() >= driver->next_start &&
        begin_round(driver, &error)) {
        wp_log(WP_LOG_WARNING, "%s", error.text);
        driver->next_start = wp_now() + LONGEST_WAIT;
    }
}

static void *work(void *argument) {
    struct driver *driver = argument;
    int result = begin_round(driver, &driver->start_error);
    pthread_mutex_lock(&driver->lock);
    driver->total.began = driver->total.until = (int64_t)wp_clock(CLOCK_REALTIME);
    driver->start_result = result;
    driver->started = true;
    while (!result && !driver->finishing) {
        uint64_t request = driver->asked;
        bool asked = request != driver->answered;
        pthread_cond_broadcast(&driver->changed);
        pthread_mutex_unlock(&driver->lock);
        bool alive = wp_tool_attend(driver->tool, driver->wake, asked ? 0 : GLANCE_MS);
        eventfd_t wakes;
        eventfd_read(driver->wake, &wakes);
        (wp_tool_streams(driver->tool) ? tend_perf : tend_spy)(driver, alive, asked);
        pthread_mutex_lock(&driver->lock);
        driver->answered = request;
    }
    pthread_mutex_unlock(&driver->lock);
    end_round(driver);
    pthread_mutex_lock(&driver->lock);
    driver->finished = true;
    pthread_cond_broadcast(&driver->changed);
    pthread_mutex_unlock(&driver->lock);
    return NULL;
}

static void get_types(struct wp_source *source, uint32_t *ever, uint32_t *running) {
    *ever = *running = 1U << ((struct driver *)source)->total.type;
}

static int read_profile(struct wp_source *source, struct wp_cursor *cursor, uint32_t types,
                        struct wp_profile **profile, struct wp_error *error) {
    struct driver *driver = (struct driver *)source;
    pthread_mutex_lock(&driver->lock);
    uint64_t request = ++driver->asked;
    eventfd_write(driver->wake, 1);
    while (driver->started && !driver->finished && driver->answered < request)
        pthread_cond_wait(&driver->changed, &driver->lock);
    *profile = NULL;
    if (!cursor || wp_driver_total_mark(&driver->total, cursor))
        *profile = wp_driver_total_since(&driver->total, wp_cursor_passed(cursor), types);
    if (*profile && driver->has_ending)
        wp_comments_note_ending(*profile, driver->wait_status);
    if (*profile && driver->finished && !has_samples(driver))
        wp_profile_add_comment(*profile,
                               WP_COMMENT_WARNING "%s took no samples. The program may have been "
                                                  "idle, brief, or not one that it can read.%s%s",
                               wp_tool_name(driver->tool),
                               driver->tool->last_words.size ? " It said: " : "",
                               driver->tool->last_words.size ? driver->tool->last_words.data : "");
    pthread_mutex_unlock(&driver->lock);
    return *profile ? 0 : wp_fail(error, ENOMEM, "out of memory");
}

static bool name_address(struct wp_source *source, uint64_t address, struct wp_buffer *name) {
    (void)source, (void)address, (void)name;
    return false; /* a driver's profiles have names only */
}

struct wp_source *wp_driver_source_new(struct wp_tool *tool) {
    struct driver *driver = malloc(sizeof *driver);
    int wake = driver ? eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) : -1;
    if (wake < 0) {
        free(driver);
        return NULL;
    }
    int64_t now = (int64_t)wp_clock(CLOCK_REALTIME);
    *driver = (struct driver){
        .source = {get_types, read_profile, name_address},
        .tool = tool,
        .wake = wake,
        .round_limit = FIRST_ROUND,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .total = {.type = tool->type, .began = now, .until = now},
    };
    return &driver->source;
}

int wp_driver_source_start(struct wp_source *source, struct wp_error *error) {
    struct driver *driver = (struct driver *)source;
    int code = wp_start_thread(&driver->thread, work, driver);
    if (code)
        return wp_fail(error, code, "cannot start a thread: %s", strerror(code));
    pthread_mutex_lock(&driver->lock);
    while (!driver->started)
        pthread_cond_wait(&driver->changed, &driver->lock);
    pthread_mutex_unlock(&driver->lock);
    *error = driver->start_error;
    return driver->start_result;
}

void wp_driver_source_finish(struct wp_source *source) {
    struct driver *driver = (struct driver *)source;
    pthread_mutex_lock(&driver->lock);
    driver->finishing = true;
    driver->stopped_at = (int64_t)wp_clock(CLOCK_REALTIME);
    eventfd_write(driver->wake, 1);
    pthread_mutex_unlock(&driver->lock);
    if (driver->started)
        pthread_join(driver->thread, NULL);
}

void wp_driver_source_note_ending(struct wp_source *source, int wait_status) {
    struct driver *driver = (struct driver *)source;
    pthread_mutex_lock(&driver->lock);
    driver->has_ending = true;
    driver->wait_status = wait_status;
    pthread_mutex_unlock(&driver->lock);
}

void wp_driver_source_free(struct wp_source *source) {
    struct driver *driver = (struct driver *)source;
    close(driver->wake);
    wp_merge_free(&driver->total.merge);
    free(driver);
}
