#include "reader/analysis/filter.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "pprof/comments.h"
#include "pprof/copy.h"
#include "pprof/vocabulary.h"
#include "reader/analysis/label_groups.h"
#include "reader/analysis/name_search.h"
#include "reader/analysis/own_wrappers.h"
#include "reader/text/text.h"

/* Stands for a stack with nothing but blocklisted frames, so that totals are kept. */
#define FRAME_BLOCKLISTED "[blocklisted]"

enum { FOCUSED = 1, IGNORED = 2 };

struct filter {
    const struct wp_options *options;
    struct wp_stacks stacks;
    struct wp_copy copy;
    struct wp_buffer text;
    uint8_t *matches; /* by name */
    const char *group_key;
    bool knows_roles; /* no label is named "role" */
};

static void warn_of_no_match(struct filter *filter, const char *option, const char *pattern) {
    wp_buffer_clear(&filter->text);
    wp_put_nearest_names(&filter->text, &filter->stacks, pattern, "");
    if (filter->text.size)
        wp_profile_add_comment(filter->copy.to,
                               WP_COMMENT_WARNING "No function matches --%s '%s'%s", option,
                               pattern, filter->text.data);
}

/* Sets `flag` for each name that matches; with no filter it only checks the pattern. */
static int match_names(struct filter *filter, uint8_t flag, const char *option, const char *pattern,
                       struct wp_error *error) {
    regex_t regex;
    if (!*pattern)
        return 0;
    int result = wp_pattern_compile(&regex, option, pattern, error);
    if (result)
        return result;
    bool found = false;
    for (size_t i = 1; filter && i < filter->stacks.names.count; i++) {
        if (wp_pattern_matches(&regex, &filter->stacks.names.items[i])) {
            filter->matches[i] |= flag;
            found = true;
        }
    }
    if (filter && !found)
        warn_of_no_match(filter, option, pattern);
    regfree(&regex);
    return 0;
}

struct label_test {
    char key[128];
    const char *value;
    bool negated;
};

static bool parse_label_test(const char *text, struct label_test *test) {
    size_t length = strcspn(text, "=");
    test->value = text + length + (text[length] == '=');
    test->negated = length && text[length - 1] == '!';
    snprintf(test->key, sizeof test->key, "%.*s", (int)(length - test->negated), text);
    return text[length] && *test->key;
}

int wp_filter_check(const struct wp_options *options, struct wp_error *error) {
    struct label_test test;
    WP_LIST_EACH (item, &options->label) {
        if (!parse_label_test(item, &test))
            return wp_fail(error, EINVAL, "label cannot be '%s'; give KEY=VALUE or KEY!=VALUE",
                           item);
    }
    return match_names(NULL, 0, "focus", options->focus, error)
               ?: match_names(NULL, 0, "ignore", options->ignore, error)
               ?: match_names(NULL, 0, "wrapper", options->wrapper, error);
}

static bool has_label(struct filter *filter, size_t sample, const struct label_test *test) {
    const struct wp_profile *profile = filter->stacks.profile;
    if (filter->knows_roles && !strcmp(test->key, WP_ROLE)) {
        wp_buffer_clear(&filter->text);
        wp_put_label(&filter->text, profile, sample, WP_BY_ROLE);
        return filter->text.size && wp_wildcard_matches(test->value, filter->text.data);
    }
    const struct wp_label *labels = wp_sample_labels(profile, sample);
    for (size_t i = 0; i < profile->samples.items[sample].label_count; i++) {
        if (strcmp(wp_profile_string(profile, labels[i].key), test->key) != 0)
            continue;
        char number[24] = "";
        if (!labels[i].text)
            snprintf(number, sizeof number, "%lld", (long long)labels[i].number);
        if (wp_wildcard_matches(test->value,
                                *number ? number : wp_profile_string(profile, labels[i].text)))
            return true;
    }
    return false;
}

/* Of several values for one key any will do; different keys must all match. */
static bool passes_labels(struct filter *filter, size_t sample) {
    const struct wp_list *list = &filter->options->label;
    struct label_test test, other;
    WP_LIST_EACH (item, list) {
        parse_label_test(item, &test);
        bool found = has_label(filter, sample, &test);
        for (const char *at = NULL; !found && !test.negated && (at = wp_list_next(list, at));)
            found = at != item && parse_label_test(at, &other) && !other.negated &&
                    !strcmp(other.key, test.key) && has_label(filter, sample, &other);
        if (found == test.negated)
            return false;
    }
    return true;
}

static bool passes_names(struct filter *filter, size_t sample) {
    struct wp_stacks *stacks = &filter->stacks;
    unsigned found = *filter->options->focus ? 0 : FOCUSED;
    for (size_t i = wp_stacks_load(stacks, sample); i--;)
        found |= filter->matches[stacks->sites.items[stacks->stack[i]].name];
    return found == FOCUSED;
}

static void drop_libraries(struct filter *filter) {
    const struct wp_profile *profile = filter->stacks.profile;
    for (size_t i = 1; i < profile->locations.count; i++) {
        uint32_t file = profile->mappings.items[profile->locations.items[i].mapping].file;
        WP_LIST_EACH (library, &filter->options->blocklist) {
            if (strstr(wp_base_name(wp_profile_string(profile, file)), library))
                filter->copy.locations[i] = WP_COPY_DROP;
        }
    }
}

