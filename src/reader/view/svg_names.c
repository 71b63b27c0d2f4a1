#include "reader/view/svg_names.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "reader/analysis/names.h"
#include "reader/text/text.h"
#include "reader/view/json.h"
#include "reader/view/name_forms.h"

/* In bytes. */
enum { LONGEST_IN_A_FRAME = 120, LONGEST_IN_THE_TREE = 2000 };
enum { MOST_SEARCHED = 100000 };

static const char *name_of(const struct wp_flame *flame, uint32_t node) {
    return node ? flame->stacks->names.items[flame->tree.nodes.items[node].name].text : "all";
}

/* Appends at most `most` bytes, and a NUL. */
static void put_short(struct wp_buffer *out, const char *name, size_t most) {
    char bare[WP_BARE_NAME_MAX];
    if (strnlen(name, most + 1) > most && *wp_name_short(name, bare))
        name = bare;
    size_t size = strnlen(name, most + 1);
    bool is_cut = size > most;
    if (is_cut)
        for (size = most - strlen(".."); size && (name[size] & 0xc0) == 0x80;)
            size--;
    wp_buffer_append(out, name, size);
    wp_buffer_puts(out, is_cut ? ".." : "");
    wp_buffer_putc(out, 0);
}

const char *wp_svg_name(struct wp_svg_names *names, uint32_t node) {
    struct wp_stacks *stacks = names->flame->stacks;
    uint32_t name = names->flame->tree.nodes.items[node].name;
    if (!names->starts)
        names->starts = wp_stacks_calloc(stacks, stacks->names.count, sizeof *names->starts);
    if (names->starts && !names->starts[name]) {
        names->starts[name] = names->texts.size + 1;
        put_short(&names->texts, name_of(names->flame, node), LONGEST_IN_A_FRAME);
    }
    stacks->failed |= names->texts.failed;
    return stacks->failed || !names->starts ? "" : names->texts.data + names->starts[name] - 1;
}

void wp_svg_names_free(struct wp_svg_names *names) {
    wp_buffer_free(&names->texts);
    free(names->starts);
}

/* The width from which nodes are searched, so that there are not too many. */
static double narrowest_searched(const struct wp_flame *flame) {
    for (double narrowest = 0;;) {
        size_t count = 0;
        for (size_t node = 0; node < flame->tree.nodes.count; node++)
            count += flame->boxes.items[node].width >= narrowest;
        if (count <= MOST_SEARCHED)
            return narrowest;
        narrowest = fmax(narrowest * 2, flame->boxes.items[0].width / 1e7);
    }
}

static void put_number(struct wp_buffer *out, double value) {
    wp_json_separate(out);
    wp_put_integer(out, llround(value));
}

void wp_put_svg_tree(struct wp_buffer *out, const struct wp_flame *flame) {
    struct wp_stacks *stacks = flame->stacks;
    const struct wp_node *nodes = flame->tree.nodes.items;
    const struct wp_box *boxes = flame->boxes.items;
    uint32_t *numbers = wp_stacks_calloc(stacks, stacks->names.count, sizeof *numbers), used = 0;
    double *left_out = wp_stacks_calloc(stacks, flame->tree.nodes.count, sizeof *left_out);
    size_t count = numbers && left_out && boxes[0].width > 0 ? flame->tree.nodes.count : 0;
    double narrowest = narrowest_searched(flame);
    for (uint32_t node = 1; node < count; node++)
        if (boxes[node].width < narrowest && !wp_flame_shows(flame, node))
            left_out[nodes[node].parent] += boxes[node].width;
    struct wp_buffer forms = {0}, name = {0};
    wp_buffer_puts(out, "{\"nodes\":[");
    for (size_t i = 0; i < count; i++) {
        uint32_t node = flame->tree.order[i], *number = &numbers[nodes[node].name];
        if (boxes[node].width < narrowest && !wp_flame_shows(flame, node))
            continue;
        if (!*number) {
            *number = ++used;
            wp_buffer_clear(&name);
            put_short(&name, name_of(flame, node), LONGEST_IN_THE_TREE);
            wp_json_separate(&forms);
            wp_put_name_forms(&forms, name.failed ? "" : name.data);
        }
        put_number(out, nodes[node].depth);
        put_number(out, (*number - 1) * 2.0 + wp_flame_shows(flame, node));
        put_number(out, boxes[node].width / boxes[0].width * WP_SVG_PARTS);
        put_number(out, left_out[node] / boxes[0].width * WP_SVG_PARTS);
    }
    wp_buffer_puts(out, "],\"names\":[");
    wp_put_xml(out, forms.size ? forms.data : "");
    wp_buffer_puts(out, "]}");
    out->failed |= forms.failed || name.failed;
    wp_buffer_free(&forms);
    wp_buffer_free(&name);
    free(left_out);
    free(numbers);
}
