/* `report --list`: a function's source, with the cost of each line. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "reader/analysis/warnings.h"
#include "reader/text/text.h"
#include "reader/view/closeup.h"
#include "reader/view/json.h"
#include "reader/view/report.h"

/* A line that is further than this from any cost is never shown. */
enum { REACH = 1000, NUMBER_CELL = 7, FIGURES = 2 * WP_AMOUNT_CELL + WP_SHARE_CELL };
#define SLIGHT_SHARE 0.02

struct row {
    const struct wp_source_file *source; /* NULL if the line is unknown */
    struct wp_line_cost cost;
    bool is_sampled, is_shown;
    bool follows; /* it is the line after that of the row before */
    double need;  /* the higher, the sooner it gets room */
};

struct listing {
    const struct wp_closeup_subject *subject;
    WP_VEC(struct row) rows;
    const struct wp_source_file *last_source;
    int64_t last_line;
};

static void warn_once(struct wp_buffer *warnings, struct wp_buffer *text) {
    bool is_new = !text->failed;
    WP_EACH_WARNING(warning, warnings) {
        is_new = is_new && strcmp(warning, text->data) != 0;
    }
    if (is_new)
        wp_warn(warnings, "%s", text->data);
    warnings->failed |= text->failed;
    wp_buffer_free(text);
}

static void check_source(const struct wp_closeup_subject *subject,
                         const struct wp_source_file *source, int32_t last) {
    struct wp_buffer text = {0};
    bool was_read = source->line_count || !*source->problem;
    if (was_read && last > source->line_count)
        wp_buffer_printf(&text,
                         "The source %s ends at line %d, so it is not the one that was built.",
                         source->path, source->line_count);
    else if (*source->problem)
        wp_buffer_printf(&text, "The source %s %s.", source->path, source->problem);
    else
        return;
    warn_once(subject->warnings, &text);
}

static void add_row(struct listing *listing, struct row row) {
    row.follows = listing->last_source == row.source && listing->last_line + 1 == row.cost.line &&
                  listing->rows.count;
    listing->last_source = row.source;
    listing->last_line = row.cost.line;
    listing->subject->stacks->failed |= !wp_vec_push(&listing->rows, row);
}

/* The lines from `first` to `last`, which lie between those of two costs; either may be NULL. */
static void add_context(struct listing *listing, const struct wp_source_file *source, int64_t first,
                        int64_t last, const struct wp_line_cost *above,
                        const struct wp_line_cost *below) {
    double whole = fmax(fabs((double)listing->subject->detail.total), 1);
    for (int64_t line = first; line <= WP_MIN(last, (int64_t)source->line_count); line++) {
        double down = above ? (double)(line - above->line) : INFINITY;
        double up = below ? (double)(below->line - line) : INFINITY;
        if (fmin(down, up) > REACH)
            continue;
        /* A costly line gets more of its surroundings, and the function's first line is special. */
        double need = fmax(above ? fabs((double)above->total) / whole / down / down : 0,
                           below ? fabs((double)below->total) / whole / up / up : 0);
        add_row(listing, (struct row){source,
                                      {source->file, (int32_t)line, 0, 0},
                                      .need = SLIGHT_SHARE * (!above && line == first ? 1 : need)});
    }
}

static void add_cost(struct listing *listing, const struct wp_source_file *source,
                     const struct wp_line_cost *cost) {
    double whole = fmax(fabs((double)listing->subject->detail.total), 1);
    add_row(listing, (struct row){source, *cost, .is_sampled = true,
                                  .need = fabs((double)cost->total) / whole});
}

static void add_file(struct listing *listing, const struct wp_line_cost *costs, size_t count,
                     bool with_context) {
    const struct wp_closeup_subject *subject = listing->subject;
    const struct wp_source_file *source =
        wp_source_file_of(subject->sources, subject->name, costs->file);
    struct wp_line_range range = {costs->line, costs[count - 1].line};
    check_source(subject, source, range.last);
    range = wp_function_range(subject->sources, source, subject->name, range);
    for (size_t i = 0; i <= count; i++) {
        const struct wp_line_cost *above = i ? &costs[i - 1] : NULL;
        const struct wp_line_cost *below = i < count ? &costs[i] : NULL;
        if (with_context)
            add_context(listing, source, above ? above->line + INT64_C(1) : range.first,
                        below ? below->line - 1 : range.last, above, below);
        if (below)
            add_cost(listing, source, below);
    }
}

