#include "reader/analysis/own_wrappers.h"

#include "pprof/limits.h"
#include "pprof/vocabulary.h"
#include "reader/analysis/name_search.h"
#include "reader/analysis/wrappers.h"

static bool lists_one(const struct wp_profile *profile, uint32_t comment) {
    return wp_wrapper_named_by(wp_profile_string(profile, comment));
}

static void forget(struct wp_profile *profile) {
    size_t kept = 0;
    for (size_t i = 0; i < profile->comments.count; i++)
        if (!lists_one(profile, profile->comments.items[i]))
            profile->comments.items[kept++] = profile->comments.items[i];
    profile->comments.count = kept;
}

static void warn_of_none(struct wp_profile *profile, struct wp_stacks *stacks,
                         const char *pattern) {
    struct wp_buffer advice = {0};
    wp_put_nearest_names(&advice, stacks, pattern, ".");
    stacks->failed |= advice.failed;
    if (!advice.failed)
        wp_profile_add_comment(profile, WP_COMMENT_WARNING "No function matches --wrapper '%s'%s",
                               pattern, advice.data);
    wp_buffer_free(&advice);
}

static void list_matches(struct wp_profile *profile, struct wp_stacks *stacks, const regex_t *regex,
                         const char *pattern) {
    /* A file with too many comments would not open. */
    enum { MOST_COMMENTS = WP_MAX_COMMENTS / 2 };
    size_t found = 0, left_out = 0;
    for (size_t id = 1; id < stacks->names.count; id++) {
        const struct wp_name *name = &stacks->names.items[id];
        if (*name->text == '[' || !wp_pattern_matches(regex, name))
            continue;
        found++;
        if (profile->comments.count < MOST_COMMENTS)
            wp_profile_add_comment(profile, WP_COMMENT_WRAPPER "%s", name->text);
        else
            left_out++;
    }
    if (left_out)
        wp_profile_add_comment(profile,
                               WP_COMMENT_WARNING "Too many functions match --wrapper, so %zu of "
                                                  "them keep their cost: narrow it.",
                               left_out);
    if (!found && profile->samples.count)
        warn_of_none(profile, stacks, pattern);
}

int wp_own_wrappers_choose(struct wp_profile *profile, const char *pattern,
                           struct wp_error *error) {
    regex_t regex;
    struct wp_stacks stacks;
    int result = wp_pattern_compile(&regex, "wrapper", pattern, error);
    if (result)
        return result;
    forget(profile);
    if (wp_stacks_begin(&stacks, profile, false))
        list_matches(profile, &stacks, &regex, pattern);
    regfree(&regex);
    stacks.failed |= profile->failed;
    return wp_stacks_end(&stacks, NULL, error);
}

void wp_own_wrappers_copy(struct wp_profile *to, const struct wp_profile *from) {
    for (size_t i = 0; i < from->comments.count; i++)
        if (lists_one(from, from->comments.items[i]))
            wp_profile_add_comment(to, "%s", wp_profile_string(from, from->comments.items[i]));
}
