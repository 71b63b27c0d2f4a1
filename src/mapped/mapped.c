#include "mapped/mapped.h"

#include <sys/auxv.h>

#include "base/futex.h"
#include "hook/hook.h"
#include "host/sample.h"
#include "store/ranges.h"
#include "unwind/module.h"

enum { EARLY_RANGES = 64, MOST_EARLY_CALLS = 256 };

static _Atomic enum { EARLY, ON, OFF } state;
static struct wp_range allocator_code;

/* Held only while a table changes, with signals blocked, so nobody waits on it for long. */
static _Atomic uint32_t lock, turns;

/* Its owners are return addresses. */
static struct {
    struct wp_range_table table;
    struct wp_mapped_range items[EARLY_RANGES];
    uint32_t calls;
} early;

static struct wp_mapped_range range_of(const void *start, size_t size, wp_handle owner) {
    uint64_t page = getauxval(AT_PAGESZ);
    return (struct wp_mapped_range){(uintptr_t)start,
                                    ((uintptr_t)start + (uint64_t)size + page - 1) & -page, owner};
}

/* A holder may never let go: a fault's handler can jump out, and a vfork child can be killed. So a
 * lock that stands still is taken over. Two writers can confuse owners, but stay inside the table.
 */
static void take_lock(void) {
    enum { MOST_IDLE_WAITS = 50 };
    if (!atomic_compare_exchange_strong(&lock, &(uint32_t){0}, 1)) {
        for (uint32_t idle = 0; atomic_exchange(&lock, 2) && idle < MOST_IDLE_WAITS;) {
            uint32_t seen = turns;
            wp_futex_wait(&lock, 2, 10 * WP_MILLISECOND);
            idle = seen == turns ? idle + 1 : 0;
        }
    }
    atomic_store_explicit(&turns, turns + 1, memory_order_relaxed);
}

/* An owner means something only in the state that it was found for. */
static wp_handle set(struct wp_mapped_range range, unsigned expected) {
    struct wp_store *store = wp_process_store();
    /* A new child has no store yet, and its lock may be held by a thread that it does not have. */
    if (expected == OFF || (expected == ON && !store))
        return 0;
    wp_handle before = 0;
    wp_sigmask mask = wp_change_sigmask(SIG_BLOCK, ~WP_FAULT_SIGNALS);
    take_lock();
    if (state == EARLY && ++early.calls > MOST_EARLY_CALLS)
        state = OFF;
    range.owner = state == expected ? range.owner : 0;
    if (state == EARLY)
        before = wp_ranges_set((struct wp_ranges){&early.table, early.items, EARLY_RANGES}, range);
    else if (state == ON && store)
        before = wp_ranges_set(wp_store_ranges(store), range);
    wp_unlock(&lock);
    wp_change_sigmask(SIG_SETMASK, mask);
    return before;
}

/* The allocator's memory is explained by the blocks in it. */
static wp_handle owner_for(uintptr_t caller, bool is_under_way) {
    if (caller >= allocator_code.start && caller < allocator_code.end)
        return WP_OWNER_ALLOCATOR;
    if (wp_tls.inside && is_under_way)
        return WP_OWNER_WICKPROF;
    return wp_sample_caller(
        &(struct wp_subject){.group = WP_GROUP_RESIDENT, .caller = is_under_way ? 0 : caller});
}

void wp_mapped_add(const void *start, size_t size, const void *caller) {
    unsigned now = state;
    if (now != OFF)
        set(range_of(start, size,
                     now == ON ? owner_for((uintptr_t)caller, true) : (uintptr_t)caller),
            now);
}

wp_handle wp_mapped_remove(const void *start, size_t size) {
    unsigned now = state;
    wp_handle owner = now == OFF ? 0 : set(range_of(start, size, 0), now);
    return now == ON ? owner : 0;
}

void wp_mapped_put_back(const void *start, size_t size, wp_handle owner) {
    if (owner)
        set(range_of(start, size, owner), ON);
}

static void note_own(struct wp_range range, bool is_made) {
    set(range_of((void *)range.start, range.end - range.start, is_made ? WP_OWNER_WICKPROF : 0),
        ON);
}

void wp_mapped_find_allocator(void) {
    uintptr_t code = (uintptr_t)wp_hook_named("malloc")->real;
    struct wp_module module;
    const ElfW(Phdr) *segment = wp_hook_reaches("malloc") && wp_module_find(code, &module)
                                    ? wp_module_segment(&module, code)
                                    : NULL;
    if (segment)
        allocator_code = (struct wp_range){module.bias + segment->p_vaddr,
                                           module.bias + segment->p_vaddr + segment->p_memsz};
}

static void add_early_ranges(void) {
    __auto_type inside = wp_tls.inside;
    wp_tls.inside = 0; /* these samples are the host's */
    for (uint32_t i = 0; i < early.table.count; i++) {
        struct wp_mapped_range range = early.items[i];
        range.owner = owner_for((uintptr_t)range.owner, false);
        set(range, ON);
    }
    wp_tls.inside = inside;
}

void wp_mapped_start(void) {
    if (atomic_exchange(&state, ON) == EARLY) {
        set((struct wp_mapped_range){0}, ON); /* waits for a change that is under way */
        add_early_ranges();
    }
    wp_pages_observer = note_own;
    for (struct wp_range own = wp_pages_next(0); own.end; own = wp_pages_next(own.end))
        note_own(own, true);
    for (uint32_t i = 0; i < WP_MIN(wp_thread_table_used, (uint32_t)WP_MAX_THREADS); i++)
        if (wp_thread_table[i])
            note_own(wp_thread_mapping(wp_thread_table[i]), true);
}

void wp_mapped_stop(void) {
    wp_pages_observer = NULL;
    /* They would go stale. At the end of a visit the store goes, and has one more read to come. */
    if (state == ON && !wp_process_is_visited)
        set((struct wp_mapped_range){0, UINT64_MAX, 0}, ON);
    state = OFF;
}

void wp_mapped_forked(void) {
    lock = 0;
    wp_pages_observer = NULL;
}
