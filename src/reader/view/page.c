#include "reader/view/page.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "reader/analysis/names.h"
#include "reader/analysis/warnings.h"
#include "reader/text/text.h"

enum { MOST_ROWS = 25, MOST_WARNINGS = 6, NARROWEST = 60, WIDEST = 160, BLANK_LINE_RANK = 2 };
enum { NAME_COLUMN = 64, PLACE_COLUMN = 25 };
#define NOISE 0.005

struct wp_page_line {
    size_t start, rank;
};

struct wp_screen wp_screen_of(int terminal) {
    struct wp_screen screen = {.width = 100, .height = 40};
    if (terminal < 0 || !isatty(terminal))
        return screen;
    struct winsize size;
    if (!ioctl(terminal, TIOCGWINSZ, &size) && size.ws_col && size.ws_row) {
        screen.width = size.ws_col;
        screen.height = WP_MAX(size.ws_row, 4) - 3u; /* the command, the file's path, the prompt */
    }
    const char *no_colour = getenv("NO_COLOR"), *term = getenv("TERM");
    screen.colour = !(no_colour && *no_colour) && !(term && !strcmp(term, "dumb"));
    return screen;
}

void wp_page_begin(struct wp_page *page, const struct wp_screen *screen,
                   const struct wp_options *options) {
    *page = (struct wp_page){.screen = *screen, .fixed_rows = options->rows && !screen->live};
    page->screen.width = WP_MIN(WP_MAX(screen->width, (size_t)NARROWEST), (size_t)WIDEST);
    page->rows = page->fixed_rows ? options->rows : screen->live ? screen->height : MOST_ROWS;
}

static size_t lines_up_to(const struct wp_page *page, size_t rank) {
    size_t count = 0;
    for (size_t i = 0; i < page->lines.count; i++)
        count += page->lines.items[i].rank <= rank;
    return count;
}

void wp_page_end(struct wp_page *page, struct wp_buffer *out) {
    size_t rank = page->fixed_rows ? SIZE_MAX : 0;
    while (rank < 4 * page->rows && lines_up_to(page, rank + 1) <= page->screen.height)
        rank++;
    out->failed |= page->text.failed;
    for (size_t i = 0; i < page->lines.count && !out->failed; i++) {
        const struct wp_page_line *line = &page->lines.items[i];
        size_t end = i + 1 < page->lines.count ? line[1].start : page->text.size;
        if (line->rank > rank)
            continue;
        if (end > line->start)
            wp_buffer_append(out, page->text.data + line->start, end - line->start);
        wp_buffer_putc(out, '\n');
    }
    wp_buffer_free(&page->text);
    free(page->lines.items);
}

void wp_page_line(struct wp_page *page, size_t rank) {
    page->text.failed |= !wp_vec_push(&page->lines, (struct wp_page_line){page->text.size, rank});
    page->column = 0;
}

void wp_page_take_back(struct wp_page *page, size_t count) {
    if (count < page->lines.count) {
        page->text.size = page->lines.items[count].start;
        page->lines.count = count;
    }
}

void wp_page_section(struct wp_page *page, size_t rank, const char *title) {
    if (page->lines.count)
        wp_page_line(page, WP_MAX(rank, (size_t)BLANK_LINE_RANK));
    wp_page_line(page, rank);
    wp_page_put(page, WP_TITLE, "%s", title);
}

static size_t room(const struct wp_page *page) {
    return page->screen.width - WP_MIN(page->column, page->screen.width);
}

static void put_styled(struct wp_page *page, enum wp_style style, const char *text, size_t width,
                       size_t (*put)(struct wp_buffer *, const char *, size_t)) {
    static const char *const codes[] = {[WP_BOLD] = "1",  [WP_DIM] = "2",    [WP_TITLE] = "1;36",
                                        [WP_WARM] = "33", [WP_HOT] = "1;31", [WP_GOOD] = "32"};
    bool styled = page->screen.colour && style != WP_PLAIN;
    if (styled)
        wp_buffer_printf(&page->text, "\033[%sm", codes[style]);
    page->column += put(&page->text, text, WP_MIN(width, room(page)));
    if (styled)
        wp_buffer_puts(&page->text, "\033[0m");
}

void wp_page_put(struct wp_page *page, enum wp_style style, const char *format, ...) {
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    put_styled(page, style, text, SIZE_MAX, wp_put_fitted);
}

void wp_page_cell(struct wp_page *page, enum wp_style style, int width, const char *text) {
    wp_page_put(page, style, " %*s", width - 1, text);
}

void wp_page_name(struct wp_page *page, enum wp_style style, const char *name, size_t width) {
    put_styled(page, style, name, width, wp_put_name);
}

