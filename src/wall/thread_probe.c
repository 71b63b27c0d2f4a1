#include "wall/thread_probe.h"

#include <errno.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/clock.h"
#include "hook/dynamic.h"
#include "host/sample.h"

enum { RED_ZONE = 128 };

static bool is_asleep(int32_t tid, struct wp_regs *regs) {
    struct wp_sleep_call call;
    enum wp_sight sight = wp_thread_sight(0, tid, &call);
    regs->known = 0;
    if (sight == WP_SEEN_ASLEEP &&
        !wp_dynamic_is_under_valgrind()) { /* whose registers they'd be */
        regs->pc = (uintptr_t)call.pc;
        regs->value[WP_REG_SP] = (uintptr_t)call.sp;
        regs->known = WP_REG_BIT(WP_REG_SP);
    }
    return sight != WP_SEEN_AWAKE;
}

static bool copy_stack(struct wp_lookout *lookout, uintptr_t top) {
    uintptr_t low = lookout->sampling.walk.start.value[WP_REG_SP] - RED_ZONE;
    size_t size = top > low ? WP_MIN(top - low, sizeof lookout->stack) : sizeof lookout->stack;
    struct iovec to = {lookout->stack, size}, from = {(void *)low, size};
    long copied = wp_syscall(SYS_process_vm_readv, wp_gettid(), &to, 1, &from, 1, 0);
    if (copied == -ENOSYS || copied == -EPERM) { /* read in place, asking about each page */
        lookout->sampling.walk.memory = wp_memory_of_stack(&(struct wp_stack_bounds){0}, low);
        return true;
    }
    lookout->sampling.walk.memory = (struct wp_memory){
        .low = low, .high = low + (uintptr_t)copied, .shift = (uintptr_t)lookout->stack - low};
    return copied > RED_ZONE;
}

static wp_ref running_stack(struct wp_sampling *sampling, const struct wp_thread *thread) {
    wp_handle stack = thread->running_stack;
    return stack && wp_handle_generation(stack) == sampling->writing.generation
               ? wp_handle_ref(stack)
               : wp_sample_marker(sampling, WP_MARK_UNKNOWN);
}

/* Copies the stack if it can, fills in the kind of wait, and returns the lock. */
static uintptr_t find_sleeper(struct wp_lookout *lookout, struct wp_thread *thread,
                              struct wp_sighting *sighting, struct wp_counter_key *key) {
    struct wp_regs *start = &lookout->sampling.walk.start;
    struct wp_wait_slot *slot = &thread->wait;
    uintptr_t lock = 0;
    /* A slot is stale if the thread jumped out of its wait: then it sleeps further up the stack. */
    if ((sighting->wait_sequence & 1) &&
        (!start->known || start->value[WP_REG_SP] <= slot->regs.value[WP_REG_SP])) {
        *start = slot->regs;
        key->wait = slot->kind;
        lock = slot->object;
        sighting->since = slot->since;
    }
    lookout->sampling.walk.foreign = true;
    if (start->known && !copy_stack(lookout, thread->stack.high))
        start->known = 0;
    return lock;
}

bool wp_thread_probe(struct wp_lookout *lookout, struct wp_store *store, struct wp_thread *thread,
                     uint64_t now, struct wp_sighting *sighting) {
    int32_t tid = thread->tid;
    if (sighting->tid != tid)
        *sighting = (struct wp_sighting){.tid = tid};
    bool was_asleep = sighting->since;
    /* A thread that wakes while we look may have changed what we saw, so look again. */
    for (unsigned attempt = 0;; attempt++) {
        uint64_t cpu_time = tid ? wp_cpu_clock(wp_thread_clock(tid)) : 0;
        if (!cpu_time)
            return false;
        if (!attempt && was_asleep && cpu_time == sighting->cpu_time &&
            wp_store_has(store, sighting->counter))
            return true;
        uint64_t asleep_since = was_asleep && cpu_time == sighting->cpu_time ? sighting->since : 0;
        sighting->cpu_time = cpu_time;
        sighting->wait_sequence = thread->wait.sequence;
        struct wp_counter_key key = {.group = WP_GROUP_WALL, .state = WP_STATE_RUNNING};
        uintptr_t lock = 0;
        sighting->since = 0;
        if (attempt < 3 && is_asleep(tid, &lookout->sampling.walk.start)) {
            key.state = WP_STATE_SLEEPING;
            sighting->since = asleep_since ?: now;
            lock = find_sleeper(lookout, thread, sighting, &key);
            if (wp_cpu_clock(wp_thread_clock(tid)) != cpu_time)
                continue;
            thread->running_stack = 0; /* that function may have returned */
        }
        char name[32] = "";
        if (wp_thread_file(0, tid, "comm", name, sizeof name))
            memcpy(sighting->name, name, sizeof sighting->name);
        struct wp_sampling *sampling = &lookout->sampling;
        wp_sample_begin(sampling, store);
        do
            key.stack = key.state == WP_STATE_RUNNING ? running_stack(sampling, thread)
                        : sampling->walk.start.known  ? wp_sample_stack(sampling)
                                                      : wp_sample_marker(sampling, WP_MARK_UNKNOWN);
        while (
            !(sighting->counter = wp_sample_finish(sampling, thread, key, lock, sighting->name)));
        return true;
    }
}
