#include "reader/collect/open_waits.h"

#include <string.h>

#include "base/task_facts.h"
#include "pprof/vocabulary.h"
#include "reader/collect/sleepers.h"
#include "reader/collect/sleepers_stacks.h"

/* Programs use a mutex as a semaphore, though they should not: another thread unlocks it. So a wait
 * for oneself or for a thread that has gone must last this long to count. */
#define BEYOND_DOUBT (250 * WP_MILLISECOND)

struct node {
    struct wp_store_reader *reader;
    struct wp_seen_thread *thread;
    struct node *next; /* its holder, if that waits for ever too */
    size_t visit;
};

typedef WP_VEC(struct node) nodes;

static struct wp_seen_thread *thread_numbered(const struct wp_store_reader *reader, pid_t own_tid) {
    /* The thread that forked still has its locks, under the number that it had in the parent. */
    if (own_tid && own_tid == reader->snapshot.store->forker)
        own_tid = reader->snapshot.store->pid;
    for (size_t i = 0; own_tid && i < reader->sleepers.threads.count; i++)
        if (reader->sleepers.threads.items[i].own_tid == own_tid)
            return &reader->sleepers.threads.items[i];
    return NULL;
}

static bool is_shared(const struct node *node) {
    enum { KIND_AFTER_OWNER = 8, MUTEX_IS_SHARED = 128 };
    const struct wp_seen_wait *wait = &node->thread->wait;
    uint32_t word = UINT32_MAX;
    /* An rwlock's flag comes right after its writer. */
    wp_foreign_read(&node->reader->sleepers.process,
                    wait->owner_at + (wait->kind == WP_WAIT_MUTEX ? KIND_AFTER_OWNER : 4), &word,
                    sizeof word);
    return wait->kind == WP_WAIT_MUTEX ? word & MUTEX_IS_SHARED
                                       : wait->kind == WP_WAIT_RWLOCK && word;
}

static bool has_exited(const struct node *node, pid_t holder) {
    const struct wp_seen_thread *thread = thread_numbered(node->reader, holder);
    struct wp_task_facts facts;
    if (thread) /* the first thread stays, as a zombie */
        return thread->tid == node->reader->pid && !thread->is_asleep &&
               wp_thread_facts(node->reader->pid, thread->tid, &facts) && facts.state == 'Z';
    /* A listing may skip a thread while others end. */
    return !is_shared(node) && (node->thread->tid != node->thread->own_tid ||
                                !wp_thread_facts(node->reader->pid, holder, &facts));
}

static void declare(struct wp_totals *totals, struct node *node, pid_t deadlock) {
    totals->has_new_deadlock |= !node->thread->wait.deadlock;
    node->thread->wait.deadlock = deadlock;
}

/* A thread that is new since the last listing seems gone too, so that takes two looks. */
static bool read_holder(struct node *node, uint64_t now) {
    struct wp_seen_wait *wait = &node->thread->wait;
    pid_t holder;
    if (!wp_foreign_read(&node->reader->sleepers.process, wait->owner_at, &holder, sizeof holder))
        return false;
    bool seemed_gone = wait->holder_is_gone && wait->holder == holder;
    wait->holder = WP_MAX(holder, 0);
    wait->holder_is_gone = wait->holder && wait->kind != WP_WAIT_JOIN && has_exited(node, holder);
    if (!wait->holder_is_gone || wait->has_limit || now < wait->since + BEYOND_DOUBT)
        return false;
    if (seemed_gone && wp_sleeper_sleeps_on(node->reader, node->thread))
        declare(node->reader->totals, node, node->thread->own_tid);
    return !seemed_gone;
}

static struct node *node_of_holder(nodes *all, const struct node *node) {
    const struct wp_seen_wait *wait = &node->thread->wait;
    const struct wp_seen_thread *holder = thread_numbered(node->reader, wait->holder);
    bool may_be_elsewhere = !holder && wait->holder && !wait->holder_is_gone &&
                            node->thread->tid == node->thread->own_tid;
    for (size_t i = 0; !wait->has_limit && (holder || may_be_elsewhere) && i < all->count; i++)
        if (holder ? all->items[i].thread == holder : all->items[i].thread->tid == wait->holder)
            return &all->items[i];
    return NULL;
}

/* The holders were read at different times. But no thread can have let go if none has run since. */
static void declare_cycle(struct wp_totals *totals, struct node *first, uint64_t now) {
    pid_t lowest = first->thread->own_tid;
    struct node *node = first;
    if (first->next == first && now < first->thread->wait.since + BEYOND_DOUBT)
        return;
    do {
        if (!wp_sleeper_sleeps_on(node->reader, node->thread))
            return;
        lowest = WP_MIN(lowest, node->thread->own_tid);
    } while ((node = node->next) != first);
    do
        declare(totals, node, lowest);
    while ((node = node->next) != first);
}

