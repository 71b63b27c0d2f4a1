#include "support/profiles.h"

#include <criterion/criterion.h>
#include <glob.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "pprof/codec.h"
#include "pprof/copy.h"

enum { SAMPLES_SHOWN = 12, FRAMES_SHOWN = 10 };

/* Each test is a process of its own, so results are only kept within a leak checker's reach. */
static void *keep(void *result) {
    static WP_VEC(void *) kept;
    cr_assert(wp_vec_push(&kept, result));
    return result;
}

static const char *keep_text(struct wp_buffer *text) {
    wp_buffer_puts(text, "");
    return keep(text->data);
}

static struct wp_profile *decode_file(const char *path) {
    struct wp_buffer bytes = {0};
    struct wp_error error;
    struct wp_profile *profile = NULL;
    cr_assert(!wp_file_read(path, 1u << 30, &bytes, &error), "%s", error.text);
    cr_assert(!wp_profile_decode(bytes.data, bytes.size, &profile, &error), "%s: %s", path,
              error.text);
    wp_buffer_free(&bytes);
    return profile;
}

struct wp_profile *load_profile(const char *format, ...) {
    char path[4096];
    va_list args;
    va_start(args, format);
    vsnprintf(path, sizeof path, format, args);
    va_end(args);
    return keep(decode_file(path));
}

static void add_samples(struct wp_profile *to, const struct wp_profile *from) {
    struct wp_copy copy;
    cr_assert_str_eq(column_names(from), column_names(to));
    cr_assert(wp_copy_begin(&copy, from, to));
    for (size_t i = 0; i < from->samples.count; i++) {
        int64_t *values = wp_copy_sample(&copy, i);
        cr_assert(values);
        for (size_t column = 0; column < from->column_count; column++)
            values[column] += wp_sample_values(from, i)[column];
    }
    wp_copy_end(&copy);
}

struct wp_profile *load_profiles(const char *pattern) {
    glob_t paths;
    if (glob(pattern, 0, NULL, &paths))
        return NULL;
    struct wp_profile *all = load_profile("%s", paths.gl_pathv[0]);
    for (size_t i = 1; i < paths.gl_pathc; i++) {
        struct wp_profile *next = decode_file(paths.gl_pathv[i]);
        add_samples(all, next);
        wp_profile_free(next);
    }
    globfree(&paths);
    return all;
}

static bool matches(const char *pattern, const char *text) {
    if (*pattern == '*')
        return matches(pattern + 1, text) || (*text && matches(pattern, text + 1));
    return *pattern == *text && (!*text || matches(pattern + 1, text + 1));
}

static const char *function_name(const struct wp_profile *profile, uint32_t location,
                                 uint32_t line) {
    if (line >= profile->locations.items[location].line_count)
        return "?";
    uint32_t function = wp_location_lines(profile, location)[line].function;
    return wp_profile_string(profile, profile->functions.items[function].name);
}

static bool has_function(const struct wp_profile *profile, const uint32_t *frames, size_t depth,
                         const char *pattern) {
    for (size_t i = 0; i < depth; i++)
        for (uint32_t line = 0; line < profile->locations.items[frames[i]].line_count; line++)
            if (matches(pattern, function_name(profile, frames[i], line)))
                return true;
    return false;
}

static bool has_module(const struct wp_profile *profile, const uint32_t *frames, size_t depth,
                       const char *pattern) {
    for (size_t i = 0; i < depth; i++) {
        uint32_t mapping = profile->locations.items[frames[i]].mapping;
        const char *path = wp_profile_string(profile, profile->mappings.items[mapping].file);
        if (matches(pattern, basename(path)))
            return true;
    }
    return false;
}

static void format_label(const struct wp_profile *profile, const struct wp_label *label,
                         char text[static 512]) {
    const char *key = wp_profile_string(profile, label->key);
    if (label->text)
        snprintf(text, 512, "%s=%s", key, wp_profile_string(profile, label->text));
    else
        snprintf(text, 512, "%s=%" PRId64, key, label->number);
}

static bool has_label(const struct wp_profile *profile, size_t sample, const char *pattern) {
    for (uint32_t i = 0; i < profile->samples.items[sample].label_count; i++) {
        char text[512];
        format_label(profile, &wp_sample_labels(profile, sample)[i], text);
        if (matches(pattern, text))
            return true;
    }
    return false;
}

static bool passes(const struct wp_profile *profile, size_t sample, const struct filter *filter) {
    const uint32_t *frames = wp_sample_frames(profile, sample);
    size_t depth = profile->samples.items[sample].depth, one = depth ? 1 : 0;
    return (!filter->function || has_function(profile, frames, depth, filter->function)) &&
           (!filter->without || !has_function(profile, frames, depth, filter->without)) &&
           (!filter->leaf || has_function(profile, frames, one, filter->leaf)) &&
           (!filter->root || has_function(profile, frames + depth - one, one, filter->root)) &&
           (!filter->module || has_module(profile, frames, depth, filter->module)) &&
           (!filter->leaf_module || has_module(profile, frames, one, filter->leaf_module)) &&
           (!filter->label || has_label(profile, sample, filter->label)) &&
           (!filter->and_label || has_label(profile, sample, filter->and_label));
}

