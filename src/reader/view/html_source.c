/* The source of the page's functions. Pages get shared, so it is there only on request, and only
 * for functions that were sampled. */
#include <stdlib.h>

#include "reader/analysis/source_files.h"
#include "reader/view/html.h"

enum { MOST_SOURCE_BYTES = 16 << 20, MOST_LINES = 2000, CONTEXT_LINES = 3 };

static int compare_sites(const void *left, const void *right) {
    const struct wp_site *a = left, *b = right;
    if (a->name != b->name)
        return a->name < b->name ? -1 : 1;
    if (a->file != b->file)
        return a->file < b->file ? -1 : 1;
    return (a->line > b->line) - (a->line < b->line);
}

/* A filter may have left sites that no sample has. Returns how many others have a line. */
static size_t list_sampled_sites(struct wp_stacks *stacks, struct wp_site *sites) {
    for (size_t sample = 0; sample < stacks->profile->samples.count; sample++)
        for (size_t depth = wp_stacks_load(stacks, sample); depth--;)
            sites[stacks->stack[depth]] = stacks->sites.items[stacks->stack[depth]];
    size_t count = 0;
    for (size_t i = 0; i < stacks->sites.count; i++)
        if (sites[i].file && sites[i].line > 0)
            sites[count++] = sites[i];
    qsort(sites, count, sizeof *sites, compare_sites);
    return count;
}

/* Returns the line after the last that it put. */
static int32_t put_lines(struct wp_buffer *out, const struct wp_source_file *source, int32_t first,
                         int32_t last) {
    struct wp_buffer text = {0};
    int32_t line = WP_MAX(first, 1);
    for (; line <= WP_MIN(last, source->line_count); line++) {
        wp_buffer_clear(&text);
        wp_put_source_line(&text, source, line);
        wp_json_separate(out);
        wp_buffer_printf(out, "[%d", line);
        wp_html_text(out, text.size ? text.data : "");
        wp_buffer_putc(out, ']');
    }
    out->failed |= text.failed;
    wp_buffer_free(&text);
    return line;
}

/* The sites are those of one function in one file, in order. */
static void put_function(struct wp_buffer *out, struct wp_source_files *files,
                         const struct wp_site *sites, size_t count, bool has_room) {
    const struct wp_source_file *source = wp_source_file_of(files, sites->name, sites->file);
    struct wp_line_range range = wp_function_range(
        files, source, sites->name, (struct wp_line_range){sites->line, sites[count - 1].line});
    wp_json_element(out);
    wp_json_integer(out, "id", sites->name);
    wp_json_integer(out, "file", sites->file);
    wp_json_text(out, "problem",
                 has_room ? source->problem : "is left out, since the page has 16 MiB of source");
    wp_json_array(out, "lines");
    if (has_room && range.last - range.first < MOST_LINES) {
        put_lines(out, source, range.first, range.last);
    } else {
        int32_t next = 1;
        for (size_t i = 0; has_room && i < count && sites[i].line <= source->line_count; i++)
            next = put_lines(out, source, WP_MAX(next, sites[i].line - CONTEXT_LINES),
                             sites[i].line + CONTEXT_LINES);
    }
    wp_buffer_puts(out, "]}");
}

void wp_html_put_source(struct wp_html *html) {
    struct wp_stacks *stacks = html->stacks;
    if (!html->options->source || html->changes) /* two builds' lines cannot be matched */
        return;
    struct wp_source_files files = {stacks, .options = html->options};
    struct wp_site *sites = wp_stacks_calloc(stacks, stacks->sites.count, sizeof *sites);
    size_t count = sites ? list_sampled_sites(stacks, sites) : 0, start = html->out->size;
    wp_json_array(html->out, "sources");
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && sites[end].name == sites[first].name &&
               sites[end].file == sites[first].file)
            end++;
        put_function(html->out, &files, sites + first, end - first,
                     html->out->size - start < MOST_SOURCE_BYTES);
    }
    wp_buffer_putc(html->out, ']');
    free(sites);
    wp_source_files_free(&files);
}
