#include "reader/collect/sleepers.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>

#include "pprof/vocabulary.h"
#include "reader/collect/sleepers_stacks.h"
#include "reader/collect/store_stacks.h"

#define OWN_THREAD_PREFIX "wickprof"
#define WORTH_A_WARNING (20 * WP_MILLISECOND)

struct round {
    struct wp_store_reader *reader;
    struct wp_sighting_aids aids;
    uint64_t now, before; /* this look and the one before; 0 if what threads have is not ours */
    int64_t to_epoch;
    bool is_unfolded;
};

static bool counts_wall(const struct wp_store_reader *reader) {
    uint32_t types = reader->snapshot.store->types_running;
    return (types & WP_WALL_OUTSIDE) && !(types & WICK_WALL);
}

bool wp_sleepers_are_wanted(const struct wp_store_reader *reader) {
    const struct wp_store *store = reader->snapshot.store;
    return (store->types_running & (WICK_CPU | WP_WALL_OUTSIDE | WICK_WALL | WICK_OPEN_WAITS)) &&
           store->ending != WP_EXECUTING;
}

/* A sleep is one sample, and one that goes on is exact. */
static void add_wall(const struct round *round, uint32_t sample, uint64_t time, uint64_t from,
                     uint64_t until, bool is_exact) {
    struct wp_totals *totals = round->reader->totals;
    if (!time || !counts_wall(round->reader))
        return;
    totals->figures[WP_GROUP_WALL] += !is_exact;
    wp_totals_add_estimate(totals, sample, WP_WALL, wp_bounded(time),
                           is_exact ? 0 : (double)time * (double)time);
    wp_totals_place(
        totals, sample, WP_WALL,
        (struct wp_time_range){(int64_t)from + round->to_epoch, (int64_t)until + round->to_epoch},
        wp_bounded(time));
}

static void warn_if_hidden(const struct round *round, const struct wp_seen_thread *thread,
                           uint64_t slept) {
    if (thread->is_hidden && slept > WORTH_A_WARNING && counts_wall(round->reader))
        wp_profile_add_comment(round->reader->totals->all, WP_COMMENT_WARNING
                               "Sleeps have no stacks, and deadlocks go unseen, in a process that "
                               "wickprof may not trace: run it as root. `-t default,wall` gets the "
                               "stacks from inside.");
}

static void catch_up(const struct round *round, struct wp_seen_thread *thread, uint64_t until) {
    if (!thread->is_asleep || until <= thread->counted_until)
        return;
    add_wall(round, thread->sample, until - thread->counted_until, thread->counted_until, until,
             true);
    warn_if_hidden(round, thread, until - thread->counted_until);
    thread->counted_until = thread->debt.looked_at = until;
}

static struct round begin_round(struct wp_store_reader *reader) {
    /* The same for as long as nobody sets the clock, so that one sleep stays one moment. */
    static __thread int64_t to_epoch;
    uint64_t now = wp_now();
    int64_t offset = (int64_t)(wp_clock(CLOCK_REALTIME) - now);
    if (llabs(offset - to_epoch) > WP_MILLISECOND)
        to_epoch = offset;
    return (struct round){reader, .now = now, .before = reader->sleepers.looked_at,
                          .to_epoch = to_epoch};
}

void wp_sleepers_catch_up(struct wp_store_reader *reader, bool has_ended) {
    const uint64_t longest_guess = 100 * WP_MILLISECOND;
    struct round round = begin_round(reader);
    /* On average, a sleep has lasted for half of the time that nobody saw. */
    uint64_t unseen = has_ended ? WP_MIN((round.now - round.before) / 2, longest_guess) : 0;
    for (size_t i = 0; i < reader->sleepers.threads.count; i++)
        catch_up(&round, &reader->sleepers.threads.items[i], round.before + unseen);
}

static void read_name(const struct wp_store_reader *reader, struct wp_seen_thread *thread) {
    char name[32] = "";
    if (wp_thread_file(reader->pid, thread->tid, "comm", name, sizeof name))
        memcpy(thread->name, name, sizeof thread->name - 1);
    thread->is_ours = thread->tid != reader->pid &&
                      !strncmp(thread->name, OWN_THREAD_PREFIX, strlen(OWN_THREAD_PREFIX));
}

/* The last of its numbers is the one in its own namespace. */
static pid_t own_tid_of(const struct wp_store_reader *reader, pid_t tid) {
    char text[4096];
    if (reader->snapshot.store->pid == reader->pid ||
        !wp_thread_file(reader->pid, tid, "status", text, sizeof text))
        return tid;
    char *at = strstr(text, "\nNSpid:");
    for (at = at ? at + strlen("\nNSpid:") : NULL; at && *at == '\t';)
        tid = (pid_t)strtol(at, &at, 10);
    return tid;
}

static int by_tid(const void *left, const void *right) {
    return ((const struct wp_seen_thread *)left)->tid - ((const struct wp_seen_thread *)right)->tid;
}

