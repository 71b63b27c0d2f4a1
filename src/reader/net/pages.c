#include "reader/net/pages.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "pprof/prune.h"
#include "pprof/vocabulary.h"
#include "reader/net/go_profile.h"
#include "reader/net/secret.h"

/* Names may be long, so a short request could otherwise ask for a huge answer. */
enum { MAX_SYMBOLS_SIZE = 16 << 20 };
enum { MAX_STACKS_SIZE = 8 << 20 };

static void add_link(struct wp_buffer *out, const char *prefix, const char *route,
                     const char *query, const char *text) {
    wp_buffer_printf(out, " <a href=\"%s%s%s\">%s</a>", prefix, route, query, text);
}

static void add_graph(struct wp_buffer *out, const char *prefix, const char *types,
                      bool is_window) {
    wp_buffer_printf(out, " <a href=\"%sflamegraph?types=%s%s\">%s</a>", prefix, types,
                     is_window ? "&amp;seconds=30" : "",
                     is_window ? "graph of the next 30 s" : "graph");
}

/* `types` are those that the entry is about, and `running` those that are on. */
static void add_entry(struct wp_buffer *out, const char *prefix, const char *route,
                      const char *about, uint32_t types, uint32_t running) {
    char names[256];
    wp_types_format(types, names, sizeof names);
    wp_buffer_printf(out, "<dt>%s%s<dd>%s.<br>", route,
                     types == WICK_THREADS ? ", also called threads" : "", about);
    if (!(types & running)) {
        wp_buffer_printf(out, "Off. " WP_HOW_TO_TURN_ON "\n", names);
        return;
    }
    if (types == WICK_CPU) {
        add_graph(out, prefix, names, true);
        add_link(out, prefix, "flamegraph", "?types=cpu", "graph since the start");
    } else {
        add_graph(out, prefix, names, false);
        if (types & ~WP_GAUGE_TYPES)
            add_graph(out, prefix, names, true);
        add_link(out, prefix, route, "?debug=1", "text");
    }
    add_link(out, prefix, route, "", "download");
    wp_buffer_putc(out, '\n');
}

void wp_page_index(struct wp_source *source, const char *prefix, struct wp_buffer *out) {
    uint32_t ever, running;
    source->types(source, &ever, &running);
    wp_buffer_puts(out, "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                        "<meta name=\"viewport\" content=\"width=device-width\">\n"
                        "<title>/debug/pprof/</title>\n"
                        "<style>:root{color-scheme:light dark;font:16px/1.6 system-ui,sans-serif}"
                        "body{max-width:46em;margin:1em auto;padding:0 1em}dt{font-weight:600}"
                        "dd{margin:0 0 .8em}a{margin-right:.8em;white-space:nowrap}</style>\n"
                        "<h1>wickprof</h1>\n<p>");
    add_link(out, prefix, "flamegraph", "", "Explore everything recorded so far");
    add_link(out, prefix, "flamegraph", "?seconds=30", "or the next 30 s");
    wp_buffer_puts(out, "\n<dl>\n");
    for (const struct wp_go_profile *shape = wp_go_profiles; shape < wp_go_profiles + WP_GROUPS;
         shape++) {
        bool is_heap = shape == &wp_go_profiles[WP_GROUP_HEAP];
        add_entry(out, prefix, shape->group->route, shape->group->about,
                  is_heap ? WP_INUSE_TYPES : shape->types, running);
        if (is_heap)
            add_entry(out, prefix, "allocs", "The same, opening on everything allocated so far",
                      WP_ALLOC_TYPES, running);
    }
    wp_buffer_puts(out, "<dt>cmdline<dd>The program's arguments.<br>");
    add_link(out, prefix, "cmdline", "", "text");
    wp_buffer_puts(out, "\n</dl>\n<p>For another length of time, change the 30 in a link's "
                        "address. Downloads are for <code>wickprof report</code> and "
                        "<code>go tool pprof</code>.\n");
}