static void add_root(struct wp_copy *copy, const char *name) {
    uint32_t location = wp_profile_add_named_location(copy->to, name, strlen(name));
    copy->to->failed |= !wp_vec_push(&copy->frames, location);
}

static void keep_sample(struct filter *filter, size_t sample) {
    struct wp_copy *copy = &filter->copy;
    const char *key = filter->options->group_by;
    wp_copy_load(copy, sample);
    if (!copy->frames.count && copy->from->samples.items[sample].depth)
        add_root(copy, FRAME_BLOCKLISTED);
    if (*key) {
        struct wp_buffer *text = &filter->text;
        wp_buffer_clear(text);
        wp_buffer_printf(text, "[%s: ", key);
        size_t start = text->size;
        wp_put_label(text, copy->from, sample, filter->group_key);
        wp_buffer_puts(text, text->size > start ? "]" : "none]");
        copy->to->failed |= text->failed;
        add_root(copy, text->failed ? "" : text->data);
    }
    wp_copy_values(copy, sample, wp_copy_store(copy));
}

static void warn_of_missing_label(const struct filter *filter, const char *key, bool is_grouping) {
    const struct wp_profile *profile = filter->stacks.profile;
    if (is_grouping ? wp_can_divide_by(profile, key) : wp_has_label(profile, key))
        return;
    wp_profile_add_comment(filter->copy.to,
                           WP_COMMENT_WARNING "No sample has the label '%s': check its name.", key);
}

/* What different filters leave of one run does not overlap, as far as a merge can know. */
static void mark_selection(struct wp_profile *to, const struct wp_options *options) {
    if (!*options->focus && !*options->ignore && !options->label.size)
        return;
    uint64_t hash = wp_comments_id(to, WP_COMMENT_SELECTION);
    hash = wp_hash_bytes(hash, options->focus, strlen(options->focus));
    hash = wp_hash_bytes(hash, options->ignore, strlen(options->ignore));
    hash = wp_hash_bytes(hash, options->label.bytes, options->label.size);
    wp_comments_set_id(to, WP_COMMENT_SELECTION, hash >> 1);
}

static void describe_result(const struct filter *filter) {
    const struct wp_options *options = filter->options;
    struct wp_profile *to = filter->copy.to;
    mark_selection(to, options);
    if (!filter->stacks.profile->samples.count)
        return;
    struct label_test test;
    WP_LIST_EACH (item, &options->label) {
        if (parse_label_test(item, &test))
            warn_of_missing_label(filter, test.key, !strcmp(test.key, WP_ROLE));
    }
    if (*options->group_by)
        warn_of_missing_label(filter, options->group_by, true);
    if (!to->samples.count)
        wp_profile_add_comment(to, WP_COMMENT_WARNING "No sample passes the filters: loosen them.");
}

static int copy_passing(struct filter *filter, struct wp_error *error) {
    const struct wp_profile *from = filter->stacks.profile;
    int result = match_names(filter, FOCUSED, "focus", filter->options->focus, error);
    if (result || (result = match_names(filter, IGNORED, "ignore", filter->options->ignore, error)))
        return result;
    wp_copy_header(&filter->copy);
    for (size_t i = 0; i < from->column_count; i++)
        wp_column_add_like(filter->copy.to, from, i);
    drop_libraries(filter);
    filter->group_key = wp_key_meant(from, filter->options->group_by);
    filter->knows_roles = !wp_has_label(from, WP_ROLE);
    for (size_t sample = 0; sample < from->samples.count && !filter->copy.to->failed; sample++)
        if (passes_labels(filter, sample) && passes_names(filter, sample))
            keep_sample(filter, sample);
    describe_result(filter);
    filter->copy.to->failed |= filter->text.failed;
    return 0;
}

static int drop_and_group(struct wp_profile **profile, const struct wp_options *options,
                          struct wp_error *error) {
    if (!*options->focus && !*options->ignore && !*options->group_by && !options->label.size &&
        !options->blocklist.size)
        return 0;
    int result = wp_filter_check(options, error);
    if (result)
        return result;
    struct filter filter = {.options = options};
    struct wp_profile *fresh = wp_profile_new();
    if (wp_stacks_begin(&filter.stacks, *profile, false))
        filter.matches = wp_stacks_calloc(&filter.stacks, filter.stacks.names.count, 1);
    if (fresh && filter.matches && wp_copy_begin(&filter.copy, *profile, fresh))
        result = copy_passing(&filter, error);
    wp_copy_end(&filter.copy);
    wp_buffer_free(&filter.text);
    free(filter.matches);
    if (wp_stacks_end(&filter.stacks, NULL, NULL) || !fresh || fresh->failed)
        result = wp_fail(error, ENOMEM, "out of memory while filtering the profile");
    wp_profile_free(result ? fresh : *profile);
    if (!result)
        *profile = fresh;
    return result;
}

int wp_filter_apply(struct wp_profile **profile, const struct wp_options *options,
                    struct wp_error *error) {
    int result = *options->wrapper ? wp_own_wrappers_choose(*profile, options->wrapper, error) : 0;
    return result ?: drop_and_group(profile, options, error);
}
