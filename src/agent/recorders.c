#include "agent/recorders.h"

#include <errno.h>
#include <string.h>

#include "agent/agent.h"
#include "agent/backing.h"
#include "agent/jemalloc.h"
#include "base/clock.h"
#include "base/sample_types.h"
#include "cpu/cpu.h"
#include "heap/heap.h"
#include "host/dynamic.h"
#include "host/hook.h"
#include "host/modules.h"
#include "host/process.h"
#include "host/thread.h"
#include "lock/lock.h"
#include "wall/wall.h"

#define OBSERVED_TYPES (WICK_WALL | WICK_THREADS)
#define TIMED_TYPES (WICK_CPU | OBSERVED_TYPES)
#define LOCK_TYPES (WICK_MUTEX | WICK_BLOCK)

static const char *file_of(const struct link_map *link) {
    const char *slash = strrchr(link->l_name, '/');
    return slash ? slash + 1 : link->l_name;
}

static void explain(const char *types, const char *function, const struct link_map *rival,
                    struct wp_error *why) {
    if (rival == wp_modules_first())
        wp_fail(
            why, 0,
            "%s cannot be recorded: %s has a %s of its own inside the executable, where no hook "
            "can reach it; link it with a shared one%s.",
            types, wp_agent.program, function,
            strcmp(function, "malloc") ? "" : ", or if it is jemalloc call wick_set_mallctl");
    else
        wp_fail(why, 0,
                "%s cannot be recorded: %s takes %s from %s, which comes before libwickprof.so, as "
                "it does after a dlopen; preload libwickprof.so, or link it first.",
                types, wp_agent.program, function, file_of(rival));
}

static uint32_t unhooked(uint32_t types, const char *function, struct wp_error *why) {
    const struct link_map *rival = types ? wp_dynamic_rival(function) : NULL;
    char names[256];
    if (rival)
        explain(wp_types_format(types, names, sizeof names), function, rival, why);
    return rival ? types : 0;
}

uint32_t wp_recorders_unavailable(uint32_t types, struct wp_error *why) {
    struct wp_error heap_cause, lock_cause;
    uint32_t heap = types & WICK_HEAP;
    heap = heap && wp_jemalloc_is_inside() ? heap & ~wp_jemalloc_types(&heap_cause)
                                           : unhooked(heap, "malloc", &heap_cause);
    uint32_t locks = unhooked(types & LOCK_TYPES, "pthread_mutex_lock", &lock_cause);
    if (heap | locks)
        wp_fail(why, 0, "%s%s%s", heap ? heap_cause.text : "", heap && locks ? " " : "",
                locks ? lock_cause.text : "");
    return heap | locks;
}

uint32_t wp_recorders_unsafe(const char *before, struct wp_error *why) {
    /* Linux looks at CPU timers on its tick. gVisor claims to have none, and fires them from
     * outside. */
    if (wp_tick() > 1)
        return 0;
    wp_fail(why, 0,
            "%s%scpu is off, because under gVisor a sample can make a sleep or a poll fail with "
            "EINTR; if the program allows for that, name the types, as in cpu,heap,mutex,block.",
            before, *before ? " " : "");
    return WICK_CPU;
}

bool wp_recorders_see_new_threads(void) {
    /* A sanitizer or another tool may come first and pass the call on. The C library does not. */
    static _Atomic enum {
        UNKNOWN,
        SEEN,
        UNSEEN
    } threads; /* kept: a child may not ask the loader */
    if (!threads) {
        const struct link_map *rival = wp_dynamic_rival("pthread_create");
        threads = !rival || !wp_dynamic_is_c_library(rival) ? SEEN : UNSEEN;
    }
    return threads == SEEN;
}

static uint32_t hook_groups(uint32_t types) {
    return (types & WICK_HEAP ? WP_HOOKS_ALLOCATION : 0) |
           (types & WP_INUSE_TYPES ? WP_HOOKS_FREE : 0) |
           (types & WICK_MUTEX ? WP_HOOKS_RELEASE : 0) |
           (types & (WICK_BLOCK | OBSERVED_TYPES) ? WP_HOOKS_WAIT : 0);
}