static void find_rows(struct listing *listing, bool with_context) {
    const struct wp_closeup_subject *subject = listing->subject;
    const struct wp_line_cost *costs = subject->detail.lines.items;
    size_t count = subject->detail.lines.count, known = 0;
    for (size_t i = 0, end; i < count; i = end) {
        end = i + 1;
        if (!costs[i].file || costs[i].line <= 0)
            continue;
        while (end < count && costs[end].file == costs[i].file)
            end++;
        add_file(listing, costs + i, end - i, with_context);
        known++;
    }
    for (size_t i = 0; i < count; i++)
        if (!costs[i].file || costs[i].line <= 0)
            add_cost(listing, NULL, &costs[i]);
    if (known)
        return;
    struct wp_buffer text = {0};
    const struct wp_name *name = &subject->stacks->names.items[subject->name];
    wp_buffer_printf(&text,
                     "No lines are known for %s%s%s: build it with -g, or give its debug file "
                     "with --debug-dir.",
                     name->text, *name->library ? " in " : "", name->library);
    warn_once(subject->warnings, &text);
}

static int compare_needs(const void *left, const void *right) {
    const struct row *a = *(const struct row *const *)left, *b = *(const struct row *const *)right;
    return wp_larger_first(a->need, b->need) ?: (a > b) - (a < b);
}

/* With `counts_gaps`, each run of lines takes one more: for the dots, or the file's name. */
static void choose_rows(struct listing *listing, size_t room, bool counts_gaps) {
    size_t count = listing->rows.count, used = 0;
    struct row **order = wp_stacks_calloc(listing->subject->stacks, count, sizeof(struct row *));
    if (!order)
        return;
    for (size_t i = 0; i < count; i++)
        order[i] = &listing->rows.items[i];
    qsort(order, count, sizeof(struct row *), compare_needs);
    for (size_t i = 0; i < count; i++) {
        struct row *row = order[i];
        bool is_last = row == &listing->rows.items[count - 1];
        size_t joins = (size_t)(row->follows && row[-1].is_shown) +
                       (!is_last && row[1].follows && row[1].is_shown);
        size_t cost = counts_gaps && row->source && row->source->line_count ? 2 - joins : 1;
        if ((row->is_shown = used + cost <= room))
            used += cost;
    }
    free(order);
}

/* The spaces with which all lines start. */
static size_t common_indent(const struct listing *listing, struct wp_buffer *text) {
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < listing->rows.count; i++) {
        const struct row *row = &listing->rows.items[i];
        wp_buffer_clear(text);
        if (row->is_shown && row->source)
            wp_put_source_line(text, row->source, row->cost.line);
        listing->subject->stacks->failed |= text->failed;
        if (text->size && strspn(text->data, " ") < text->size)
            least = WP_MIN(least, strspn(text->data, " "));
    }
    return least;
}

static void put_heads(struct wp_page *page, const struct wp_source_file *source) {
    wp_page_line(page, 0);
    wp_page_cell(page, WP_DIM, WP_AMOUNT_CELL, "self");
    wp_page_cell(page, WP_DIM, WP_AMOUNT_CELL, "total");
    wp_page_cell(page, WP_DIM, WP_SHARE_CELL, "of it");
    wp_page_cell(page, WP_DIM, NUMBER_CELL, "line");
    if (source)
        wp_page_put(page, WP_DIM, "  %s", source->path);
}

static void put_row(struct wp_page *page, const struct wp_closeup_subject *subject,
                    const struct row *row) {
    double self = (double)row->cost.self, total = (double)row->cost.total;
    double whole = (double)subject->detail.total;
    char number[16] = "?";
    wp_page_line(page, 0);
    if (row->is_sampled) {
        wp_page_cell(page, WP_BOLD, WP_AMOUNT_CELL, wp_amount(self, subject->measure->unit).text);
        wp_page_cell(page, WP_PLAIN, WP_AMOUNT_CELL, wp_amount(total, subject->measure->unit).text);
        wp_page_cell(page, wp_share_style(total, whole), WP_SHARE_CELL,
                     wp_percent(total, whole).text);
    } else {
        wp_page_put(page, WP_PLAIN, "%*s", FIGURES, "");
    }
    if (row->source)
        snprintf(number, sizeof number, "%d", row->cost.line);
    wp_page_cell(page, WP_DIM, NUMBER_CELL, number);
    if (!row->source)
        wp_page_put(page, WP_DIM, "  code with no line");
}

