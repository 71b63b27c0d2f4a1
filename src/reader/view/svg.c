/* wp_flame_write: a picture that is whole without its script, which adds zoom and search. */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "reader/analysis/measures.h"
#include "reader/analysis/names.h"
#include "reader/analysis/warnings.h"
#include "reader/text/text.h"
#include "reader/view/assets.h"
#include "reader/view/flame.h"
#include "reader/view/palette.h"
#include "reader/view/svg_names.h"
#include "reader/view/view.h"

/* In pixels. web/flame_frames.js has the same margin, inset and glyph. */
enum { MARGIN = 12, ROW = 18, INSET = 4, HEADER = 90, NOTE = 16, FOOTER = 12 };
#define GLYPH 7.25
#define HEADING_GLYPH 11.5
#define NOTE_GLYPH 7.0

struct picture {
    const struct wp_flame *flame;
    struct wp_buffer *out, label;
    struct wp_svg_names names;
    struct wp_palette palette;
    size_t top, height;
    double whole; /* what shares are of: the graph's value, or the process's */
};

/* 0 if chance can explain it. */
static double change_in(const struct wp_box *box) {
    return fabs(box->value - box->before) > box->margin ? box->value - box->before : 0;
}

static void put_figures(struct picture *picture, uint32_t node) {
    const struct wp_flame *flame = picture->flame;
    const struct wp_box *box = &flame->boxes.items[node];
    struct wp_unit unit = flame->measure.unit;
    if (flame->is_diff && box->margin > 0)
        wp_buffer_printf(picture->out, "%s +/- %s, from %s to %s",
                         change_in(box) != 0 ? wp_change(change_in(box), unit).text : "no change",
                         wp_amount(box->margin, unit).text, wp_amount(box->before, unit).text,
                         wp_amount(box->value, unit).text);
    else if (flame->is_diff)
        wp_buffer_printf(picture->out, "%s, from %s to %s",
                         wp_change(box->value - box->before, unit).text,
                         wp_amount(box->before, unit).text, wp_amount(box->value, unit).text);
    else if (flame->apart && !node)
        wp_buffer_puts(picture->out, "each process on its own; they are not added up");
    else
        wp_buffer_printf(picture->out, "%s, %s%s", wp_amount(box->value, unit).text,
                         wp_percent(box->value, picture->whole).text,
                         flame->apart ? " of its process" : "");
}

static uint32_t colour_of(const struct picture *picture, uint32_t node) {
    const struct wp_flame *flame = picture->flame;
    const struct wp_node *at = &flame->tree.nodes.items[node];
    const struct wp_box *box = &flame->boxes.items[node];
    if (flame->is_diff)
        return wp_change_colour(change_in(box) / fmax(flame->largest_change, 1));
    int shade = wp_shade_of(flame->options, &flame->stacks->names.items[at->name]);
    return wp_frame_colour(picture->palette, flame->apart && at->depth == 1 ? -1 : shade,
                           at->inlined);
}

static void put_frame(struct picture *picture, uint32_t node) {
    const struct wp_flame *flame = picture->flame;
    const struct wp_node *at = &flame->tree.nodes.items[node];
    const struct wp_box *box = &flame->boxes.items[node];
    struct wp_buffer *out = picture->out;
    const char *name = wp_svg_name(&picture->names, node);
    double span = flame->boxes.items[0].width, inner = (double)flame->options->width - 2 * MARGIN;
    double left = box->x / span, share = box->width / span, x = MARGIN + left * inner;
    size_t y = picture->top + ROW * (flame->options->icicle ? at->depth : flame->depth - at->depth);
    if (at->depth <= flame->apart)
        picture->whole = box->value;

    bool is_gone = flame->is_diff && box->value == 0 && change_in(box) != 0;
    wp_buffer_printf(out, "<g class=\"frame%s%s\" data-box=\"%.0f\"><title>",
                     at->inlined ? " inlined" : "", is_gone ? " gone" : "", left * WP_SVG_PARTS);
    wp_put_xml(out, name);
    wp_buffer_putc(out, '\n');
    put_figures(picture, node);
    wp_buffer_printf(out,
                     "%s%s</title><rect x=\"%s\" y=\"%zu\" width=\"%s\" height=\"%d\" rx=\"2\" "
                     "fill=\"#%06x\"/><text x=\"%s\" y=\"%zu\">",
                     is_gone ? ", gone" : "", at->inlined ? ", inlined" : "", wp_decimal(x, 2).text,
                     y, wp_decimal(share * inner, 2).text, ROW - 1, colour_of(picture, node),
                     wp_decimal(x + INSET, 1).text, y + ROW - 5);
    double cells = (share * inner - 2 * INSET) / GLYPH;
    wp_buffer_clear(&picture->label);
    if (cells >= 4)
        wp_put_frame_label(&picture->label, name, (size_t)cells);
    wp_put_xml(out, picture->label.size ? picture->label.data : "");
    wp_buffer_puts(out, "</text></g>\n");
}

static void put_title(const struct wp_flame *flame, struct wp_buffer *out, size_t cells) {
    struct wp_buffer title = {0}, cut = {0};
    if (*flame->options->title)
        wp_buffer_puts(&title, flame->options->title);
    else
        wp_buffer_printf(&title, "%s: %s%s", wp_program_name(flame->stacks->profile),
                         flame->is_diff ? "change in " : "", flame->measure.title);
    wp_put_cut(&cut, title.size ? title.data : "", cells);
    wp_put_xml(out, cut.size ? cut.data : "");
    out->failed |= title.failed || cut.failed;
    wp_buffer_free(&title);
    wp_buffer_free(&cut);
}

