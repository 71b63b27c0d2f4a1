/* Text that fits itself to one screen. Ordinary code.
 *
 * Every line has a rank, and the page shows the lines up to the highest rank that fits: so each
 * table gets its first row before any gets its second. Rank 0 always shows. */
#pragma once

#include "base/buffer.h"
#include "options/options.h"
#include "reader/analysis/stacks.h"

struct wp_screen {
    size_t width, height;
    bool colour;
    bool live;           /* `wickprof top`, which has a heading of its own and fills the screen */
    const char *subject; /* what `wickprof report` takes to show the same, maybe ""; or NULL */
};

/* That of a terminal, or for any other descriptor 100 by 40 with no colour. */
struct wp_screen wp_screen_of(int terminal);

enum wp_style { WP_PLAIN, WP_BOLD, WP_DIM, WP_TITLE, WP_WARM, WP_HOT, WP_GOOD };

struct wp_page {
    struct wp_screen screen;
    size_t rows;     /* the most rows that a table needs to add */
    bool fixed_rows; /* the user chose `rows`, so nothing is left out to fit */
    size_t column;   /* the cells used on the current line */

    struct wp_buffer text;
    WP_VEC(struct wp_page_line) lines;
};

void wp_page_begin(struct wp_page *page, const struct wp_screen *screen,
                   const struct wp_options *options);
/* Appends what fits to `out`, and frees the page. */
void wp_page_end(struct wp_page *page, struct wp_buffer *out);

/* Starts a line. */
void wp_page_line(struct wp_page *page, size_t rank);
/* Removes all but the first `count` lines. The next call must start a line. */
void wp_page_take_back(struct wp_page *page, size_t count);
/* Starts a section: a blank line if there is room, and its title. */
void wp_page_section(struct wp_page *page, size_t rank, const char *title);

/* These add to the line. Text is made safe, and shortened at the edge of the screen. */
void wp_page_put(struct wp_page *page, enum wp_style style, const char *format, ...) WP_PRINTF(3);
/* Right-aligned in `width` cells. */
void wp_page_cell(struct wp_page *page, enum wp_style style, int width, const char *text);
void wp_page_name(struct wp_page *page, enum wp_style style, const char *name, size_t width);
/* A function and its place, in the rest of the line. */
void wp_page_site(struct wp_page *page, const struct wp_stacks *stacks, uint32_t site);

/* "leaf file.c:12 < caller < its caller", as far as the line goes. A site of 0 ends it too. */
void wp_page_chain(struct wp_page *page, const struct wp_stacks *stacks, const uint32_t *sites,
                   size_t count);
/* The same for a sample, from the first frame that lacks the `wrapper` trait. */
void wp_page_stack(struct wp_page *page, struct wp_stacks *stacks, size_t sample, unsigned wrapper);

/* Lines of rank 0 that wrap: what wp_put_warnings gave. */
void wp_page_warnings(struct wp_page *page, const struct wp_buffer *warnings);

/* Whether a row this small, at this position in its table, would only be noise. */
bool wp_page_omits(const struct wp_page *page, size_t position, double value, double whole);

/* The style of a share: it stands out more as it grows. */
enum wp_style wp_share_style(double part, double whole);
