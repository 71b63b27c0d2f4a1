/* Finds the threads that began where we could not see it: before a dlopen, or inside the C
 * library. */
#include <dirent.h>
#include <stdlib.h>

#include "base/task_facts.h"
#include "base/vec.h"
#include "hook/late.h"
#include "host/process.h"
#include "host/signals/masks.h"
#include "host/thread.h"

static int compare_tids(const void *a, const void *b) {
    return *(const int32_t *)a - *(const int32_t *)b;
}

static bool has_ended(int32_t tid) {
    return wp_syscall(SYS_tgkill, wp_getpid(), tid, 0) != 0;
}

/* A thread that made its own record may still have the one that was found for it. */
static bool is_superseded(const struct wp_thread *found) {
    WP_EACH_THREAD (thread)
        if (thread->state == WP_THREAD_LIVE && thread->tid == found->tid)
            return true;
    return false;
}

/* A sample must not be left pending: a signalfd would hand it to the host. */
static int open_signal_of(int32_t tid) {
    struct wp_task_facts facts;
    return wp_thread_facts(wp_getpid(), tid, &facts) ? wp_mask_open_signal(facts.blocked) : 0;
}

void wp_threads_review_masks(void) {
    WP_EACH_THREAD (thread)
        if (wp_hooks_are_late)
            thread->signal = open_signal_of(thread->tid);
}

static void add_found(struct wp_thread *thread, int32_t tid) {
    if (wp_process_is_visited)
        thread->signal = open_signal_of(tid);
    wp_thread_publish(thread, tid, WP_THREAD_FOUND);
}

void wp_threads_discover(void) {
    /* Locked by pid, so that a child does not inherit it held. */
    static _Atomic int32_t searching;
    if (atomic_exchange(&searching, wp_getpid()) == wp_getpid())
        return;
    WP_VEC(int32_t) known = {0};
    bool complete = wp_vec_reserve(&known, 1);
    WP_EACH_THREAD (thread) {
        if (wp_process_is_visited && !thread->signal && !thread->ours) /* it may have been brief */
            atomic_compare_exchange_strong(&thread->signal, &(int){0}, open_signal_of(thread->tid));
        if (thread->state == WP_THREAD_FOUND && (has_ended(thread->tid) || is_superseded(thread)))
            wp_thread_forget(thread);
        else
            complete &= wp_vec_push(&known, (int32_t)thread->tid);
    }
    DIR *tasks = complete ? opendir("/proc/self/task") : NULL;
    if (tasks) {
        qsort(known.items, known.count, sizeof *known.items, compare_tids);
        for (const struct dirent *entry; (entry = readdir(tasks));) {
            int32_t tid = (int32_t)strtol(entry->d_name, NULL, 10);
            struct wp_thread *thread;
            if (tid > 0 && !bsearch(&tid, known.items, known.count, sizeof tid, compare_tids) &&
                !has_ended(tid) && (thread = wp_thread_reserve()))
                add_found(thread, tid);
        }
        closedir(tasks);
    }
    free(known.items);
    searching = 0;
}