/* The kernel's times run from the fork, so they include those before the profile or an exec. What
 * it had queued by then is not known, but for what does not fit into the time since. */
static void discount_earlier_times(const struct round *round, struct wp_seen_thread *thread) {
    const uint64_t *used = round->reader->snapshot.store->used_before;
    struct wp_thread_times now, *before = &thread->debt.times;
    wp_thread_times(round->reader->pid, thread->tid, &now);
    before->ran = WP_MIN(used[WP_USED_USER] + used[WP_USED_KERNEL], now.ran);
    uint64_t passed = round->now - round->before;
    uint64_t room = passed - WP_MIN(now.ran - before->ran, passed);
    before->queued = now.queued - WP_MIN(room, now.queued);
}

/* A new thread counts from the look before. That is too much for it, but makes up for those that
 * come and go unseen. */
static void list_threads(struct round *round) {
    struct wp_store_reader *reader = round->reader;
    __typeof__(&reader->sleepers.threads) threads = &reader->sleepers.threads;
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/task", (int)reader->pid);
    DIR *tasks = opendir(path);
    size_t known = threads->count;
    for (size_t i = 0; i < known; i++)
        threads->items[i].is_listed = false;
    for (const struct dirent *entry; tasks && (entry = readdir(tasks));) {
        struct wp_seen_thread fresh = {.tid = (pid_t)strtol(entry->d_name, NULL, 10),
                                       .is_listed = true,
                                       .debt.looked_at = round->before ?: round->now};
        struct wp_seen_thread *seen =
            known ? bsearch(&fresh, threads->items, known, sizeof fresh, by_tid) : NULL;
        if (seen)
            seen->is_listed = true;
        if (seen || fresh.tid <= 0)
            continue;
        fresh.own_tid = own_tid_of(reader, fresh.tid);
        read_name(reader, &fresh);
        if (!round->before)
            wp_thread_times(reader->pid, fresh.tid, &fresh.debt.times);
        else if (fresh.tid == reader->pid && !reader->is_new_process)
            discount_earlier_times(round, &fresh);
        reader->totals->all->failed |= !wp_vec_push(threads, fresh);
    }
    if (tasks)
        closedir(tasks);
    if (threads->count > known)
        qsort(threads->items, threads->count, sizeof *threads->items, by_tid);
}

static bool are_same(const struct wp_thread_times *a, const struct wp_thread_times *b) {
    return a->turns == b->turns && a->ran == b->ran;
}

bool wp_sleeper_lies_still(const struct wp_store_reader *reader,
                           const struct wp_seen_thread *thread) {
    struct wp_thread_times times;
    wp_thread_times(reader->pid, thread->tid, &times);
    return are_same(&times, &thread->debt.times);
}

bool wp_sleeper_sleeps_on(const struct wp_store_reader *reader,
                          const struct wp_seen_thread *thread) {
    struct wp_sleep_call call;
    return wp_thread_sight(reader->pid, thread->tid, &call) == WP_SEEN_ASLEEP &&
           wp_sleeper_lies_still(reader, thread);
}

static bool unfold(struct round *round) {
    return round->is_unfolded = round->is_unfolded || wp_store_reader_unfold(round->reader);
}

static void count_wait_for_core(struct round *round, const struct wp_seen_thread *thread,
                                uint64_t time, uint64_t from) {
    struct wp_store_reader *reader = round->reader;
    reader->totals->figures[WP_FIGURE_CORE_WAIT] += reader->totals->has_left ? 0 : time;
    if (!time || !counts_wall(reader) || !unfold(round))
        return;
    uint32_t location = wp_marker_location(reader->totals->all, WP_MARK_NO_CORE), sample;
    struct wp_sighted seen = {.thread.tid = thread->own_tid,
                              .state = WP_STATE_RUNNABLE,
                              .locations = &location,
                              .depth = 1};
    memcpy(seen.thread.name, thread->name, sizeof thread->name);
    if (wp_store_stacks_sighting(reader, &seen, &sample))
        add_wall(round, sample, time, WP_MIN(from, round->now - WP_MIN(time, round->now)),
                 round->now, true);
}

