#include "pprof/comments.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "base/log.h"
#include "pprof/vocabulary.h"

size_t wp_comment_parse(const char *comment, int64_t *number) {
    size_t key = strspn(comment, "abcdefghijklmnopqrstuvwxyz_");
    if (comment[key] != '=' || comment[key + 1 + strspn(comment + key + 1, "0123456789")])
        return 0;
    *number = strtoll(comment + key + 1, NULL, 10);
    return key;
}

static int64_t find(const struct wp_profile *profile, const char *key, bool adds) {
    int64_t found = -1, number = 0;
    for (size_t i = 0; i < profile->comments.count && (adds || found <= 0); i++) {
        const char *comment = wp_profile_string(profile, profile->comments.items[i]);
        if (wp_comment_parse(comment, &number) == strlen(key) &&
            !strncmp(comment, key, strlen(key)) &&
            __builtin_add_overflow(WP_MAX(found, 0), number, &found))
            found = INT64_MAX;
    }
    return found;
}

int64_t wp_comments_count(const struct wp_profile *profile, const char *key) {
    return find(profile, key, true);
}

int64_t wp_comments_setting(const struct wp_profile *profile, const char *key) {
    return find(profile, key, false);
}

bool wp_comment_has_key(const char *comment, const char *key) {
    size_t length = strlen(key);
    return !strncmp(comment, key, length) && wp_comment_parse(comment, &(int64_t){0}) == length;
}

uint64_t wp_comments_id(const struct wp_profile *profile, const char *key) {
    for (size_t i = 0; i < profile->comments.count; i++) {
        const char *comment = wp_profile_string(profile, profile->comments.items[i]);
        if (wp_comment_has_key(comment, key))
            return strtoull(comment + strlen(key) + 1, NULL, 10);
    }
    return 0;
}

void wp_comments_set_id(struct wp_profile *profile, const char *key, uint64_t id) {
    size_t kept = 0;
    for (size_t i = 0; i < profile->comments.count; i++)
        if (!wp_comment_has_key(wp_profile_string(profile, profile->comments.items[i]), key))
            profile->comments.items[kept++] = profile->comments.items[i];
    profile->comments.count = kept;
    if (id)
        wp_profile_add_comment(profile, "%s=%" PRIu64, key, id);
}

void wp_comments_log_pause(const struct wp_profile *profile) {
    enum { MILLISECOND = 1000000 };
    int64_t scans = wp_comments_count(profile, WP_COMMENT_LEAK_SCANS),
            pause = wp_comments_setting(profile, WP_COMMENT_LEAK_PAUSE);
    pause = pause / MILLISECOND + (pause % MILLISECOND > 0);
    if (scans > 1)
        wp_log(WP_LOG_INFO,
               "the scan for leaks paused %" PRId64 " processes, each for up to %" PRId64 " ms",
               scans, pause);
    else if (scans == 1)
        wp_log(WP_LOG_INFO, "the scan for leaks paused the process for %" PRId64 " ms", pause);
}

void wp_comments_note_ending(struct wp_profile *profile, int wait_status) {
    if (WIFSIGNALED(wait_status))
        wp_profile_add_comment(profile, WP_COMMENT_SIGNAL "=%d", WTERMSIG(wait_status));
    else
        wp_profile_add_comment(profile, WP_COMMENT_EXIT_STATUS "=%d", WEXITSTATUS(wait_status));
}
