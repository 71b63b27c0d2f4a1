#include <errno.h>

#include "hook/hook.h"
#include "host/recorder.h"
#include "lock/lock.h"

#define LOCK_TYPES (WICK_MUTEX | WICK_BLOCK | WP_WAIT_FOLLOWERS)

static uint32_t unavailable(uint32_t types, bool are_named, struct wp_error *why) {
    (void)are_named;
    return wp_recorder_lacks_hook(types & LOCK_TYPES, "pthread_mutex_lock", why);
}

static uint32_t hooks(uint32_t types) {
    return (types & WICK_MUTEX ? WP_HOOKS_RELEASE : 0) |
           (types & ~WICK_MUTEX_COUNT ? WP_HOOKS_WAIT : 0);
}

static int prepare(uint32_t types, const struct wp_options *options, struct wp_error *error) {
    if (!wp_lock_configure(types, (uint32_t)options->mutex_rate, options->block_rate))
        return wp_fail(error, ENOMEM, "there is no memory for the recorders");
    return 0;
}

/* Its hooks tell the observer what a thread waits for. */
const struct wp_recorder wp_lock_recorder = {
    .serves = LOCK_TYPES | WP_OBSERVED_TYPES,
    .options = (const char *const[]){"mutex_rate", "block_rate", NULL},
    .tuned = LOCK_TYPES,
    .unavailable = unavailable,
    .hooks = hooks,
    .prepare = prepare,
    .forked = wp_lock_forked,
};
