/* The page's functions, their lines, and each sample's stack. */
#include <stdlib.h>

#include "reader/analysis/call_tree.h"
#include "reader/analysis/names.h"
#include "reader/text/text.h"
#include "reader/view/html.h"
#include "reader/view/name_forms.h"
#include "reader/view/palette.h"

static void put_functions(struct wp_html *html) {
    struct wp_buffer *out = html->out;
    char bare[WP_BARE_NAME_MAX];
    wp_json_array(out, "functions");
    for (size_t i = 0; i < html->stacks->names.count; i++) {
        const struct wp_name *name = &html->stacks->names.items[i];
        wp_json_separate(out);
        wp_buffer_putc(out, '[');
        wp_put_name_forms(out, i ? name->text : "all");
        wp_html_text(out, wp_name_short(name->text, bare));
        wp_html_text(out, name->unnamed ? "" : name->library);
        wp_html_number(out, wp_shade_of(html->options, name));
        wp_html_number(out, name->is_group);
        wp_buffer_putc(out, ']');
    }
    wp_buffer_putc(out, ']');
}

static void put_sites(struct wp_html *html) {
    struct wp_buffer *out = html->out;
    struct wp_stacks *stacks = html->stacks;
    const struct wp_site *sites = stacks->sites.items;
    bool *is_named = wp_stacks_calloc(stacks, stacks->profile->strings.count, sizeof *is_named);
    wp_json_array(out, "sites");
    for (size_t i = 0; i < stacks->sites.count; i++) {
        wp_html_number(out, (int64_t)sites[i].name * 2 + !!sites[i].inlined);
        wp_html_number(out, sites[i].file);
        wp_html_number(out, sites[i].line);
    }
    wp_buffer_putc(out, ']');
    /* Pages get shared, so they do not say where the files were. */
    wp_json_array(out, "files");
    for (size_t i = 0; is_named && i < stacks->sites.count; i++) {
        if (is_named[sites[i].file])
            continue;
        is_named[sites[i].file] = true;
        wp_json_separate(out);
        wp_buffer_printf(out, "[%u", sites[i].file);
        wp_html_text(out, wp_base_name(wp_profile_string(stacks->profile, sites[i].file)));
        wp_buffer_putc(out, ']');
    }
    wp_buffer_putc(out, ']');
    free(is_named);
}

/* The nodes of this tree stand for sites, and are numbered in the order in which samples add them.
 * So a sample is the node where it leaves the tree so far, and the sites that follow. */
static void put_branches(struct wp_html *html) {
    struct wp_buffer *out = html->out;
    struct wp_stacks *stacks = html->stacks;
    struct wp_call_tree tree;
    wp_call_tree_begin(&tree, stacks);
    wp_json_array(out, "branches");
    for (size_t sample = 0; sample < stacks->profile->samples.count; sample++) {
        size_t first_new = tree.nodes.count;
        uint32_t leaf = 0;
        for (size_t depth = wp_stacks_load(stacks, sample); depth--;)
            leaf = wp_call_tree_add(&tree, leaf, stacks->stack[depth], false);
        if (stacks->failed)
            break;
        wp_html_number(out, leaf < first_new ? leaf : tree.nodes.items[first_new].parent);
        wp_html_number(out, (int64_t)(tree.nodes.count - first_new));
        for (size_t node = first_new; node < tree.nodes.count; node++)
            wp_html_number(out, tree.nodes.items[node].name);
    }
    wp_buffer_putc(out, ']');
    wp_json_integer(out, "sampleCount", (int64_t)stacks->profile->samples.count);
    wp_call_tree_free(&tree);
}

void wp_html_put_stacks(struct wp_html *html) {
    put_functions(html);
    put_sites(html);
    put_branches(html);
}
