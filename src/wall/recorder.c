#include <string.h>

#include "host/process.h"
#include "host/recorder.h"
#include "wall/wall.h"

static int apply(uint32_t types, const struct wp_options *options, struct wp_error *error) {
    int result = wp_wall_configure(types, (uint32_t)options->wall_hz);
    return result ? wp_fail(error, -result,
                            "wall and threads need a thread, which could not start: %s",
                            wp_error_text(-result))
                  : 0;
}

static void end_thread(void) {
    wp_wall_configure(0, 0);
}

static void resume(uint32_t types, const struct wp_options *options) {
    if (apply(types, options, NULL))
        wp_store_note(wp_process->store,
                      "wall and threads stopped early in a process that could no longer have a "
                      "thread of ours, as under a seccomp filter or after unshare(CLONE_NEWPID).");
}

const struct wp_recorder wp_wall_recorder = {
    .serves = WP_OBSERVED_TYPES,
    .options = (const char *const[]){"wall_hz", NULL},
    .apply = apply,
    .refresh = wp_wall_look_now,
    .forked = wp_wall_forked,
    .pause = end_thread,
    .resume = resume,
};
