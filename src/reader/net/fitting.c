#include "reader/net/fitting.h"

#include "pprof/codec.h"
#include "pprof/prune.h"

enum { MAX_PLAIN_SIZE = 1536 << 10 }; /* one over the 2 MiB burst would be refused for ever */

/* 0 for lack of memory. */
static size_t plain_size(const struct wp_profile *profile) {
    struct wp_buffer bytes = {0};
    size_t size = wp_profile_encode(profile, false, &bytes, NULL) ? 0 : bytes.size;
    wp_buffer_free(&bytes);
    return size;
}

void wp_fit_for_server(struct wp_profile **profile) {
    struct wp_profile *whole = *profile;
    for (size_t limit = WP_MIN(whole->samples.count, WP_MOST_SENT_SAMPLES); !whole->failed;) {
        struct wp_profile *tried = limit < whole->samples.count ? wp_prune(whole, limit) : whole;
        size_t size = tried ? plain_size(tried) : 0;
        if (size && (size <= MAX_PLAIN_SIZE || !limit)) {
            *profile = tried;
            if (tried != whole)
                wp_profile_free(whole);
            return;
        }
        if (tried != whole)
            wp_profile_free(tried);
        if (size)
            limit = (size_t)((uint64_t)limit * MAX_PLAIN_SIZE / size * 7 / 8);
        whole->failed = !size;
    }
}