static void put_header(struct picture *picture, const struct wp_buffer *warnings) {
    const struct wp_flame *flame = picture->flame;
    struct wp_buffer *out = picture->out;
    wp_buffer_printf(out,
                     "<g id=\"bar\"><rect width=\"100%%\" height=\"%zu\"/>\n"
                     "<text id=\"heading\" x=\"%d\" y=\"28\">",
                     picture->top, MARGIN);
    put_title(flame, out,
              (size_t)((double)(flame->options->width - 2 * (size_t)MARGIN) / HEADING_GLYPH));
    wp_buffer_printf(out, "</text>\n<text class=\"note\" x=\"%d\" y=\"48\">", MARGIN);
    wp_put_xml(out, flame->measure.name);
    wp_buffer_puts(out, ": ");
    if (flame->is_diff || flame->apart)
        put_figures(picture, 0);
    else
        wp_buffer_puts(out, wp_amount(flame->boxes.items ? flame->boxes.items[0].value : 0,
                                      flame->measure.unit)
                                .text);
    struct wp_phrase extent = wp_extent(flame->stacks);
    if (flame->is_diff)
        wp_buffer_puts(out, ". Red grew, blue shrank and dashed is gone");
    else if (*extent.text)
        wp_buffer_printf(out, ". Profile of %s", extent.text);
    wp_buffer_printf(out, ".%s</text>\n", flame->options->reversed ? " Merged from the leaf." : "");
    size_t y = 48;
    WP_EACH_WARNING(warning, warnings) {
        wp_buffer_printf(out, "<text class=\"warning\" x=\"%d\" y=\"%zu\">", MARGIN, y += NOTE);
        wp_put_xml(out, warning);
        wp_buffer_puts(out, "</text>\n");
    }
    wp_buffer_printf(out, "<text id=\"status\" class=\"note\" y=\"%zu\"></text></g>\n",
                     picture->top - 13);
}

/* SVG does not wrap text, so this ends a warning's line at a space. */
static void wrap_warnings(struct wp_buffer *warnings, size_t cells) {
    char *space = NULL, *line = warnings->data;
    for (size_t i = 0; i < warnings->size; i++) {
        char *at = warnings->data + i;
        if (space && (size_t)(at - line) > cells) {
            *space = '\0';
            line = space + 1;
            space = NULL;
        }
        line = *at ? line : at + 1;
        space = *at == ' ' ? at : *at ? space : NULL;
    }
}

void wp_flame_write(const struct wp_flame *flame, struct wp_buffer *warnings,
                    struct wp_buffer *out) {
    bool empty = !flame->boxes.items || flame->boxes.items[0].width == 0;
    if (empty)
        wp_warn(warnings, "There are no samples of this type: choose another.");
    if (flame->has_negative)
        wp_warn(warnings, "Negative values cannot be drawn: compare with `wickprof diff`.");
    if (flame->pruned)
        wp_warn(warnings, "The narrowest or deepest frames are left out: the HTML page has them.");
    wrap_warnings(warnings, (size_t)((double)flame->options->width / NOTE_GLYPH));
    struct picture picture = {.flame = flame,
                              .out = out,
                              .names = {.flame = flame},
                              .top = HEADER,
                              .palette = wp_palette_of(flame->options, flame->measure.topic)};
    WP_EACH_WARNING(warning, warnings) {
        picture.top += NOTE;
    }
    picture.height = picture.top + ROW * ((size_t)flame->depth + 1) + FOOTER;
    size_t width = flame->options->width;
    wp_buffer_printf(out,
                     "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                     "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%zu\" height=\"%zu\" "
                     "viewBox=\"0 0 %zu %zu\"%s>\n<title>",
                     width, picture.height, width, picture.height,
                     flame->is_diff || flame->apart ? "" : " data-additive=\"\"");
    put_title(flame, out, SIZE_MAX);
    wp_buffer_printf(out, "</title>\n<style><![CDATA[\n%s]]></style>\n", wp_flame_style);
    wp_buffer_puts(out, "<rect id=\"paper\" width=\"100%\" height=\"100%\"/>\n");
    put_header(&picture, warnings);
    for (size_t i = 0; i < flame->tree.nodes.count && !empty; i++)
        if (wp_flame_shows(flame, flame->tree.order[i]))
            put_frame(&picture, flame->tree.order[i]);
    wp_buffer_puts(out, "<metadata id=\"tree\">");
    wp_put_svg_tree(out, flame);
    wp_buffer_printf(
        out,
        "</metadata>\n<script><![CDATA[\n(() => {\n'use strict';\n%s})();\n]]></script>\n</svg>\n",
        wp_flame_script);
    wp_svg_names_free(&picture.names);
    out->failed |= picture.label.failed || warnings->failed;
    wp_buffer_free(&picture.label);
}

int wp_view_svg(const struct wp_profile *profile, const struct wp_options *options,
                struct wp_buffer *out, struct wp_error *error) {
    if (!profile->column_count)
        return wp_fail(error, EINVAL, "the profile has no sample types to draw");
    struct wp_stacks stacks;
    struct wp_buffer warnings = {0};
    struct wp_flame flame = {&stacks, options,
                             .measure = wp_measure_of(profile, wp_main_column(profile))};
    if (wp_stacks_begin(&stacks, profile, false)) {
        wp_put_warnings(&warnings, &stacks, false);
        wp_flame_lay_out(&flame);
    }
    if (!stacks.failed)
        wp_flame_write(&flame, &warnings, out);
    wp_flame_free(&flame);
    wp_buffer_free(&warnings);
    return wp_stacks_end(&stacks, out, error);
}