static void put_code(struct wp_page *page, const struct row *row, size_t indent,
                     struct wp_buffer *text) {
    struct wp_buffer cut = {0};
    wp_buffer_clear(text);
    wp_put_source_line(text, row->source, row->cost.line);
    if (text->size && strspn(text->data, " ") < text->size)
        wp_put_cut(&cut, text->data + WP_MIN(indent, text->size),
                   page->screen.width - WP_MIN(page->column + 2, page->screen.width - 2));
    if (cut.size)
        wp_page_put(page, row->is_sampled ? WP_BOLD : WP_PLAIN, "  %s", cut.data);
    page->text.failed |= text->failed || cut.failed;
    wp_buffer_free(&cut);
}

static void put_hidden(struct wp_page *page, const struct listing *listing) {
    size_t hidden = 0, sampled = 0;
    for (size_t i = 0; i < listing->rows.count; i++) {
        hidden += !listing->rows.items[i].is_shown;
        sampled += !listing->rows.items[i].is_shown && listing->rows.items[i].is_sampled;
    }
    if (!hidden)
        return;
    wp_page_line(page, 0);
    wp_page_put(page, WP_DIM, "  %zu more line%s, %zu with samples; -n %zu shows all", hidden,
                hidden == 1 ? "" : "s", sampled, listing->rows.count);
}

static void put_text(struct wp_page *page, const struct wp_closeup_subject *subject,
                     size_t height) {
    struct listing listing = {.subject = subject};
    struct wp_buffer text = {0};
    find_rows(&listing, true);
    bool counts_gaps = !page->fixed_rows && listing.rows.count >= height;
    choose_rows(&listing, page->fixed_rows ? page->rows : height - 1, counts_gaps);
    size_t indent = common_indent(&listing, &text);
    const struct row *last = NULL;
    for (size_t i = 0; i < listing.rows.count; i++) {
        const struct row *row = &listing.rows.items[i];
        if (!row->is_shown)
            continue;
        if (!last || (row->source && row->source != last->source)) {
            put_heads(page, row->source);
        } else if (row->source && row->source->line_count && !(row->follows && last == row - 1)) {
            wp_page_line(page, 0);
            wp_page_cell(page, WP_DIM, FIGURES + NUMBER_CELL, "...");
        }
        put_row(page, subject, row);
        if (row->source)
            put_code(page, row, indent, &text);
        last = row;
    }
    put_hidden(page, &listing);
    wp_buffer_free(&text);
    free(listing.rows.items);
}

static void put_json_row(struct wp_buffer *out, const struct wp_closeup_subject *subject,
                         const struct row *row, struct wp_buffer *text) {
    wp_json_element(out);
    wp_json_text(out, "file", wp_profile_string(subject->stacks->profile, row->cost.file));
    wp_json_integer(out, "line", row->cost.line);
    wp_json_integer(out, "self", row->cost.self);
    wp_json_integer(out, "total", row->cost.total);
    wp_json_text(out, "source", row->source ? row->source->state : "missing");
    if (row->source && row->cost.line <= row->source->line_count) {
        wp_buffer_clear(text);
        wp_put_source_line(text, row->source, row->cost.line);
        wp_json_text(out, "text", text->size ? text->data : "");
        out->failed |= text->failed;
    }
    wp_buffer_putc(out, '}');
}

static void put_json(struct wp_buffer *out, const struct wp_closeup_subject *subject, size_t rows) {
    struct listing listing = {.subject = subject};
    struct wp_buffer text = {0};
    find_rows(&listing, false);
    choose_rows(&listing, rows, false);
    wp_json_array(out, "lines");
    for (size_t i = 0; i < listing.rows.count; i++)
        if (listing.rows.items[i].is_shown)
            put_json_row(out, subject, &listing.rows.items[i], &text);
    wp_buffer_putc(out, ']');
    wp_buffer_free(&text);
    free(listing.rows.items);
}

const struct wp_closeup wp_lines_closeup = {"listings", put_text, put_json};