static void publish(struct wp_store *store, uint32_t types) {
    if (types & TIMED_TYPES)
        store->hz = (uint32_t)wp_agent.options.hz;
    if (types & WICK_HEAP)
        store->heap_rate = (uint32_t)wp_agent.options.heap_rate;
    store->types_ever |= types;
    store->types_ever_off |= ~types;
    store->types_running = types;
}

static void switch_timers(struct wp_store *store, uint32_t types) {
    const struct wp_options *options = &wp_agent.options;
    if (!(types & TIMED_TYPES)) {
        wp_cpu_stop();
        return;
    }
    enum wp_clock clock = wp_cpu_start((uint32_t)options->hz, options->clock, types & WICK_CPU);
    if (clock != options->clock)
        wp_store_note(store,
                      "clock=perf is not permitted here, so the timer was used, at no more "
                      "than the kernel's tick; set kernel.perf_event_paranoid to 2 or less.");
    else if (clock == WP_CLOCK_PERF)
        wp_store_note(store, "clock=perf counts user time only; use clock=timer to include time in "
                             "the kernel.");
}

int wp_recorders_switch(uint32_t types, struct wp_error *error) {
    const struct wp_options *options = &wp_agent.options;
    static uint32_t hooked_before;
    uint32_t before = wp_agent.running;
    int result = types ? wp_unwind_configure(options->unwind, options->max_depth, error) : 0;
    if (result)
        return result;
    if (!wp_process->store) {
        if (!types)
            return 0;
        wp_agent.ever |= types; /* a collector may read the store as soon as it exists */
        if (!wp_backing_create())
            return wp_fail(error, ENOMEM, "there is no memory for the samples; lower max_memory");
    }
    uint32_t copied = wp_jemalloc_is_inside() ? types & WICK_HEAP : 0, hooked = types & ~copied;
    if (((hooked & WICK_HEAP) && !wp_heap_prepare((uint32_t)options->heap_rate)) ||
        !wp_lock_configure(types & (LOCK_TYPES | OBSERVED_TYPES), (uint32_t)options->mutex_rate,
                           options->block_rate))
        return wp_fail(error, ENOMEM, "there is no memory for the recorders");
    /* Frees must be seen for as long as blocks are kept. */
    wp_hooks_enable(hook_groups(hooked | hooked_before));
    wp_heap_set_types(hooked & WICK_HEAP);
    wp_hooks_enable(hook_groups(hooked));
    if (copied && (hooked_before & WP_INUSE_TYPES))
        wp_heap_forget_all();
    hooked_before = hooked;
    wp_jemalloc_record(copied);

    if ((types & ~before & TIMED_TYPES) && !wp_threads_alone())
        wp_threads_discover();
    switch_timers(wp_process->store, types);
    if ((result = wp_wall_configure(types & OBSERVED_TYPES, (uint32_t)options->wall_hz)))
        return wp_fail(error, -result, "wall and threads need a thread, which could not start: %s",
                       strerror(-result));
    publish(wp_process->store, types);
    wp_agent.ever |= types;
    wp_agent.running = types;
    return 0;
}

void wp_recorders_forked(void) {
    wp_cpu_forked();
    wp_heap_forked();
    wp_lock_forked();
    wp_wall_forked();
    if (wp_agent.ever && wp_backing_create()) {
        publish(wp_process->store, wp_agent.running);
        switch_timers(wp_process->store, wp_agent.running);
    }
}

void wp_recorders_resume(void) {
    uint32_t types = wp_agent.running & OBSERVED_TYPES;
    if (wp_process->store && types && wp_wall_configure(types, (uint32_t)wp_agent.options.wall_hz))
        wp_store_note(wp_process->store,
                      "wall and threads stopped early in a process that could no longer have a "
                      "thread of ours, as under a seccomp filter or after unshare(CLONE_NEWPID).");
}
