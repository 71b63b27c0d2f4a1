#include "reader/view/top.h"

#include <errno.h>
#include <string.h>

#include "base/sample_types.h"
#include "reader/analysis/columns.h"
#include "reader/analysis/filter.h"
#include "reader/analysis/warnings.h"
#include "reader/view/diff.h"
#include "reader/view/report.h"

enum { OVERVIEW, MENU_LINES = 2, HEADING_LINES = 2 };
/* Gauges that are read from the process itself. */
#define COSTLY_TYPES (WICK_RESIDENT_SPACE | WICK_UNREACHABLE_SPACE)

/* A view's key is its position + 1. */
static struct view {
    const char *name;
    uint32_t types;
} views[WP_TYPE_COUNT + 2] = {[OVERVIEW] = {"all", WP_EVERY_TYPE}};
static size_t view_count = 1, growth_view;

/* One for each tab that a type names, and after the live heap's, one for how that has grown. */
__attribute__((constructor)) static void list_views(void) {
    for (unsigned type = 0; type < WP_TYPE_COUNT; type++) {
        const char *tab = wp_type_info[type].tab;
        size_t at = 0;
        while (tab && at < view_count && strcmp(views[at].name, tab) != 0)
            at++;
        if (tab)
            views[at] = (struct view){tab, views[at].types | 1u << type};
        view_count += at == view_count;
        if (type == WP_INUSE_SPACE)
            views[growth_view = view_count++] = (struct view){"growth", WP_INUSE_TYPES};
    }
}

static uint32_t types_of(const struct wp_top *live, size_t view) {
    uint32_t ever, running;
    live->source->types(live->source, &ever, &running);
    return ever & live->types & views[view].types;
}

static int read_filtered(struct wp_top *live, struct wp_cursor *cursor, uint32_t types,
                         struct wp_profile **kept, struct wp_error *error) {
    struct wp_profile *profile = NULL;
    int result = live->source->read(live->source, cursor, types & live->types, &profile, error);
    if (result)
        return result;
    result = wp_filter_apply(&profile, live->options, error);
    wp_profile_free(result ? profile : *kept);
    if (!result)
        *kept = profile;
    return result;
}

/* Moves a cursor to now. */
static int catch_up(struct wp_top *live, struct wp_cursor *cursor, struct wp_error *error) {
    struct wp_profile *passed = NULL;
    int result = read_filtered(live, cursor, WP_EVERY_TYPE & ~COSTLY_TYPES, &passed, error);
    if (!result)
        wp_cursor_advance(cursor);
    wp_profile_free(passed);
    return result;
}

static int reset(struct wp_top *live, struct wp_error *error) {
    int result = catch_up(live, live->since_reset, error);
    if (!result && types_of(live, growth_view))
        result = read_filtered(live, NULL, WP_INUSE_TYPES, &live->baseline, error);
    return result;
}

int wp_top_begin(struct wp_top *live, struct wp_source *source, struct wp_options *options,
                 struct wp_error *error) {
    /* Without leaks: a search pauses the process, so no update makes one. */
    *live = (struct wp_top){source, options, WICK_ALL, .since_update = wp_cursor_open(),
                            .since_reset = wp_cursor_open()};
    if (!live->since_update || !live->since_reset)
        return wp_fail(error, ENOMEM, "out of memory");
    int result = *options->types ? wp_types_parse(options->types, &live->types, error) : 0;
    if (result)
        return result;
    if (live->types & WICK_UNREACHABLE_SPACE)
        return wp_fail(error, EINVAL,
                       "each update would pause the process to scan it for leaks; use `wickprof "
                       "dump PID -t leaks`");
    if (!types_of(live, OVERVIEW))
        return wp_fail(error, EINVAL, "the process is not recording %s; start it with --types",
                       *options->types ? options->types : "anything that top shows");
    result = reset(live, error);
    return result ? result : catch_up(live, live->since_update, error);
}

void wp_top_end(struct wp_top *live) {
    wp_cursor_close(live->since_update);
    wp_cursor_close(live->since_reset);
    wp_profile_free(live->latest);
    wp_profile_free(live->baseline);
}

int wp_top_update(struct wp_top *live, struct wp_error *error) {
    if (live->paused)
        return 0;
    struct wp_cursor *cursor = live->accumulates ? live->since_reset : live->since_update;
    int result = read_filtered(live, cursor, WP_EVERY_TYPE, &live->latest, error);
    if (!result && !live->accumulates)
        wp_cursor_advance(cursor);
    if (!result && !live->baseline && types_of(live, growth_view)) /* it was started since */
        result = read_filtered(live, NULL, WP_INUSE_TYPES, &live->baseline, error);
    return result;
}