void wp_page_site(struct wp_page *page, const struct wp_stacks *stacks, uint32_t site) {
    struct wp_phrase place = wp_site_place(stacks, site);
    size_t width = room(page), start = page->column, place_width = wp_text_width(place.text);
    place_width = WP_MIN(place_width, width / 2);
    const char *name = wp_site_name(stacks, site)->text;
    size_t least = wp_name_least_width(name);
    /* The library is not worth the middle of the name; a line is. */
    if (!place_width || (stacks->sites.items[site].line <= 0 && least + 2 + place_width > width)) {
        wp_page_name(page, WP_PLAIN, name, width);
        return;
    }
    /* Places line up, unless a long name or place needs the room. */
    size_t most = width - WP_MIN(width, place_width + 2);
    size_t aligned = WP_MAX(width / 2, width - WP_MIN(width, (size_t)PLACE_COLUMN));
    aligned = WP_MIN(WP_MIN(aligned, (size_t)NAME_COLUMN), most);
    wp_page_name(page, WP_PLAIN, name, WP_MIN(WP_MAX(aligned, least), most));
    aligned += start;
    wp_page_put(page, WP_PLAIN, "%*s", (int)(aligned - WP_MIN(aligned, page->column)) + 2, "");
    wp_page_put(page, WP_DIM, "%s", place.text);
}

/* What starts a thread says nothing about it. */
static bool is_in_c_library(const struct wp_name *name) {
    return !strncmp(name->library, "libc.so", strlen("libc.so")) || !strcmp(name->text, "_start");
}

void wp_page_chain(struct wp_page *page, const struct wp_stacks *stacks, const uint32_t *sites,
                   size_t count) {
    enum { SHORTEST_CALLER = 16 };
    size_t width = room(page);
    wp_page_name(page, WP_PLAIN, wp_site_name(stacks, *sites)->text, width * 3 / 5);
    if (stacks->sites.items[*sites].line > 0)
        wp_page_put(page, WP_DIM, " %s", wp_site_place(stacks, *sites).text);
    for (size_t i = 1; i < count && sites[i]; i++) {
        const struct wp_name *caller = wp_site_name(stacks, sites[i]);
        if (is_in_c_library(caller) && !is_in_c_library(wp_site_name(stacks, *sites)))
            break;
        if (3 + WP_MIN(wp_text_width(caller->text), (size_t)SHORTEST_CALLER) > room(page))
            break;
        wp_page_put(page, WP_DIM, " < ");
        wp_page_name(page, WP_PLAIN, caller->text, width / 2);
    }
}

void wp_page_stack(struct wp_page *page, struct wp_stacks *stacks, size_t sample,
                   unsigned wrapper) {
    size_t depth = wp_stacks_load(stacks, sample), skip = wp_stacks_skip(stacks, depth, wrapper);
    wp_page_chain(page, stacks, stacks->stack + skip, depth - skip);
}

void wp_page_warnings(struct wp_page *page, const struct wp_buffer *warnings) {
    page->text.failed |= warnings->failed;
    if (warnings->size)
        wp_page_line(page, BLANK_LINE_RANK);
    size_t count = 0;
    WP_EACH_WARNING(warning, warnings) {
        if (++count > MOST_WARNINGS && !page->fixed_rows)
            continue;
        wp_page_line(page, 0);
        wp_page_put(page, WP_WARM, "warning:");
        for (const char *word = warning; *(word += strspn(word, " "));) {
            size_t length = strcspn(word, " ");
            if (length >= room(page)) {
                wp_page_line(page, 0);
                wp_page_put(page, WP_PLAIN, " ");
            }
            wp_page_put(page, WP_PLAIN, " %.*s", (int)length, word);
            word += length;
        }
    }
    if (count > MOST_WARNINGS && !page->fixed_rows) {
        wp_page_line(page, 0);
        wp_page_put(page, WP_WARM, "warning:");
        wp_page_put(page, WP_PLAIN, " %zu more; `wickprof report -n 10` shows all.",
                    count - MOST_WARNINGS);
    }
}

bool wp_page_omits(const struct wp_page *page, size_t position, double value, double whole) {
    if (position >= page->rows)
        return true;
    return !page->fixed_rows && !page->screen.live && position >= 3 &&
           fabs(value) < fabs(whole) * NOISE;
}

enum wp_style wp_share_style(double part, double whole) {
    double share = whole != 0 ? fabs(part / whole) : 0;
    return share >= 0.3 ? WP_HOT : share >= 0.1 ? WP_WARM : WP_PLAIN;
}
