#include "wall/wall.h"

#include <errno.h>
#include <wickprof.h>

#include "base/futex.h"
#include "base/random.h"
#include "host/own_thread.h"
#include "host/sample.h"
#include "wall/thread_probe.h"

struct watched {
    struct wp_sighting sighting;
    struct wp_thread_slot *slot;
};

/* Mapped, because a thread that calls malloc gets an arena of the host's allocator. */
struct observer {
    uint32_t types;
    uint64_t period;
    _Atomic bool stopping;
    bool is_awaited;                        /* this round is for a read, or is the last */
    struct watched watched[WP_MAX_THREADS]; /* by the index of the thread's record */
    struct wp_lookout lookout;
};

static struct observer *current;
static struct wp_own_thread observing;
/* Outside the observer, because wp_wall_look_now does not exclude a stop. */
static _Atomic uint32_t wakings, answered;
static _Atomic bool counts_threads;

static void count_without_stack(struct wp_sampling *sampling, struct wp_store *store,
                                const struct wp_thread *thread, const char *name,
                                enum wp_run_state state, uint64_t time, uint64_t elapsed) {
    struct wp_counter_key key = {.group = WP_GROUP_WALL, .state = state};
    wp_handle counter;
    wp_sample_begin(sampling, store);
    do
        key.stack = wp_sample_marker(sampling, state == WP_STATE_RUNNABLE ? WP_MARK_NO_CORE
                                                                          : WP_MARK_UNKNOWN);
    while (!(counter = wp_sample_finish(sampling, thread, key, 0, name)));
    wp_sample_add_over(store, thread, counter, 0, time, WP_MAX(time, elapsed));
}

/* The time that it runs comes from its CPU samples. `elapsed` is 0 in the first round. */
static void count_wall(struct observer *observer, struct wp_store *store,
                       const struct wp_thread *thread, struct wp_sighting *sighting,
                       const struct wp_sighting *before, uint64_t now, uint64_t elapsed) {
    bool has_run = before->cpu_time != sighting->cpu_time;
    const struct wp_sighting *sleeper = sighting->since                                 ? sighting
                                        : before->since && before->tid == sighting->tid ? before
                                                                                        : NULL;
    struct wp_thread_times times = sighting->debt.times;
    if (has_run)
        wp_thread_times(0, sighting->tid, &times);
    sighting->debt.looked_at = sighting->debt.looked_at ?: now - elapsed;
    uint64_t queued = wp_sleep_debt_update(&sighting->debt, &times, now);
    uint64_t slept = sleeper || !elapsed ? wp_sleep_debt_take(&sighting->debt) : 0;
    if (elapsed && slept)
        wp_sample_add_over(store, thread, sleeper->counter, has_run, slept, slept);
    if (elapsed && queued)
        count_without_stack(&observer->lookout.sampling, store, thread, sighting->name,
                            WP_STATE_RUNNABLE, queued, elapsed);
    /* No later look may come, to find a sleep for what is owed. */
    if (observer->is_awaited && sighting->debt.owed > (int64_t)observer->period)
        count_without_stack(&observer->lookout.sampling, store, thread, sighting->name,
                            WP_STATE_SLEEPING, wp_sleep_debt_take(&sighting->debt), elapsed);
}

static void look_at(struct observer *observer, struct wp_store *store, uint32_t index, uint64_t now,
                    uint64_t elapsed) {
    struct watched *watched = &observer->watched[index];
    struct wp_thread *thread = wp_thread_table[index];
    const struct wp_sighting before = watched->sighting;
    bool seen = thread && thread->state >= WP_THREAD_FOUND && !thread->ours &&
                wp_thread_probe(&observer->lookout, store, thread, now, &watched->sighting);
    if (seen && (observer->types & WICK_WALL))
        count_wall(observer, store, thread, &watched->sighting, &before, now, elapsed);
    if (!(observer->types & WICK_THREADS))
        return;
    if (!watched->slot)
        watched->slot = wp_store_slot(store, index);
    if (watched->slot) {
        uint64_t since = watched->sighting.since;
        watched->slot->waited = !since ? 0 : since < now ? now - since : 1;
        watched->slot->counter = seen ? watched->sighting.counter : 0;
    }
}

static void *observe(void *argument) {
    struct observer *observer = argument;
    struct wp_store *store = wp_process->store;
    wp_own_thread_isolate_files();
    uint64_t previous = wp_now();
    for (bool first = true;; first = false) {
        uint32_t asked = wakings;
        bool last = observer->stopping;
        observer->is_awaited = last || asked != answered;
        uint64_t now = wp_now();
        uint32_t count = WP_MIN(wp_thread_table_used, (uint32_t)WP_MAX_THREADS);
        for (uint32_t index = 0; index < count; index++)
            look_at(observer, store, index, now, first ? 0 : now - previous);
        previous = now;
        if (atomic_exchange(&answered, asked) != asked)
            wp_futex_wake(&answered);
        if (last)
            return NULL;
        /* At random, so as not to fall into step with a host that works in a rhythm. */
        uint64_t pause = observer->period / 2 + wp_random(wp_thread_random()) % observer->period;
        wp_futex_wait(&wakings, asked, pause);
    }
}

static void stop(void) {
    if (!current)
        return;
    counts_threads = false;
    current->stopping = true;
    wakings++;
    wp_futex_wake(&wakings);
    wp_own_thread_join(&observing);
    struct observer *ended = current;
    current = NULL; /* first, or a child that is forked meanwhile would unmap it again */
    wp_pages_free(ended, sizeof *ended);
}

static void await_round(void) {
    uint32_t asked = ++wakings;
    wp_futex_wake(&wakings);
    uint64_t limit = wp_now() + WP_SECOND;
    for (uint32_t seen; (int32_t)((seen = answered) - asked) < 0 && wp_now() < limit;)
        wp_futex_wait(&answered, seen, 100 * WP_MILLISECOND);
}

void wp_wall_look_now(void) {
    if (counts_threads)
        await_round();
}

int wp_wall_configure(uint32_t types, uint32_t hz) {
    if (current && current->types == types)
        return 0;
    stop();
    if (!types)
        return 0;
    struct observer *observer = wp_pages_private(NULL, sizeof *observer);
    if (!observer)
        return -ENOMEM;
    observer->types = types;
    observer->period = WP_SECOND / hz;
    int result = wp_own_thread_start(&observing, observe, observer);
    if (result) {
        wp_pages_free(observer, sizeof *observer);
        return result;
    }
    current = observer;
    counts_threads = types & WICK_THREADS;
    await_round();
    return 0;
}

void wp_wall_forked(void) {
    counts_threads = false;
    if (current)
        wp_pages_free(current, sizeof *current);
    current = NULL;
}