static void step(struct wp_top *live, size_t by) {
    do
        live->view = (live->view + by) % view_count;
    while (live->view != OVERVIEW && !types_of(live, live->view));
}

int wp_top_press(struct wp_top *live, int key, struct wp_error *error) {
    if (key >= '1' && key < '1' + (int)view_count && types_of(live, (size_t)key - '1'))
        live->view = (size_t)key - '1';
    else if (key == '\t' || key == WP_KEY_RIGHT)
        step(live, 1);
    else if (key == WP_KEY_LEFT)
        step(live, view_count - 1);
    else if (key == 's')
        live->options->sort = !live->options->sort;
    else if (key == ' ')
        live->paused = !live->paused;
    if (key != 'a' && key != 'r')
        return 0;
    live->accumulates ^= key == 'a';
    live->paused = false;
    int result = key == 'r' ? reset(live, error) : 0;
    return result ? result : wp_top_update(live, error);
}

static void put_menu(struct wp_page *page, const struct wp_top *live) {
    wp_page_line(page, 0);
    for (size_t view = 0; view < view_count; view++)
        if (types_of(live, view))
            wp_page_put(page, view == live->view ? WP_TITLE : WP_PLAIN,
                        view == live->view ? "[%zu %s]" : " %zu %s ", view + 1, views[view].name);
    wp_page_line(page, 0);
    wp_page_put(page, WP_DIM, " a %s  r reset  s by %s  space %s  q quit",
                live->accumulates ? "latest only" : "add up",
                live->options->sort ? "self" : "total", live->paused ? "resume" : "pause");
}

static void put_heading(struct wp_page *page, const struct wp_top *live, const char *heading) {
    const struct wp_profile *latest = live->latest;
    wp_page_line(page, 0);
    wp_page_put(page, WP_BOLD, "%s", heading);
    /* The pid may be that of `wickprof run`, or of a shell. */
    if (latest && latest->samples.count && !strstr(heading, wp_program_name(latest)))
        wp_page_put(page, WP_BOLD, " (%s)", wp_program_name(latest));
    if (!latest) {
        wp_page_put(page, WP_PLAIN, ": sampling");
    } else if (live->view == growth_view && live->baseline) {
        double end = (double)latest->time_nanos + (double)latest->duration_nanos;
        double start = (double)live->baseline->time_nanos + (double)live->baseline->duration_nanos;
        wp_page_put(page, WP_PLAIN, ": heap growth in %s",
                    wp_amount(end - start, WP_NANOSECONDS).text);
    } else {
        wp_page_put(page, WP_PLAIN, ": the last %s",
                    wp_amount((double)latest->duration_nanos, WP_NANOSECONDS).text);
    }
    if (live->paused)
        wp_page_put(page, WP_WARM, ", paused");
}

static int draw_tables(struct wp_top *live, const struct wp_screen *screen, struct wp_buffer *out,
                       struct wp_error *error) {
    bool chosen[WP_MAX_COLUMNS] = {0};
    for (size_t i = 0; i < WP_TYPE_COUNT; i++) {
        int column = wp_profile_find_column(live->latest, wp_type_info[i].name);
        if (column >= 0)
            chosen[column] = views[live->view].types >> i & 1;
    }
    struct wp_profile *shown = wp_columns_copy(live->latest, chosen);
    struct wp_diff diff = {0};
    int result = shown ? 0 : wp_fail(error, ENOMEM, "out of memory");
    if (!result && live->view != growth_view) {
        result = wp_report_write(shown, live->options, screen, out, error);
    } else if (!result && live->baseline && shown->column_count) {
        result = wp_diff_join(&diff, live->baseline, shown, true, error);
        result = result ? result : wp_diff_report(&diff, live->options, screen, out, error);
    }
    wp_profile_free(diff.profile);
    wp_profile_free(shown);
    return result;
}

int wp_top_draw(struct wp_top *live, const struct wp_screen *screen, const char *heading, bool keys,
                struct wp_buffer *out, struct wp_error *error) {
    struct wp_screen rest = *screen;
    struct wp_page page;
    rest.live = true;
    wp_page_begin(&page, &rest, live->options);
    put_heading(&page, live, heading);
    if (keys)
        put_menu(&page, live);
    wp_page_line(&page, 0);
    wp_page_end(&page, out);
    rest.height -= WP_MIN(rest.height, (size_t)HEADING_LINES + (keys ? MENU_LINES : 0));
    return live->latest ? draw_tables(live, &rest, out, error) : 0;
}