static int column_index(const struct wp_profile *profile, const char *column) {
    cr_assert(profile, "no profile was written");
    int index = wp_profile_find_column(profile, column);
    cr_assert(index >= 0, "no %s among: %s", column, column_names(profile));
    return index;
}

int64_t sum_where(const struct wp_profile *profile, const char *column,
                  const struct filter *filter) {
    int index = column_index(profile, column);
    int64_t sum = 0;
    for (size_t i = 0; i < profile->samples.count; i++)
        if (wp_sample_values(profile, i)[index] && passes(profile, i, filter))
            sum += wp_sample_values(profile, i)[index];
    return sum;
}

int64_t sum_all(const struct wp_profile *profile, const char *column) {
    return SUM(profile, column, 0);
}

size_t count_label_values(const struct wp_profile *profile, const char *column, const char *key) {
    int index = column_index(profile, column);
    uint32_t name = wp_profile_find_string(profile, key);
    bool *seen = keep(calloc(profile->strings.count, sizeof *seen));
    size_t count = 0;
    for (size_t i = 0; i < profile->samples.count; i++) {
        const struct wp_label *label = wp_sample_label(profile, i, name);
        if (label && wp_sample_values(profile, i)[index] && !seen[label->text]) {
            seen[label->text] = true;
            count++;
        }
    }
    return count;
}

const char *column_names(const struct wp_profile *profile) {
    struct wp_buffer text = {0};
    for (size_t i = 0; i < profile->column_count; i++)
        wp_buffer_printf(&text, "%s%s", i ? "," : "",
                         wp_profile_string(profile, profile->columns[i].type));
    return keep_text(&text);
}

const char *comments_of(const struct wp_profile *profile) {
    struct wp_buffer text = {0};
    for (size_t i = 0; i < profile->comments.count; i++)
        wp_buffer_printf(&text, "%s\n", wp_profile_string(profile, profile->comments.items[i]));
    return keep_text(&text);
}

static void describe_sample(const struct wp_profile *profile, size_t sample,
                            struct wp_buffer *text) {
    const struct wp_sample *shape = &profile->samples.items[sample];
    for (uint32_t i = 0; i < shape->depth && i < FRAMES_SHOWN; i++) {
        uint32_t location = wp_sample_frames(profile, sample)[i];
        uint32_t outermost = profile->locations.items[location].line_count - 1;
        wp_buffer_printf(text, "%s %.40s", i ? " <" : "",
                         function_name(profile, location, outermost));
    }
    for (uint32_t i = 0; i < shape->label_count; i++) {
        char label[512];
        format_label(profile, &wp_sample_labels(profile, sample)[i], label);
        wp_buffer_printf(text, " %s", label);
    }
}

static const char *heaviest_where(const struct wp_profile *profile, const char *column,
                                  const struct filter *filter) {
    int index = column_index(profile, column);
    bool *shown = keep(calloc(profile->samples.count + 1, sizeof *shown));
    struct wp_buffer text = {0};
    for (int rank = 0; rank < SAMPLES_SHOWN; rank++) {
        size_t best = 0;
        int64_t most = 0;
        for (size_t i = 0; i < profile->samples.count; i++) {
            if (!shown[i] && wp_sample_values(profile, i)[index] > most &&
                passes(profile, i, filter)) {
                most = wp_sample_values(profile, i)[index];
                best = i;
            }
        }
        if (!most)
            break;
        shown[best] = true;
        wp_buffer_printf(&text, "\n%14" PRId64, most);
        describe_sample(profile, best, &text);
    }
    return keep_text(&text);
}

const char *heaviest(const struct wp_profile *profile, const char *column) {
    return heaviest_where(profile, column, &(struct filter){0});
}

int64_t figure(const char *text, const char *key) {
    size_t length = strlen(key);
    for (const char *at = text; (at = strstr(at, key)); at++)
        if ((at == text || at[-1] == '\n') && at[length] == '=')
            return strtoll(at + length + 1, NULL, 0);
    cr_assert_fail("no %s= in:\n%s", key, text);
    return 0;
}

void check_sum(const struct wp_profile *profile, const char *column, double low, double high,
               const struct filter *filter, const char *file, int line) {
    double sum = (double)sum_where(profile, column, filter);
    if (sum >= low && sum <= high)
        return;
    struct wp_buffer text = {0};
    /* An excess is among the samples that pass the filter; what is missing went elsewhere. */
    wp_buffer_printf(&text, "%s:%d: %s is %.0f, not %.0f to %.0f; the heaviest:%s", basename(file),
                     line, column, sum, low, high,
                     sum > high ? heaviest_where(profile, column, filter)
                                : heaviest(profile, column));
    cr_assert_fail("%s", keep_text(&text));
}