/* Whether the first `length` bytes read like the name of a secret, as in --db-password. */
static bool names_a_secret(const char *name, size_t length) {
    static const char *const words[] = {"pass", "pwd",  "secret", "token", "key",
                                        "auth", "cred", "cookie", "dsn"};
    for (size_t at = 0; at < length; at++)
        for (size_t i = 0; i < WP_COUNT(words); i++)
            if (at + strlen(words[i]) <= length &&
                !strncasecmp(name + at, words[i], strlen(words[i])))
                return true;
    return false;
}

/* How much of an argument comes before what may be a secret of the program's own. */
static size_t harmless_length(const char *argument) {
    size_t length = strlen(argument);
    const char *scheme_end = strstr(argument, "://");
    if (scheme_end && strchr(scheme_end, '@'))
        length = (size_t)(scheme_end + 3 - argument);
    /* A name may be anywhere: in a query, a connection string, a header or a shell's script. */
    for (size_t at = 0, word; at < length; at += word + 1) {
        word = strcspn(argument + at, "=: ");
        if (at + word < length && names_a_secret(argument + at, word))
            return at + word + 1;
    }
    return length;
}

/* Short flags mean what each program likes; these are the usual ones for a password. */
static bool announces_a_secret(const char *flag) {
    return (*flag == '-' && !strchr(flag, '=') && names_a_secret(flag, strlen(flag))) ||
           !strcmp(flag, "-p") || !strcmp(flag, "-a") || !strcmp(flag, "-u");
}

void wp_page_command_line(const struct wp_net_host *host, const struct wp_options *options,
                          struct wp_buffer *out) {
    const struct wp_options *secrets = host->secrets ? host->secrets : options;
    const struct wp_net_program *program = host->program;
    const char *previous = "";
    for (size_t at = 0; at < program->command_line_size;) {
        const char *argument = program->command_line + at;
        size_t length = strnlen(argument, program->command_line_size - at);
        if (at + length == program->command_line_size)
            break; /* cut short, perhaps in the middle of a secret */
        size_t shown;
        if (wp_secret_appears_in(secrets, argument) || announces_a_secret(previous))
            shown = 0;
        else if (!strncmp(argument, "-p", 2) && !announces_a_secret(argument))
            shown = 2;
        else
            shown = harmless_length(argument);
        if (at)
            wp_buffer_putc(out, '\0');
        char *part = strndup(argument, shown);
        wp_put_safe(out, part ?: "");
        free(part);
        wp_buffer_puts(out, shown < length ? "[redacted]" : "");
        previous = argument;
        at += length + 1;
    }
}

void wp_page_symbols(struct wp_source *source, const char *addresses, struct wp_buffer *out) {
    struct wp_buffer name = {0};
    wp_buffer_puts(out, "num_symbols: 1\n");
    for (const char *at = addresses; *at && out->size < MAX_SYMBOLS_SIZE;) {
        uint64_t address = *at >= '0' && *at <= '9' ? strtoull(at, NULL, 0) : 0;
        wp_buffer_clear(&name);
        if (address && source->name_address(source, address, &name) && name.size) {
            wp_buffer_printf(out, "%#" PRIx64 " ", address);
            wp_put_safe(out, name.data);
            wp_buffer_putc(out, '\n');
        }
        at += strcspn(at, "+");
        at += *at == '+';
    }
    out->failed |= name.failed;
    wp_buffer_free(&name);
}

static void add_labels(const struct wp_profile *profile, size_t sample, struct wp_buffer *out) {
    const struct wp_label *labels = wp_sample_labels(profile, sample);
    size_t count = profile->samples.items[sample].label_count;
    for (size_t i = 0; i < count; i++) {
        wp_buffer_puts(out, i ? ", " : "# labels: ");
        wp_put_safe(out, wp_profile_string(profile, labels[i].key));
        wp_buffer_putc(out, '=');
        if (!labels[i].text)
            wp_buffer_printf(out, "%" PRId64 " ", labels[i].number);
        wp_put_safe(out,
                    wp_profile_string(profile, labels[i].text ? labels[i].text : labels[i].unit));
    }
    wp_buffer_puts(out, count ? "\n" : "");
}