static void find_cycles(struct wp_totals *totals, nodes *all, uint64_t now) {
    for (size_t i = 0; i < all->count; i++)
        all->items[i].next = node_of_holder(all, &all->items[i]);
    for (size_t i = 0; i < all->count; i++) {
        struct node *node = &all->items[i];
        for (; node && !node->visit; node = node->next)
            node->visit = i + 1;
        if (node && node->visit == i + 1)
            declare_cycle(totals, node, now);
    }
}

/* If one of them has got out after all, the others are in no deadlock either. */
static void review(struct wp_store_reader *reader, struct wp_seen_thread *thread) {
    const struct wp_seen_thread *holder = thread_numbered(reader, thread->wait.holder);
    if (holder && holder->is_listed && !thread->wait.holder_is_gone && !holder->wait.deadlock)
        thread->wait.deadlock = 0;
}

bool wp_open_waits_examine(struct wp_totals *totals) {
    nodes all = {0};
    uint64_t now = wp_now();
    bool wants_look = false;
    for (size_t i = 0; i < totals->readers.count; i++) {
        struct wp_store_reader *reader = totals->readers.items[i];
        if (!(reader->snapshot.store->types_running & WICK_OPEN_WAITS) ||
            !wp_sleepers_are_wanted(reader))
            continue;
        for (size_t j = 0; j < reader->sleepers.threads.count; j++) {
            struct node node = {.reader = reader, .thread = &reader->sleepers.threads.items[j]};
            if (node.thread->wait.deadlock)
                review(reader, node.thread);
            if (!node.thread->is_asleep || !node.thread->wait.owner_at ||
                node.thread->wait.deadlock)
                continue;
            wants_look |= read_holder(&node, now);
            totals->all->failed |= !wp_vec_push(&all, node);
        }
        wp_foreign_rest(&reader->sleepers.process);
    }
    find_cycles(totals, &all, now);
    free(all.items);
    return wants_look;
}

static uint64_t waited_by(const struct wp_store_reader *reader,
                          const struct wp_seen_thread *thread) {
    uint64_t until = thread->wait.sequence ? wp_now() : reader->sleepers.looked_at;
    return until - WP_MIN(thread->wait.since, until);
}

bool wp_open_waits_list(const struct wp_store_reader *reader, wp_open_waits *waits) {
    bool has_deadlock = false;
    if (!(reader->snapshot.store->types_running & WICK_OPEN_WAITS))
        return false;
    for (size_t i = 0; i < reader->sleepers.threads.count; i++) {
        const struct wp_seen_thread *thread = &reader->sleepers.threads.items[i];
        const struct wp_seen_wait *wait = &thread->wait;
        if (!wait->kind)
            continue;
        const struct wp_seen_thread *holder = thread_numbered(reader, wait->holder);
        struct wp_open_wait open = {.sample = thread->sample,
                                    .pid = reader->pid,
                                    .tid = thread->own_tid,
                                    .holder = holder ? holder->own_tid : wait->holder,
                                    .deadlock = wait->deadlock,
                                    .waited = WP_MAX(waited_by(reader, thread), UINT64_C(1))};
        memcpy(open.name, thread->name, sizeof open.name);
        if (wait->holder_is_gone && wait->deadlock)
            strcpy(open.holder_name, WP_EXITED);
        else if (holder)
            memcpy(open.holder_name, holder->name, sizeof open.holder_name);
        reader->totals->all->failed |= !wp_vec_push(waits, open);
        has_deadlock |= wait->deadlock != 0;
    }
    return has_deadlock;
}

static void count_as_blocked(struct wp_store_reader *reader, const struct wp_seen_thread *thread) {
    int64_t until = (int64_t)wp_clock(CLOCK_REALTIME);
    int64_t waited =
        WP_MIN(wp_bounded(waited_by(reader, thread)), until - (int64_t)reader->start_time);
    const int64_t amounts[] = {1, WP_MAX(waited, (int64_t)0)};
    const int columns[] = {WP_BLOCK_COUNT, WP_BLOCK_DURATION};
    for (size_t i = 0; i < WP_COUNT(columns); i++) {
        if (!(reader->snapshot.store->types_running & 1u << columns[i]))
            continue;
        wp_totals_add(reader->totals, thread->sample, columns[i], amounts[i]);
        wp_totals_place(reader->totals, thread->sample, columns[i],
                        (struct wp_time_range){until - amounts[1], until}, amounts[i]);
    }
}

void wp_open_waits_close(struct wp_store_reader *reader) {
    struct wp_sleepers *sleepers = &reader->sleepers;
    for (size_t i = 0; i < sleepers->threads.count; i++) {
        struct wp_seen_thread *thread = &sleepers->threads.items[i];
        struct wp_seen_wait *wait = &thread->wait;
        const struct wp_wait_note *note = wp_sleeper_note(reader, wait->slot);
        /* It may have ended since the last look. Then its hook has counted it. */
        if (wait->sequence ? !note || note->sequence != wait->sequence
                           : !wait->deadlock && reader->snapshot.store->is_from_start)
            *wait = (struct wp_seen_wait){0};
        if (wait->kind && wait->kind != WP_WAIT_UNTIMED && !sleepers->has_closed_waits)
            count_as_blocked(reader, thread);
    }
    sleepers->has_closed_waits = true;
}
