#include "reader/collect/unsampled.h"

#include <dirent.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/task_facts.h"
#include "pprof/vocabulary.h"
#include "reader/collect/store_stacks.h"

#define OWN_THREAD_PREFIX "wickprof"

/* What a gap must exceed. Each timer's samples are off by less than a period, either way. */
static int64_t tolerance(const struct wp_totals *totals, uint64_t used, uint64_t timers,
                         double deviations) {
    enum { LEAST_PERIODS = 5 };
    double period = (double)WP_MAX(WP_SECOND / WP_MAX(totals->hz, 1u), wp_tick());
    double deviation = sqrt(fmin((double)timers, (double)used / period));
    return wp_whole(period * fmax(LEAST_PERIODS, 1 + deviations * deviation));
}

static void add(struct wp_totals *totals, struct wp_store_reader *reader,
                const struct wp_thread_key *thread, int64_t time) {
    uint32_t sample;
    if (time <= 0 || !wp_store_stacks_named(totals, reader, thread, WP_FRAME_UNSAMPLED, &sample))
        return;
    int64_t since = reader ? reader->cpu.explained_until : totals->reaped_until;
    struct wp_time_range when = {since
                                     ?: (int64_t)(reader ? reader->start_time : totals->start_time),
                                 (int64_t)wp_clock(CLOCK_REALTIME)};
    wp_totals_add(totals, sample, WP_CPU, time);
    wp_totals_place(totals, sample, WP_CPU, when, time);
}

static bool blocks_samples(const struct wp_task_facts *facts) {
    const uint64_t both = WP_SIGNAL_BIT(SIGPROF) | WP_SIGNAL_BIT(SIGVTALRM);
    return (facts->blocked & both) == both;
}

static uint64_t time_before(const struct wp_cpu_account *account, pid_t tid) {
    for (size_t i = 0; i < account->deaf_threads.count; i++)
        if (account->deaf_threads.items[i].tid == tid)
            return account->deaf_threads.items[i].time;
    return 0;
}

/* Such as io_uring's workers. Returns how much of the gap they explain, and says whether every
 * other thread is asleep. */
static int64_t add_deaf_threads(struct wp_store_reader *reader, int64_t gap, bool *is_at_rest) {
    enum { MOST_THREADS = 1024 };
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task", (int)reader->pid);
    DIR *tasks = opendir(path);
    __typeof__(reader->cpu.deaf_threads) found = {0};
    int64_t explained = 0;
    *is_at_rest = tasks;
    for (const struct dirent *entry;
         tasks && found.count < MOST_THREADS && (entry = readdir(tasks));) {
        struct wp_thread_key thread = {.tid = (int32_t)strtol(entry->d_name, NULL, 10)};
        struct wp_task_facts facts;
        if (thread.tid <= 0 || !wp_thread_facts(reader->pid, thread.tid, &facts))
            continue;
        /* Twice, since any thread blocks them for a moment now and then. */
        if (!blocks_samples(&facts) || !wp_thread_facts(reader->pid, thread.tid, &facts) ||
            !blocks_samples(&facts)) {
            *is_at_rest &= facts.state != 'R' && facts.state != 'D';
            continue;
        }
        uint64_t before = WP_MIN(time_before(&reader->cpu, thread.tid), facts.cpu_time);
        int64_t time = WP_MIN((int64_t)(facts.cpu_time - before), gap - explained);
        memcpy(thread.name, facts.name, sizeof thread.name);
        if (strncmp(thread.name, OWN_THREAD_PREFIX, strlen(OWN_THREAD_PREFIX)) != 0)
            add(reader->totals, reader, &thread, time);
        explained += time;
        (void)wp_vec_push(&found, ((struct wp_deaf_thread){thread.tid, facts.cpu_time}));
    }
    if (tasks)
        closedir(tasks);
    free(reader->cpu.deaf_threads.items);
    reader->cpu.deaf_threads = found;
    return explained;
}

static uint64_t clock_of(const struct wp_store_reader *reader, bool has_ended) {
    const struct wp_store *store = reader->snapshot.store;
    clockid_t clock;
    uint64_t now =
        !has_ended && !clock_getcpuclockid(reader->pid, &clock) ? wp_cpu_clock(clock) : 0;
    /* After an exec, the clock goes on for another program. */
    return now && store->ending != WP_EXECUTING ? now : store->cpu_at_end;
}

