#include "reader/analysis/elapsed.h"

#include "pprof/comments.h"
#include "pprof/vocabulary.h"
#include "reader/analysis/measures.h"

#define USED(key) WP_MAX(wp_comments_count(profile, WP_COMMENT_USED key), (int64_t)0)

bool wp_elapsed_find(const struct wp_profile *profile, struct wp_elapsed *elapsed) {
    if (wp_comments_count(profile, WP_COMMENT_USED "user_nanos") < 0 ||
        profile->duration_nanos <= 0 || wp_comments_id(profile, WP_COMMENT_SELECTION) ||
        wp_comments_id(profile, WP_COMMENT_CUT))
        return false;
    *elapsed = (struct wp_elapsed){
        .user = USED("user_nanos"),
        .kernel = USED("kernel_nanos"),
        .core_wait = USED("core_wait_nanos"),
        .knows_core_wait = wp_comments_count(profile, WP_COMMENT_USED "core_wait_nanos") >= 0,
        .minor_faults = USED("minor_faults"),
        .major_faults = USED("major_faults"),
        .read_bytes = USED("read_bytes"),
        .written_bytes = USED("written_bytes")};
    int cpu = wp_profile_find_column(profile, wp_type_info[WP_CPU].name);
    int64_t sampled = cpu < 0 ? 0 : wp_column_total(profile, (size_t)cpu), busy = elapsed->user;
    wp_add(&busy, elapsed->kernel);
    /* A little is what it took to end the threads, after they had told their times. */
    if (wp_profile_find_string(profile, WP_FRAME_UNSAMPLED) && sampled - sampled / 10 > busy &&
        sampled - busy > profile->duration_nanos / 20)
        elapsed->unsplit = sampled - busy;
    wp_add(&busy, elapsed->unsplit);
    wp_add(&busy, elapsed->core_wait);
    elapsed->asleep = WP_MAX(profile->duration_nanos - busy, (int64_t)0);
    elapsed->overlaps = busy - busy / 20 > profile->duration_nanos;
    return true;
}
