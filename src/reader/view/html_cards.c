#include "reader/view/html_cards.h"

void wp_card_begin(struct wp_buffer *out, const char *title, const char *figure, const char *note,
                   const char *tone, const struct wp_measure *measure, const struct wp_part *part) {
    wp_json_element(out);
    wp_json_text(out, "title", title);
    wp_json_text(out, "figure", figure);
    wp_json_text(out, "note", note);
    wp_json_text(out, "tone", tone);
    wp_json_integer(out, "column", measure ? (int64_t)measure->column : -1);
    wp_json_text(out, "part", part ? part->name : "");
    wp_json_array(out, "rows");
}

void wp_card_end(struct wp_buffer *out) {
    wp_buffer_puts(out, "]}");
}

void wp_card_begin_row(struct wp_buffer *out, const char *figure, const char *text, uint32_t site) {
    wp_json_element(out);
    wp_json_text(out, "figure", figure);
    wp_json_text(out, "text", text);
    wp_json_integer(out, "site", site);
}

void wp_card_row(struct wp_buffer *out, const char *figure, const char *text, uint32_t site) {
    wp_card_begin_row(out, figure, text, site);
    wp_buffer_putc(out, '}');
}

bool wp_card_of_topic(struct wp_html *html, enum wp_topic topic, wp_card_writer *write) {
    struct wp_measure measures[WP_MAX_COLUMNS];
    size_t count = wp_measures_list(html->stacks->profile, measures), at = 0;
    while (at < count && measures[at].topic != topic)
        at++;
    if (at == count)
        return false;
    struct wp_label_groups parts;
    wp_label_groups_divide(&parts, html->stacks, &measures[at], "");
    bool has_samples = parts.list.count;
    if (has_samples)
        write(html, &measures[at], parts.list.items);
    else if (topic == WP_TOPIC_UNREACHABLE) /* that none were found is the answer */
        write(html, &measures[at], &(struct wp_part){.name = ""});
    wp_label_groups_free(&parts);
    return has_samples;
}
