#include "reader/formats/drop_frames.h"

#include <errno.h>
#include <regex.h>
#include <stdlib.h>

#include "pprof/copy.h"
#include "pprof/vocabulary.h"
#include "reader/formats/names.h"

enum { LONGEST_PATTERN = 8192, MOST_REPEATED_GROUPS = 6 };

/* From Go's syntax to POSIX's, for whole names. False for what has no equal there, and for what
 * makes regcomp take memory without bound: counts, and repeats of repeats. */
static bool translate(const char *pattern, struct wp_buffer *out) {
    struct wp_scan rest = wp_scan_of(pattern);
    size_t repeated_groups = 0;
    bool in_class = false;
    wp_buffer_puts(out, "^(");
    while (!wp_scan_done(rest)) {
        const char *at = rest.at;
        if (wp_scan_take(&rest, "\\d")) {
            wp_buffer_puts(out, in_class ? "0-9" : "[0-9]");
        } else if (wp_scan_take(&rest, "\\w")) {
            wp_buffer_puts(out, in_class ? "[:alnum:]_" : "[[:alnum:]_]");
        } else if (wp_scan_take(&rest, "\\s")) {
            wp_buffer_puts(out, in_class ? "[:space:]" : "[[:space:]]");
        } else if (*at == '\\') {
            if (!at[1] || !strchr(in_class ? ".*+?(){}|$/<>:" : ".*+?(){}|$/<>:[]^\\-", at[1]))
                return false;
            wp_buffer_printf(out, "%s%c", in_class || strchr("/<>:-", at[1]) ? "" : "\\", at[1]);
            rest.at += 2;
        } else if (in_class) {
            const char *end = wp_scan_starts(rest, "[:") ? wp_scan_find(rest, ":]") : NULL;
            rest.at = end ? end + 2 : at + 1;
            in_class = *at != ']';
            wp_buffer_append(out, at, (size_t)(rest.at - at));
        } else if (wp_scan_take(&rest, "(?:")) {
            wp_buffer_putc(out, '(');
        } else if (*at == '{' || wp_scan_starts(rest, "(?")) {
            return false;
        } else {
            in_class = *at == '[';
            repeated_groups += strchr(")*+?", *at) && at[1] && strchr("*+", at[1]);
            wp_buffer_putc(out, *rest.at++);
        }
    }
    wp_buffer_puts(out, ")$");
    return repeated_groups <= MOST_REPEATED_GROUPS && out->size <= LONGEST_PATTERN;
}

/* Sets dropped[function] to `verdict` for those that match. */
static bool mark_functions(const struct wp_profile *profile, uint32_t pattern, bool verdict,
                           bool *dropped) {
    struct wp_buffer text = {0};
    regex_t regex;
    bool usable = translate(wp_profile_string(profile, pattern), &text) && !text.failed &&
                  !regcomp(&regex, text.data, REG_EXTENDED | REG_NOSUB);
    for (size_t i = 1; usable && i < profile->functions.count; i++) {
        struct wp_scan name =
            wp_scan_of(wp_profile_string(profile, profile->functions.items[i].name));
        wp_scan_take(&name, "."); /* PowerPC's entry points */
        name = wp_name_without_arguments(name);
        wp_buffer_clear(&text);
        wp_buffer_append(&text, name.at, wp_scan_size(name));
        if (text.size && !regexec(&regex, text.data, 0, NULL, 0))
            dropped[i] = verdict;
    }
    if (usable)
        regfree(&regex);
    wp_buffer_free(&text);
    return usable;
}

/* How many of a location's lines go, from the innermost. */
static size_t lines_dropped(const struct wp_profile *profile, const bool *dropped,
                            uint32_t location) {
    size_t count = profile->locations.items[location].line_count;
    while (count && !dropped[wp_location_lines(profile, location)[count - 1].function])
        count--;
    return count;
}

static uint32_t without_inner_lines(struct wp_copy *copy, uint32_t id, size_t count) {
    struct wp_profile *to = copy->to;
    struct wp_location location = to->locations.items[id];
    copy->lines.count = 0;
    for (size_t i = count; i < location.line_count; i++)
        to->failed |= !wp_vec_push(&copy->lines, wp_location_lines(to, id)[i]);
    return wp_profile_add_location(to, location.mapping, location.address, copy->lines.items,
                                   copy->lines.count);
}

static void copy_sample(struct wp_copy *copy, const bool *dropped, size_t sample) {
    const struct wp_profile *from = copy->from;
    const uint32_t *frames = wp_sample_frames(from, sample);
    wp_copy_load(copy, sample);
    /* Those at the root stay, or nothing would. */
    bool has_caller = false;
    for (size_t i = copy->to->failed ? 0 : copy->frames.count; i--;) {
        size_t count = lines_dropped(from, dropped, frames[i]), cut = i + 1;
        if (count && count < from->locations.items[frames[i]].line_count) {
            copy->frames.items[i] = without_inner_lines(copy, copy->frames.items[i], count);
            cut = i;
        } else if (!count || !has_caller) {
            has_caller |= !count;
            continue;
        }
        copy->frames.count -= cut;
        memmove(copy->frames.items, copy->frames.items + cut, copy->frames.count * sizeof *frames);
        break;
    }
    wp_copy_values(copy, sample, wp_copy_store(copy));
}

static struct wp_profile *without_dropped(const struct wp_profile *from, const bool *dropped) {
    struct wp_profile *to = wp_profile_new();
    struct wp_copy copy = {0};
    if (to && wp_copy_begin(&copy, from, to)) {
        wp_copy_header(&copy);
        for (size_t i = 0; i < from->column_count; i++)
            wp_column_add_like(to, from, i);
        for (size_t i = 0; i < from->samples.count; i++)
            copy_sample(&copy, dropped, i);
    }
    wp_copy_end(&copy);
    if (to && !to->failed)
        return to;
    wp_profile_free(to);
    return NULL;
}

int wp_apply_drop_frames(struct wp_profile **profile, struct wp_error *error) {
    struct wp_profile *from = *profile, *to = from;
    if (!from->drop_frames)
        return 0;
    bool *dropped = calloc(from->functions.count, sizeof *dropped);
    if (!dropped)
        return wp_fail(error, ENOMEM, "out of memory");
    if (!mark_functions(from, from->drop_frames, true, dropped) ||
        (from->keep_frames && !mark_functions(from, from->keep_frames, false, dropped)))
        wp_profile_add_comment(from, WP_COMMENT_WARNING
                               "The file names frames to hide with a pattern that wickprof cannot "
                               "use, so they show: look at their callers with --sort total.");
    else if (memchr(dropped, true, from->functions.count))
        to = without_dropped(from, dropped);
    free(dropped);
    if (!to)
        return wp_fail(error, ENOMEM, "out of memory");
    if (to != from)
        wp_profile_free(from);
    *profile = to;
    return 0;
}
