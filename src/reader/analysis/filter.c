#include "reader/analysis/filter.h"

#include <errno.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pprof/copy.h"
#include "pprof/vocabulary.h"
#include "reader/analysis/columns.h"
#include "reader/analysis/label_groups.h"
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
    uint32_t timestamp_key;
    size_t timed, untimed;
};

static int compile(regex_t *regex, const char *option, const char *pattern,
                   struct wp_error *error) {
    int code = regcomp(regex, pattern, REG_EXTENDED | REG_NOSUB);
    if (!code)
        return 0;
    char reason[128];
    regerror(code, regex, reason, sizeof reason);
    return wp_fail(error, code == REG_ESPACE ? ENOMEM : EINVAL,
                   "%s cannot be '%s'; give an extended regular expression (%s)", option, pattern,
                   reason);
}

/* Sets `flag` for each name that matches; with no filter it only checks the pattern. */
static int match_names(struct filter *filter, uint8_t flag, const char *pattern,
                       struct wp_error *error) {
    regex_t regex;
    if (!*pattern)
        return 0;
    int result = compile(&regex, flag == FOCUSED ? "focus" : "ignore", pattern, error);
    if (result)
        return result;
    for (size_t i = 1; filter && i < filter->stacks.names.count; i++)
        if (!regexec(&regex, filter->stacks.names.items[i].text, 0, NULL, 0))
            filter->matches[i] |= flag;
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
    if (options->until && options->until <= options->from)
        return wp_fail(error, EINVAL, "until must be later than from");
    int result = match_names(NULL, FOCUSED, options->focus, error);
    return result ? result : match_names(NULL, IGNORED, options->ignore, error);
}

static bool has_label(const struct wp_profile *profile, size_t sample,
                      const struct label_test *test) {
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
static bool passes_labels(const struct filter *filter, size_t sample) {
    const struct wp_list *list = &filter->options->label;
    struct label_test test, other;
    WP_LIST_EACH (item, list) {
        parse_label_test(item, &test);
        bool found = has_label(filter->stacks.profile, sample, &test);
        for (const char *at = NULL; !found && !test.negated && (at = wp_list_next(list, at));)
            found = at != item && parse_label_test(at, &other) && !other.negated &&
                    !strcmp(other.key, test.key) &&
                    has_label(filter->stacks.profile, sample, &other);
        if (found == test.negated)
            return false;
    }
    return true;
}

static bool passes_time(struct filter *filter, size_t sample) {
    const struct wp_options *options = filter->options;
    const struct wp_profile *profile = filter->stacks.profile;
    if (!options->from && !options->until)
        return true;
    const struct wp_label *stamp =
        filter->timestamp_key ? wp_sample_label(profile, sample, filter->timestamp_key) : NULL;
    *(stamp ? &filter->timed : &filter->untimed) += 1;
    if (!stamp)
        return false;
    uint64_t offset = stamp->number > profile->time_nanos
                          ? (uint64_t)stamp->number - (uint64_t)profile->time_nanos
                          : 0;
    return offset >= options->from && (!options->until || offset < options->until);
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
        wp_put_label(text, copy->from, sample, key);
        wp_buffer_puts(text, text->size > start ? "]" : "none]");
        copy->to->failed |= text->failed;
        add_root(copy, text->failed ? "" : text->data);
    }
    int64_t *values = wp_copy_store(copy);
    for (size_t i = 0; values && i < copy->from->column_count; i++)
        wp_add(&values[i], wp_sample_values(copy->from, sample)[i]);
}

static void warn_of_missing_label(const struct filter *filter, const char *key) {
    const struct wp_profile *profile = filter->stacks.profile;
    uint32_t string = wp_profile_find_string(profile, key);
    for (size_t i = 1; string && i < profile->labels.count; i++)
        if (profile->labels.items[i].key == string)
            return;
    wp_profile_add_comment(filter->copy.to,
                           WP_COMMENT_WARNING "No sample has the label '%s': check its name.", key);
}

static int describe_result(const struct filter *filter, struct wp_error *error) {
    const struct wp_options *options = filter->options;
    struct wp_profile *to = filter->copy.to;
    if (filter->untimed && !filter->timed)
        return wp_fail(error, EINVAL,
                       "the samples have no timestamps, so they cannot be cut to a time range; "
                       "record with --timestamps N");
    if (filter->untimed)
        wp_profile_add_comment(to, WP_COMMENT_WARNING
                               "Samples with no timestamp are left out: the live heap, and any "
                               "older than the latest --timestamps N.");
    if (filter->timed) {
        int64_t end = options->until ? (int64_t)options->until : to->duration_nanos;
        end = to->duration_nanos > 0 ? WP_MIN(end, to->duration_nanos) : WP_MAX(end, 0);
        to->duration_nanos = WP_MAX(end - (int64_t)options->from, 0);
        wp_add(&to->time_nanos, (int64_t)options->from);
    }
    if (!filter->stacks.profile->samples.count)
        return 0;
    struct label_test test;
    WP_LIST_EACH (item, &options->label) {
        if (parse_label_test(item, &test))
            warn_of_missing_label(filter, test.key);
    }
    if (*options->group_by)
        warn_of_missing_label(filter, !strcmp(options->group_by, WP_BY_PROCESS) ? WP_LABEL_PID
                                      : !strcmp(options->group_by, WP_BY_THREAD_NAME)
                                          ? WP_LABEL_THREAD
                                          : options->group_by);
    if (!to->samples.count)
        wp_profile_add_comment(to, WP_COMMENT_WARNING "No sample passes the filters: loosen them.");
    return 0;
}

static int copy_passing(struct filter *filter, struct wp_error *error) {
    const struct wp_profile *from = filter->stacks.profile;
    int result = match_names(filter, FOCUSED, filter->options->focus, error);
    if (result || (result = match_names(filter, IGNORED, filter->options->ignore, error)))
        return result;
    wp_copy_header(&filter->copy);
    for (size_t i = 0; i < from->column_count; i++)
        wp_column_add_like(filter->copy.to, from, i);
    drop_libraries(filter);
    filter->timestamp_key = wp_profile_find_string(from, WP_LABEL_TIMESTAMP);
    for (size_t sample = 0; sample < from->samples.count && !filter->copy.to->failed; sample++)
        if (passes_time(filter, sample) && passes_labels(filter, sample) &&
            passes_names(filter, sample))
            keep_sample(filter, sample);
    return describe_result(filter, error);
}

int wp_filter_apply(struct wp_profile **profile, const struct wp_options *options,
                    struct wp_error *error) {
    if (!*options->focus && !*options->ignore && !*options->group_by && !options->label.size &&
        !options->blocklist.size && !options->from && !options->until)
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
