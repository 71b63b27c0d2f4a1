#include "reader/view/sections.h"

const struct wp_section *const wp_sections[] = {&wp_locks_section,     &wp_open_waits_section,
                                                &wp_states_section,    &wp_memory_section,
                                                &wp_functions_section, NULL};

const struct wp_section *wp_section_for(const struct wp_measure *measure) {
    const struct wp_section *const *section = wp_sections;
    while (section[1] && !(*section)->applies(measure))
        section++;
    return *section;
}

void wp_section_put_title(struct wp_page *page, const char *title, size_t position, size_t count,
                          size_t rank) {
    if (position) {
        wp_page_line(page, rank);
        wp_page_put(page, WP_TITLE, "%s", title);
    } else {
        wp_page_section(page, rank, title);
    }
    if (count > 1)
        wp_page_put(page, WP_DIM, " %zu/%zu", position + 1, count);
}

void wp_section_put_parts(struct wp_page *page, struct wp_stacks *stacks,
                          const struct wp_options *options, const struct wp_measure *measure,
                          wp_part_writer *write, size_t first_rank) {
    struct wp_label_groups parts;
    wp_label_groups_divide(&parts, stacks, measure, options->group_by);
    if (!parts.list.count) {
        wp_page_section(page, first_rank, measure->title);
        wp_page_put(page, WP_PLAIN, "  no samples");
    }
    for (size_t i = 0; i < parts.list.count && i < page->rows; i++) {
        const struct wp_part *part = &parts.list.items[i];
        size_t rank = first_rank + i * WP_PART_RANKS;
        wp_section_put_title(page, measure->title, i, parts.list.count, rank);
        wp_page_put(page, WP_BOLD, "  %s", wp_amount((double)part->total, measure->unit).text);
        write(page, stacks, options, measure, part, rank, !i);
    }
    wp_label_groups_free(&parts);
}
