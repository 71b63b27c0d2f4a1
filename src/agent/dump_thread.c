#include "agent/dump_thread.h"

#include "agent/background.h"
#include "agent/messages.h"
#include "agent/net_thread.h"
#include "agent/reader_module.h"
#include "agent/recorders.h"
#include "agent/state.h"
#include "base/futex.h"
#include "host/own_thread.h"

#define SEARCH_PERIOD (20 * WP_MILLISECOND)
#define COPY_PERIOD WP_SECOND
#define LONGEST_STANDSTILL (5 * WP_SECOND)

enum { WAKE = 1, DUMP = 2, LAST_DUMP = 4, LAST_PUSH = 8, QUIT = 16 };

static struct wp_own_thread thread;
static _Atomic bool exists;
static _Atomic uint32_t requests, finished;
static _Atomic uint64_t interval;
static _Atomic bool searches, copies;

static void request(uint32_t what) {
    requests |= what;
    wp_futex_wake(&requests);
}

static void wake(void) {
    request(WAKE);
}

void wp_dump_thread_request_dump(void) {
    request(DUMP);
}

static void dump(bool is_last, uint32_t flags) {
    struct wp_error error;
    if (is_last ? wp_reader_module_dump_last(&error) : wp_reader_module_dump(NULL, flags, &error))
        wp_log(WP_LOG_ERROR, "%s", error.text);
}

static void finish(uint32_t asked) {
    if ((asked & LAST_DUMP) && wp_background_write_files())
        dump(true, 0);
    else if (wp_recorders_need_copying())
        wp_reader_module_catch_up(NULL);
    if (wp_net_thread_is_on()) {
        wp_lock(&wp_agent.control_lock);
        wp_net_thread_stop();
        wp_unlock(&wp_agent.control_lock);
    }
}

void wp_dump_thread_finish_here(void) {
    finish(LAST_DUMP);
}

static void *work(void *unused) {
    for (uint64_t last_timed = wp_now(), next_copy = last_timed + COPY_PERIOD;;) {
        uint32_t asked = atomic_exchange(&requests, 0);
        uint64_t now = wp_now(), period = interval;
        bool is_due = period && now - last_timed >= period;
        if (is_due || !period) /* stay on the beat, unless a whole one was missed */
            last_timed = period && now - last_timed < 2 * period ? last_timed + period : now;
        if (is_due || (asked & DUMP))
            dump(false, asked & DUMP ? WP_READ_SCAN : 0);
        if (asked & (LAST_DUMP | LAST_PUSH))
            finish(asked);
        if (searches)
            wp_recorders_search();
        if (copies &&
            now >= next_copy) { /* for readers in other processes, at 1% of a core or less */
            wp_reader_module_catch_up(NULL);
            next_copy = now + WP_MAX(COPY_PERIOD, 100 * (wp_now() - now));
        }
        wp_messages_deliver();
        if (asked & (LAST_DUMP | LAST_PUSH)) {
            finished = 1;
            wp_futex_wake(&finished);
        }
        /* The process is about to end, and must not do so in the middle of another dump. */
        for (uint32_t seen; (asked & LAST_DUMP) && !((seen = requests) & QUIT);)
            wp_futex_wait(&requests, seen, WP_FOREVER);
        if (asked & (LAST_DUMP | QUIT))
            break;
        now = wp_now();
        uint64_t pause =
            !period ? WP_FOREVER : last_timed + period - WP_MIN(now, last_timed + period);
        if (searches || copies)
            pause = WP_MIN(pause, searches ? SEARCH_PERIOD : COPY_PERIOD);
        wp_futex_wait(&requests, 0, pause);
    }
    return unused;
}

int wp_dump_thread_assign(struct wp_dump_thread_duties duties) {
    interval = duties.interval;
    searches = duties.searches_for_threads;
    copies = duties.copies_samples;
    int result = 0;
    if (exists && duties.needed) {
        wake();
    } else if (exists) {
        wp_messages_set_courier(NULL);
        request(QUIT);
        wp_own_thread_join(&thread);
        exists = false;
    } else if (duties.needed) {
        requests &= DUMP;
        result = wp_own_thread_start(&thread, work, NULL);
        exists = !result;
        wp_messages_set_courier(exists ? wake : NULL);
    }
    return result;
}

bool wp_dump_thread_finish(bool only_pushes) {
    if (!exists || pthread_equal(thread.handle, pthread_self()))
        return false;
    finished = 0;
    uint64_t for_push = wp_net_thread_is_on() ? wp_agent.options.push_deadline : 0;
    request(only_pushes ? LAST_PUSH : LAST_DUMP);
    wp_own_thread_await(&thread, &finished, LONGEST_STANDSTILL + for_push);
    return true;
}

void wp_dump_thread_forked(void) {
    exists = false;
    requests = 0;
}
