#include "host/recorder.h"
#include "base/clock.h"
#include "cpu/cpu.h"
#include "cpu/perf_clock.h"
#include "host/process.h"
#include "host/thread.h"

static uint32_t unavailable(uint32_t types, bool are_named, struct wp_error *why) {
    /* Linux looks at CPU timers on its tick. gVisor claims to have none, and fires them from
     * outside. */
    if (are_named || wp_tick() > 1)
        return 0;
    wp_fail(why, 0,
            "cpu is off, because under gVisor a sample can make a sleep or a poll fail with EINTR; "
            "if the program allows for that, name the types, as in cpu,heap,mutex,block.");
    return types;
}

static void switch_timers(uint32_t types, const struct wp_options *options) {
    struct wp_store *store = wp_process->store;
    if (!types) {
        wp_cpu_stop();
        return;
    }
    store->hz = (uint32_t)options->hz;
    wp_cpu_start((uint32_t)options->hz, options->clock, types);
    if (options->clock == WP_CLOCK_PERF && wp_perf_clocks_are_refused())
        wp_store_note(store,
                      "clock=perf is not permitted here, so the timer was used, at no more "
                      "than the kernel's tick; set kernel.perf_event_paranoid to 2 or less.");
}

static int apply(uint32_t types, const struct wp_options *options, struct wp_error *error) {
    static uint32_t before;
    (void)error;
    if ((types & ~before) && !wp_threads_alone())
        wp_threads_discover();
    before = types;
    switch_timers(types, options);
    return 0;
}

/* Its samples are the running part of wall, and tell the observer where a running thread is. */
const struct wp_recorder wp_cpu_recorder = {
    .serves = WICK_CPU | WP_OBSERVED_TYPES | WP_WALL_OUTSIDE,
    .options = (const char *const[]){"hz", "clock", NULL},
    .unavailable = unavailable,
    .apply = apply,
    .cover_threads = wp_cpu_arm_all,
    .forked = wp_cpu_forked,
    .restart = switch_timers,
};