/* Returns whether it is asleep. */
static bool look_at(struct round *round, struct wp_seen_thread *thread) {
    struct wp_store_reader *reader = round->reader;
    struct wp_thread_times times;
    bool has_times = wp_thread_times(reader->pid, thread->tid, &times);
    if (thread->is_asleep && has_times && are_same(&times, &thread->debt.times))
        return true;
    /* One that is woken looks the same until it gets a core. */
    uint64_t awake =
        has_times ? times.ran + times.queued - thread->debt.times.ran - thread->debt.times.queued
                  : 0;
    catch_up(round, thread, WP_MIN(round->before, round->now - WP_MIN(awake, round->now)));
    bool was_asleep = thread->is_asleep;
    thread->is_asleep = false;
    if (!has_times && thread->debt.times.turns) /* it has just ended */
        return false;
    uint64_t from = thread->debt.looked_at;
    count_wait_for_core(round, thread, wp_sleep_debt_update(&thread->debt, &times, round->now),
                        from);
    if (!(reader->snapshot.store->types_running & (WP_WALL_OUTSIDE | WICK_OPEN_WAITS)))
        return false;
    struct wp_sleep_call call;
    enum wp_sight sight = wp_thread_sight(reader->pid, thread->tid, &call);
    /* That wait lasts until we look, so it stands for none of the sleeps before it. */
    if (sight == WP_SEEN_ASLEEP && wp_sleeper_awaits_us_at_exit(reader, &round->aids, &call))
        sight = WP_SEEN_AWAKE;
    if (sight == WP_SEEN_AWAKE && was_asleep && has_times) {
        uint64_t rest = wp_sleep_debt_take(&thread->debt);
        add_wall(round, thread->sample, rest, from, from + rest, false);
    }
    if (sight == WP_SEEN_AWAKE || !unfold(round))
        return false;
    read_name(reader, thread);
    struct wp_seen_wait wait;
    if (thread->is_ours ||
        !wp_sleeper_describe(reader, &round->aids, thread, sight == WP_SEEN_ASLEEP ? &call : NULL,
                             &wait, &thread->sample))
        return false;
    bool goes_on = wait.kind == thread->wait.kind && wait.object == thread->wait.object &&
                   wait.sequence == thread->wait.sequence;
    uint64_t slept = wp_sleep_debt_take(&thread->debt);
    wait.since = wait.since ?: round->now;
    if (!goes_on || (!wait.sequence && !thread->wait.deadlock))
        thread->wait = wait;
    thread->wait.ran = times.ran;
    thread->is_asleep = true;
    thread->is_hidden = sight != WP_SEEN_ASLEEP;
    warn_if_hidden(round, thread, slept);
    thread->counted_until = round->now;
    add_wall(round, thread->sample, slept, WP_MIN(from, round->now - WP_MIN(slept, round->now)),
             round->now, false);
    return true;
}

/* A thread that is killed stirs and then vanishes, and its wait must outlast that. Its note says
 * so. One that has no note can leave a deadlock in no other way. */
static bool still_waits(struct round *round, const struct wp_seen_thread *thread) {
    const struct wp_seen_wait *wait = &thread->wait;
    if (thread->is_asleep || !wait->kind)
        return wait->kind;
    if (!wait->sequence)
        return wait->deadlock && thread->debt.times.ran < wait->ran + WP_SECOND;
    const struct wp_wait_note *note =
        unfold(round) ? wp_sleeper_note(round->reader, wait->slot) : NULL;
    return note && note->sequence == wait->sequence && note->tid == thread->own_tid;
}

static void look_at_each(struct round *round) {
    struct wp_sleepers *sleepers = &round->reader->sleepers;
    size_t kept = 0;
    sleepers->is_still = true;
    for (size_t i = 0; i < sleepers->threads.count; i++) {
        struct wp_seen_thread *thread = &sleepers->threads.items[i];
        if (!thread->is_listed) {
            catch_up(round, thread, round->before);
            thread->is_asleep = false;
        } else if (!thread->is_ours) {
            sleepers->is_still &= look_at(round, thread);
        }
        if (!still_waits(round, thread))
            thread->wait = (struct wp_seen_wait){0};
        if (thread->is_listed || thread->wait.kind)
            sleepers->threads.items[kept++] = *thread;
    }
    sleepers->threads.count = kept;
}

void wp_sleepers_begin(struct wp_store_reader *reader) {
    const struct wp_store *store = reader->snapshot.store;
    struct round round = begin_round(reader);
    reader->sleepers.process = (struct wp_foreign){.pid = reader->pid, .own_code = store->own_code};
    /* A process that began under us has only our times; the first look at another only notes them.
     */
    int64_t began = (int64_t)reader->start_time - round.to_epoch;
    if (store->is_from_start && began > 0)
        reader->sleepers.looked_at = WP_MIN((uint64_t)began, round.now);
}

void wp_sleepers_look(struct wp_store_reader *reader) {
    struct wp_sleepers *sleepers = &reader->sleepers;
    if (!wp_sleepers_are_wanted(reader))
        return;
    struct round round = begin_round(reader);
    clockid_t clock;
    uint64_t cpu_time = clock_getcpuclockid(reader->pid, &clock) ? 0 : wp_cpu_clock(clock);
    if (!sleepers->is_still || !cpu_time || cpu_time != sleepers->cpu_time) {
        list_threads(&round);
        look_at_each(&round);
    }
    sleepers->cpu_time = cpu_time;
    sleepers->looked_at = round.now;
    wp_sighting_aids_free(&round.aids);
    wp_foreign_rest(&sleepers->process);
    if (round.is_unfolded)
        wp_store_reader_fold(reader);
}

void wp_sleepers_free(struct wp_store_reader *reader) {
    wp_foreign_free(&reader->sleepers.process, wp_sleeper_unpin, reader);
    wp_sleepers_forget_names(&reader->sleepers);
    free(reader->sleepers.threads.items);
}
