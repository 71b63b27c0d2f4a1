#include "collect/render.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

#include "base/output_file.h"
#include "formats/folded.h"
#include "pprof/codec.h"
#include "view/view.h"

static const struct {
    const char *suffix;
    enum wp_format format;
} suffixes[] = {
    {"pb.gz", WP_FORMAT_PPROF},   {"pprof.gz", WP_FORMAT_PPROF},   {"gz", WP_FORMAT_PPROF},
    {"pb", WP_FORMAT_PPROF},      {"pprof", WP_FORMAT_PPROF},      {"prof", WP_FORMAT_PPROF},
    {"folded", WP_FORMAT_FOLDED}, {"collapsed", WP_FORMAT_FOLDED}, {"svg", WP_FORMAT_SVG},
    {"html", WP_FORMAT_HTML},     {"txt", WP_FORMAT_TXT},          {"json", WP_FORMAT_JSON},
};

int wp_format_named(const char *suffix, enum wp_format *format, struct wp_error *error) {
    suffix += *suffix == '.';
    for (size_t i = 0; i < WP_COUNT(suffixes); i++) {
        if (!strcasecmp(suffix, suffixes[i].suffix)) {
            *format = suffixes[i].format;
            return 0;
        }
    }
    return wp_fail(error, EINVAL,
                   "no format has the suffix '.%s'; choose from .pb.gz, .folded, .svg, .html, "
                   ".txt, .json",
                   suffix);
}

int wp_format_of(const char *path, const struct wp_options *options, enum wp_format *format,
                 struct wp_error *error) {
    const char *dot = strrchr(path, '.');
    /* In "app.%p" and "app.3" the last part is a number, not a suffix. */
    bool has_suffix = dot && dot[1] && !strpbrk(dot, "/%") && (dot[1] < '0' || dot[1] > '9');
    int result = has_suffix ? wp_format_named(dot, format, error) : 0;
    if (has_suffix && !result)
        return 0;
    *format = options->format ? (enum wp_format)options->format : WP_FORMAT_PPROF;
    return options->format ? 0 : result;
}

static int render_folded(const struct wp_profile *profile, struct wp_buffer *out,
                         struct wp_error *error) {
    size_t column = wp_view_main_column(profile);
    struct wp_profile *apart;
    int result = wp_view_keep_apart(profile, column, &apart, error);
    if (!result)
        result = wp_folded_write(apart ? apart : profile, apart ? 0 : column, out, error);
    wp_profile_free(apart);
    return result;
}

int wp_render(const struct wp_profile *profile, enum wp_format format,
              const struct wp_options *options, struct wp_buffer *out, struct wp_error *error) {
    switch (format) {
    case WP_FORMAT_FOLDED:
        return render_folded(profile, out, error);
    case WP_FORMAT_SVG:
        return wp_view_svg(profile, options, out, error);
    case WP_FORMAT_HTML:
        return wp_view_html(profile, options, out, error);
    case WP_FORMAT_TXT:
        return wp_view_report(profile, options, -1, out, error);
    case WP_FORMAT_JSON:
        return wp_view_json(profile, options, out, error);
    default:
        return wp_profile_encode(profile, true, out, error);
    }
}

int wp_render_to_file(const struct wp_profile *profile, const char *path,
                      const struct wp_options *options, struct wp_error *error) {
    struct wp_buffer bytes = {0};
    enum wp_format format = WP_FORMAT_PPROF;
    int result = wp_format_of(path, options, &format, error);
    if (!result)
        result = wp_render(profile, format, options, &bytes, error);
    if (!result)
        result = wp_file_write(path, bytes.data, bytes.size, error);
    wp_buffer_free(&bytes);
    return result;
}
