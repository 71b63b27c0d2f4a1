#include "host/sample.h"

#include <string.h>
#include <sys/prctl.h>

#include "base/clock.h"
#include "host/labels.h"

void wp_sample_thread_name(char name[16]) {
    memset(name, 0, 16);
    wp_syscall(SYS_prctl, PR_GET_NAME, name);
}

wp_ref wp_sample_stack(struct wp_store *store, struct wp_walk *walk) {
    wp_unwind(walk);
    if (walk->truncated)
        atomic_fetch_add_explicit(&store->truncated, 1, memory_order_relaxed);
    return wp_store_stack(store, walk->frames, walk->depth);
}

wp_ref wp_sample_counter(struct wp_store *store, const struct wp_thread *thread,
                         struct wp_walk *walk, struct wp_counter_key key, uintptr_t lock,
                         const char name[16]) {
    if (name) {
        struct wp_thread_key thread_key = {.tid = thread->tid};
        memcpy(thread_key.name, name, sizeof thread_key.name);
        key.thread = wp_store_thread(store, thread_key);
        key.labels = wp_labels_in_store(thread, store, walk->path);
    }
    if (lock)
        key.lock = wp_store_lock(store, wp_unwind_data_frame(walk, lock));
    return wp_store_counter(store, key);
}

static WP_NOINLINE wp_ref sample_with(struct wp_store *store, struct wp_thread *thread,
                                      const struct wp_subject *subject) {
    struct wp_walk *walk = &thread->hook_walk;
    struct wp_counter_key key = {.group = subject->group, .wait = subject->wait};
    if (subject->instead) {
        key.stack = wp_store_stack(store, &(wp_frame){subject->instead}, 1);
        return wp_sample_counter(store, thread, walk, key, subject->lock, NULL);
    }
    char name[16];
    wp_sample_thread_name(name);
    wp_regs_here(&walk->start);
    walk->memory = wp_memory_of_stack(&thread->stack, walk->start.value[WP_REG_SP]);
    key.stack = wp_sample_stack(store, walk);
    return wp_sample_counter(store, thread, walk, key, subject->lock, name);
}

/* A sample that the host jumped out of, from a signal handler, must not block all later ones. One
 * that is really under way lies further up the same stack, or on another. */
static bool interrupts_a_sample(uintptr_t here) {
    const struct wp_thread *thread = wp_tls.thread;
    uintptr_t other = wp_tls.sampling_at;
    return other &&
           !(thread && other >= thread->stack.low && other <= here && here < thread->stack.high);
}

wp_ref wp_sample_caller(const struct wp_subject *subject) {
    struct wp_store *store = wp_process_store();
    if (!store || wp_tls.inside)
        return 0;
    wp_ref counter = 0;
    if (!interrupts_a_sample((uintptr_t)&counter)) {
        wp_tls.sampling_at = (uintptr_t)&counter;
        atomic_signal_fence(memory_order_seq_cst);
        struct wp_thread *thread = wp_thread_self();
        if (thread) {
            counter = sample_with(store, thread, subject);
        } else if ((thread = wp_thread_reserve())) { /* after the thread's last destructor */
            thread->tid = wp_gettid();
            counter = sample_with(store, thread, subject);
            wp_thread_release(thread);
        }
        atomic_signal_fence(memory_order_seq_cst);
        wp_tls.sampling_at = 0;
    }
    if (!counter)
        store->dropped++;
    /* A handler that forked meanwhile has left us in a child, with another store. */
    return store == wp_process->store ? counter : 0;
}

void wp_sample_add(struct wp_store *store, const struct wp_thread *thread, wp_ref counter,
                   uint64_t count, uint64_t amount) {
    static const struct wp_span no_span;
    wp_store_count(store, counter, count, amount);
    const struct wp_span *span = thread && thread->span.id ? &thread->span : &no_span;
    bool keeps_times = atomic_load_explicit(&store->keeps_times, memory_order_relaxed);
    if ((keeps_times || span->id) && (count || amount))
        wp_store_event(store, counter, count, amount, keeps_times ? wp_clock(CLOCK_REALTIME) : 0,
                       span);
}
