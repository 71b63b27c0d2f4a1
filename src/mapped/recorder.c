#include "host/recorder.h"
#include "mapped/mapped.h"

static void restart(uint32_t types, const struct wp_options *options) {
    (void)options;
    if (types)
        wp_mapped_start();
    else
        wp_mapped_stop();
}

static int apply(uint32_t types, const struct wp_options *options, struct wp_error *error) {
    (void)error;
    restart(types, options);
    return 0;
}

const struct wp_recorder wp_mapped_recorder = {
    .serves = WICK_RESIDENT_SPACE,
    .load = wp_mapped_find_allocator,
    .apply = apply,
    .forked = wp_mapped_forked,
    .restart = restart,
};