static int64_t gap_of(const struct wp_store_reader *reader, uint64_t used) {
    int64_t gap = (int64_t)(used - reader->cpu.origin - reader->snapshot.store->cpu_counted -
                            reader->cpu.explained);
    return used && gap < WP_LARGEST_VALUE ? WP_MAX(gap, (int64_t)0) : 0;
}

/* A long system call is sampled only when it returns. So while a thread runs, only that part of a
 * gap counts which has lasted. */
static int64_t lasting_part(struct wp_cpu_account *account, int64_t gap) {
    enum { LONGEST_CALL_SECONDS = 10 };
    uint64_t now = wp_now();
    int64_t least = account->least_gap = WP_MIN(account->least_gap, gap);
    if (now < account->least_until)
        return 0;
    account->least_until = now + LONGEST_CALL_SECONDS * WP_SECOND;
    account->least_gap = gap;
    return least;
}

static void explain(struct wp_store_reader *reader, int64_t gap, int64_t certain, int64_t tolerated,
                    bool has_ended) {
    enum { RESTS_FOR_EACH_LOOK = 100 };
    struct wp_cpu_account *account = &reader->cpu;
    uint64_t start = wp_now();
    if ((certain <= tolerated && start < account->next_look) || !wp_store_reader_unfold(reader))
        return;
    bool is_at_rest = false;
    int64_t explained = has_ended ? 0 : add_deaf_threads(reader, gap, &is_at_rest);
    if (is_at_rest) /* anew, in case a call has returned meanwhile */
        certain = WP_MIN(gap, gap_of(reader, clock_of(reader, false)));
    if (certain - explained > tolerated) {
        add(reader->totals, reader, NULL, certain - explained);
        explained = certain;
    }
    wp_store_reader_fold(reader);
    account->explained += (uint64_t)explained;
    if (explained)
        account->explained_until = (int64_t)wp_clock(CLOCK_REALTIME);
    account->least_gap -= WP_MIN(account->least_gap, explained);
    account->next_look = start + (wp_now() - start) * RESTS_FOR_EACH_LOOK;
}

void wp_unsampled_look(struct wp_store_reader *reader, bool has_ended) {
    struct wp_totals *totals = reader->totals;
    struct wp_cpu_account *account = &reader->cpu;
    const struct wp_store *store = reader->snapshot.store;
    uint64_t origin = store->cpu_origin, used = origin ? clock_of(reader, has_ended) : 0;
    if (origin != account->origin)
        account->explained = 0;
    account->origin = origin;
    totals->hz = store->hz ?: totals->hz;
    bool is_last = has_ended || store->ending != WP_RUNNING;
    int64_t gap = gap_of(reader, used), lasting = lasting_part(account, gap);
    int64_t tolerated = tolerance(totals, used, store->cpu_timers, is_last ? 1 : 3);
    if (gap > (account->deaf_threads.count ? 0 : tolerated))
        explain(reader, gap, is_last ? gap : lasting, tolerated, has_ended);
    if (has_ended) {
        totals->cpu_of_ended += store->cpu_counted + account->explained;
        totals->timers_of_ended += store->cpu_timers;
    }
}

/* A process may have turned cpu off for a while, and wall and threads cost a thread of our own. */
static bool is_comparable(const struct wp_totals *totals) {
    return (totals->types_ever & ~totals->types_ever_off & WICK_CPU) &&
           !(totals->types_inside & WP_OBSERVED_TYPES);
}

void wp_unsampled_add_reaped(struct wp_totals *totals, uint64_t reaped, bool is_last) {
    int64_t gap = (int64_t)(reaped - totals->cpu_of_ended);
    /* Many looks give chance many tries. Once one has proved a gap, the last takes all the rest. */
    int64_t tolerated = is_last && totals->reaped_until
                            ? 0
                            : tolerance(totals, reaped, totals->timers_of_ended, is_last ? 1 : 3);
    if (is_comparable(totals) && gap < WP_LARGEST_VALUE && gap > tolerated) {
        add(totals, NULL, NULL, gap);
        totals->cpu_of_ended = reaped;
        totals->reaped_until = (int64_t)wp_clock(CLOCK_REALTIME);
    }
}
