#include "lock/waiting.h"

#include <errno.h>

#include "base/random.h"
#include "hook/dynamic.h"
#include "host/raw_calls.h"
#include "host/sample.h"
#include "lock/ledger.h"
#include "lock/mutex_state.h"
#include "lock/pace.h"

struct wp_lock_settings wp_lock_settings;
static bool has_ledger;

static void note_if_shared(struct wp_hook *hook, void *is_shared) {
    if (hook->is_shared && (hook->groups & WP_HOOKS_RELEASE))
        *(bool *)is_shared = true;
}

WP_INLINE bool has_clocked_locks(void) {
    const struct wp_hook *hook = wp_hook_named("pthread_mutex_clocklock");
    return hook->real != hook->absent;
}

static void choose_how_to_acquire(void) {
    bool is_shared = false;
    wp_hooks_each(note_if_shared, &is_shared);
    wp_lock_settings.mutexes_are_shared = is_shared;
    wp_lock_settings.only_looks_at_rwlocks = is_shared;
#ifdef __GLIBC__
    /* Before 2.30, which also brought this function, a try could lose another thread's wake-up. */
    wp_lock_settings.only_looks_at_rwlocks |= !has_clocked_locks();
#endif
    if (!is_shared)
        wp_lock_settings.plain_kind = WP_MUTEX_NO_ELISION;
}

/* This is how Rust's locks, C++20's waits and abseil sleep. */
static long wait_on_futex(wp_syscall_function *real, long number, long word, long op, long value,
                          long limit, long word2, long bits) {
    uint64_t start = wp_wait_begin(WP_WAIT_FUTEX, (void *)word);
    long result = real(number, word, op, value, limit, word2, bits);
    wp_wait_end(WP_WAIT_FUTEX, (void *)word, start,
                result >= 0 || errno == ETIMEDOUT || errno == EINTR);
    return result;
}

static uint64_t cost_of_clock(void) {
    uint64_t least = UINT64_MAX;
    for (int attempt = 0; attempt < 8; attempt++) {
        uint64_t start = wp_now(), cost = wp_now() - start;
        least = WP_MIN(least, cost);
    }
    return least;
}

bool wp_lock_configure(uint32_t types, uint32_t mutex_rate, uint64_t block_rate) {
    if ((types & WICK_MUTEX) && !has_ledger && !(has_ledger = wp_ledger_reset()))
        return false;
    if (!wp_lock_settings.types)
        choose_how_to_acquire();
    if (types & (WICK_MUTEX_DURATION | WICK_BLOCK_DURATION))
        wp_lock_settings.clock_cost = cost_of_clock();
    wp_lock_settings.mutex_rate = mutex_rate;
    wp_lock_settings.block_rate = block_rate;
    wp_lock_settings.types = types;
    wp_record_futex_wait = types & ~WICK_MUTEX ? wait_on_futex : NULL;
    return true;
}

void wp_lock_forked(void) {
    if (has_ledger)
        wp_ledger_reset();
}

/* A wait is recorded with a chance of one in its weight. Long ones always are: they hold the time.
 */
static uint32_t weight_of(struct wp_pace *pace, uint64_t duration, uint64_t now) {
    enum { MAX_WEIGHT = 1 << 20 };
    uint64_t rate = wp_lock_settings.block_rate;
    if (!now)
        return rate == 1 ? 1 : wp_pace_stride_without_clock(pace);
    uint64_t most = rate ? MAX_WEIGHT : wp_pace_stride(pace, now);
    uint64_t certain = rate ?: WP_MILLISECOND;
    if (duration >= certain || most == 1)
        return 1;
    return (uint32_t)WP_MIN((certain + duration) / (duration + 1), most);
}

void wp_wait_end(enum wp_wait_kind kind, const void *object, uint64_t start, bool waited) {
    wp_wait_withdraw();
    uint32_t types = wp_lock_types();
    if (!waited || !(types & WICK_BLOCK) || wp_tls.inside)
        return;
    uint64_t now = start ? wp_now() : 0, duration = now - start;
    struct wp_thread *thread = wp_thread_self();
    uint32_t weight = thread ? weight_of(&thread->wait_pace, duration, now) : 1;
    if (weight > 1 && wp_random_below(wp_thread_random(), weight))
        return;
    if (thread && now)
        wp_pace_recorded(&thread->wait_pace, now);
    wp_handle counter = wp_sample_caller(
        &(struct wp_subject){.group = WP_GROUP_BLOCK, .wait = kind, .lock = (uintptr_t)object});
    if (counter)
        wp_sample_add_over(wp_process->store, thread, counter,
                           types & WICK_BLOCK_COUNT ? weight : 0,
                           types & WICK_BLOCK_DURATION ? weight * duration : 0, duration);
}
