#include "reader/output/formats.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "pprof/codec.h"
#include "pprof/gzip.h"
#include "reader/analysis/ended_gauges.h"
#include "reader/analysis/measures.h"
#include "reader/formats/folded.h"
#include "reader/view/diff.h"
#include "reader/view/view.h"

static int write_pprof(const struct wp_profile *profile, const struct wp_options *options,
                       struct wp_buffer *out, struct wp_error *error) {
    (void)options;
    return wp_profile_encode(profile, true, out, error);
}

static int write_folded(const struct wp_profile *profile, const struct wp_options *options,
                        struct wp_buffer *out, struct wp_error *error) {
    (void)options;
    size_t column = wp_main_column(profile);
    struct wp_profile *apart;
    int result = wp_keep_ended_apart(profile, column, &apart, error);
    if (!result)
        result = wp_folded_write(apart ? apart : profile, apart ? 0 : column, out, error);
    wp_profile_free(apart);
    return result;
}

static int write_text(const struct wp_profile *profile, const struct wp_options *options,
                      struct wp_buffer *out, struct wp_error *error) {
    return wp_view_report(profile, options, -1, out, error);
}

static int write_diff_text(const struct wp_diff *diff, const struct wp_options *options,
                           struct wp_buffer *out, struct wp_error *error) {
    struct wp_screen screen = wp_screen_of(-1);
    return wp_diff_report(diff, options, &screen, out, error);
}

#define TEXT "text/plain; charset=utf-8"

/* In the order of the `format` option's words, after "auto". */
static const struct wp_format formats[] = {
    {"pprof", " pb.gz pprof.gz gz pb pprof prof ", "application/octet-stream", true, write_pprof,
     NULL},
    {"folded", " folded collapsed ", TEXT, false, write_folded, wp_diff_folded},
    {"svg", " svg ", "image/svg+xml", false, wp_view_svg, wp_diff_svg},
    {"html", " html ", "text/html; charset=utf-8", false, wp_view_html, wp_diff_html},
    {"txt", " txt ", TEXT, false, write_text, write_diff_text},
    {"json", " json ", "application/json", false, wp_view_json, wp_diff_json},
};

const char *wp_format_suffixes(bool for_diff, char text[static 128]) {
    *text = '\0';
    for (size_t i = 0; i < WP_COUNT(formats); i++) {
        const char *first = formats[i].suffixes + 1;
        if (!for_diff || formats[i].write_diff)
            snprintf(text + strlen(text), 128 - strlen(text), "%s.%.*s", *text ? ", " : "",
                     (int)strcspn(first, " "), first);
    }
    return text;
}

int wp_format_named(const char *suffix, const struct wp_format **format, struct wp_error *error) {
    char word[128];
    suffix += *suffix == '.';
    snprintf(word, sizeof word, " %s ", suffix);
    for (size_t i = 0; i < WP_COUNT(formats) && !strchr(suffix, ' '); i++) {
        if (strcasestr(formats[i].suffixes, word)) {
            *format = &formats[i];
            return 0;
        }
    }
    return wp_fail(error, EINVAL, "no format has the suffix '.%s'; choose from %s", suffix,
                   wp_format_suffixes(false, word));
}

static bool ends_in_gz(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && !strcasecmp(dot, ".gz");
}

const char *wp_compressed_suffix(const char *path, const struct wp_format **format) {
    if (!ends_in_gz(path))
        return NULL;
    size_t length = strlen(path) - strlen(".gz");
    const char *dot = memrchr(path, '.', length);
    char suffix[32];
    if (dot)
        snprintf(suffix, sizeof suffix, "%.*s", (int)(path + length - dot), dot);
    return dot && !wp_format_named(suffix, format, NULL) ? dot : NULL;
}

int wp_compress_for(const char *path, const struct wp_format *format, struct wp_buffer *bytes,
                    struct wp_error *error) {
    if (!ends_in_gz(path) || format->is_binary)
        return 0;
    struct wp_buffer plain = *bytes;
    *bytes = (struct wp_buffer){0};
    int result = wp_gzip(plain.data, plain.size, bytes);
    wp_buffer_free(&plain);
    return result ? wp_fail(error, ENOMEM, "out of memory while compressing %s", path) : 0;
}

int wp_format_of(const char *path, const struct wp_options *options,
                 const struct wp_format **format, struct wp_error *error) {
    if (ends_in_gz(path)) {
        if (!wp_compressed_suffix(path, format))
            *format = &formats[options->format ? options->format - 1 : 0];
        return 0;
    }
    const char *dot = strrchr(path, '.');
    /* In "app.%p" and "app.3" the last part is a number, not a suffix. */
    bool has_suffix = dot && dot[1] && !strpbrk(dot, "/%") && (dot[1] < '0' || dot[1] > '9');
    int result = has_suffix ? wp_format_named(dot, format, error) : 0;
    if (has_suffix && !result)
        return 0;
    *format = &formats[options->format ? options->format - 1 : 0];
    return options->format ? 0 : result;
}

const struct wp_format *wp_format_printed(const struct wp_options *options) {
    const struct wp_format *format = options->format ? &formats[options->format - 1] : NULL;
    if (options->json)
        wp_format_named("json", &format, NULL);
    return format && format->write != write_text ? format : NULL;
}

int wp_render_to_file(const struct wp_profile *profile, const char *path,
                      const struct wp_options *options, struct wp_error *error) {
    return wp_render_to_file_on(&(struct wp_file_terms){0}, profile, path, options, error);
}

int wp_render_to_file_on(const struct wp_file_terms *terms, const struct wp_profile *profile,
                         const char *path, const struct wp_options *options,
                         struct wp_error *error) {
    struct wp_buffer bytes = {0};
    const struct wp_format *format = NULL;
    int result = wp_format_of(path, options, &format, error);
    if (!result && format)
        result = format->write(profile, options, &bytes, error)
                     ?: wp_compress_for(path, format, &bytes, error);
    if (!result)
        result = wp_file_write_on(terms, path, bytes.data, bytes.size, error);
    wp_buffer_free(&bytes);
    return result;
}