static void add_location(const struct wp_profile *profile, uint32_t id, struct wp_buffer *out) {
    const struct wp_location *location = &profile->locations.items[id];
    if (!location->line_count)
        wp_buffer_printf(out, "#\t%#" PRIx64 "\n", location->address);
    for (size_t i = 0; i < location->line_count; i++) {
        const struct wp_line *line = wp_location_lines(profile, id) + i;
        const struct wp_function *function = &profile->functions.items[line->function];
        wp_buffer_printf(out, "#\t%#" PRIx64 "\t", location->address);
        wp_put_safe(out, wp_profile_string(profile, function->name));
        if (function->file) {
            wp_buffer_putc(out, '\t');
            wp_put_safe(out, wp_profile_string(profile, function->file));
            wp_buffer_printf(out, ":%" PRId32, line->line);
        }
        wp_buffer_putc(out, '\n');
    }
}

static void add_rest(const struct wp_profile *profile, const uint32_t *samples, size_t count,
                     struct wp_buffer *out) {
    for (size_t column = 0; column < profile->column_count; column++) {
        int64_t sum = 0;
        for (size_t i = 0; i < count; i++)
            sum += wp_sample_values(profile, samples[i])[column];
        wp_buffer_printf(out, "%" PRId64 " ", sum);
    }
    wp_buffer_printf(out, "@\n#\t" WP_FRAME_PRUNED " %zu lighter stacks\n", count);
}

void wp_page_stacks(const char *name, const struct wp_profile *profile, struct wp_buffer *out) {
    uint32_t *order = wp_heaviest_first(profile);
    out->failed |= !order;
    wp_buffer_printf(out, "%s profile:", name);
    for (size_t column = 0; column < profile->column_count; column++) {
        int64_t total = 0;
        for (size_t i = 0; i < profile->samples.count; i++)
            total += wp_sample_values(profile, i)[column];
        wp_buffer_printf(out, " %s %" PRId64,
                         profile->column_count == 1
                             ? "total"
                             : wp_profile_string(profile, profile->columns[column].type),
                         total);
    }
    wp_buffer_putc(out, '\n');
    for (size_t i = 0; i < profile->comments.count; i++) {
        const char *comment = wp_profile_string(profile, profile->comments.items[i]);
        if (!strncmp(comment, WP_COMMENT_WARNING, strlen(WP_COMMENT_WARNING))) {
            wp_buffer_puts(out, "# ");
            wp_put_safe(out, comment);
            wp_buffer_putc(out, '\n');
        }
    }
    for (size_t i = 0; order && i < profile->samples.count; i++) {
        if (out->size >= MAX_STACKS_SIZE) {
            add_rest(profile, order + i, profile->samples.count - i, out);
            break;
        }
        const uint32_t *frames = wp_sample_frames(profile, order[i]);
        size_t depth = profile->samples.items[order[i]].depth;
        for (size_t column = 0; column < profile->column_count; column++)
            wp_buffer_printf(out, "%" PRId64 " ", wp_sample_values(profile, order[i])[column]);
        wp_buffer_putc(out, '@');
        for (size_t frame = 0; frame < depth; frame++)
            wp_buffer_printf(out, " %#" PRIx64, profile->locations.items[frames[frame]].address);
        wp_buffer_putc(out, '\n');
        add_labels(profile, order[i], out);
        for (size_t frame = 0; frame < depth; frame++)
            add_location(profile, frames[frame], out);
        wp_buffer_putc(out, '\n');
    }
    free(order);
}
