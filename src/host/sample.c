#include "host/sample.h"

#include <string.h>

#include "base/clock.h"
#include "host/command.h"
#include "host/labels.h"
#include "host/thread_name.h"

void wp_sample_begin(struct wp_sampling *sampling, struct wp_store *store) {
    wp_command_copy_title(store);
    wp_store_begin(&sampling->writing, store);
    sampling->walk.namer_context = &sampling->writing;
    sampling->walk.truncated = false;
}

wp_ref wp_sample_stack(struct wp_sampling *sampling) {
    struct wp_walk *walk = &sampling->walk;
    walk->numbering = sampling->writing.generation;
    wp_unwind(walk);
    return wp_store_stack(&sampling->writing, walk->frames, walk->depth);
}

wp_ref wp_sample_marker(struct wp_sampling *sampling, enum wp_marker_frame marker) {
    return wp_store_stack(&sampling->writing, &(wp_frame){marker}, 1);
}

wp_handle wp_sample_finish(struct wp_sampling *sampling, const struct wp_thread *thread,
                           struct wp_counter_key key, uintptr_t lock, const char name[16]) {
    struct wp_writing *writing = &sampling->writing;
    if (name) {
        struct wp_thread_key thread_key = {.tid = thread->tid};
        memcpy(thread_key.name, name, sizeof thread_key.name);
        key.thread = wp_store_label(writing, WP_ENTRY_THREAD, &thread_key, sizeof thread_key);
        key.labels = wp_labels_in_store(thread, writing, sampling->walk.path);
    }
    if (lock) {
        wp_frame frame = wp_unwind_data_frame(&sampling->walk, lock);
        key.lock = wp_store_label(writing, WP_ENTRY_LOCK, &frame, sizeof frame);
    }
    wp_handle counter = wp_store_finish(writing, key);
    if (counter && sampling->walk.truncated) {
        atomic_fetch_add_explicit(&writing->store->truncated, 1, memory_order_relaxed);
        if (sampling->walk.depth > sampling->walk.max_depth)
            atomic_fetch_add_explicit(&writing->store->too_deep, 1, memory_order_relaxed);
    }
    if (counter) /* a scan would take the registers for pointers to blocks that have leaked since */
        sampling->walk.start = sampling->walk.regs = sampling->walk.caller = (struct wp_regs){0};
    return counter;
}

static wp_ref stack_of(struct wp_sampling *sampling, const struct wp_subject *subject) {
    if (subject->instead)
        return wp_sample_marker(sampling, subject->instead);
    if (!subject->caller)
        return wp_sample_stack(sampling);
    sampling->walk.numbering = sampling->writing.generation;
    wp_frame frames[] = {wp_unwind_data_frame(&sampling->walk, subject->caller - 1), WP_MARK_EARLY};
    return wp_store_stack(&sampling->writing, frames, WP_COUNT(frames));
}

static WP_NOINLINE wp_handle sample_with(struct wp_store *store, struct wp_thread *thread,
                                         const struct wp_subject *subject) {
    struct wp_sampling *sampling = &thread->in_hook;
    struct wp_walk *walk = &sampling->walk;
    struct wp_counter_key key = {
        .group = subject->group, .wait = subject->wait, .state = subject->state};
    const char *name = NULL;
    if (!subject->instead) {
        name = wp_thread_name_recall(thread);
        wp_regs_here(&walk->start);
        walk->memory = wp_memory_of_stack(&thread->stack, walk->start.value[WP_REG_SP]);
    }
    wp_handle counter;
    wp_sample_begin(sampling, store);
    do {
        key.stack = stack_of(sampling, subject);
        bool is_near = wp_handle_generation(subject->relayed) == sampling->writing.generation;
        key.relayed = is_near ? wp_handle_ref(subject->relayed) : 0;
    } while (!(counter = wp_sample_finish(sampling, thread, key, subject->lock, name)));
    return counter;
}

/* A sample that the host jumped out of, from a signal handler, must not block all later ones. One
 * that is really under way lies further up the same stack, or on another. */
static bool interrupts_a_sample(uintptr_t here) {
    const struct wp_thread *thread = wp_tls.thread;
    uintptr_t other = wp_tls.sampling_at;
    return other &&
           !(thread && other >= thread->stack.low && other <= here && here < thread->stack.high);
}

wp_handle wp_sample_caller(const struct wp_subject *subject) {
    struct wp_store *store = wp_process_store();
    if (!store || wp_tls.inside)
        return 0;
    wp_handle counter = 0;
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

void wp_sample_add_over(struct wp_store *store, const struct wp_thread *thread, wp_handle counter,
                        uint64_t count, uint64_t amount, uint64_t length) {
    static const struct wp_span no_span;
    counter = wp_store_count_over(store, counter, count, amount, length);
    const struct wp_span *span = thread && thread->span.id ? &thread->span : &no_span;
    bool keeps_times = atomic_load_explicit(&store->keeps_times, memory_order_relaxed);
    if ((keeps_times || span->id) && (count || amount))
        wp_store_event(store, counter, count, amount, wp_clock(CLOCK_REALTIME), span);
}
