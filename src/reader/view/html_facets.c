/* The page's menus: labels by which its samples can be narrowed. */
#include <stdlib.h>
#include <string.h>

#include "pprof/vocabulary.h"
#include "reader/view/html.h"

/* Each of the user's labels becomes a menu, which is no use beyond this. */
enum { MOST_LABELS = 8, MOST_CHOICES = 200 };

static void put_facet(struct wp_html *html, const char *key, size_t most_choices,
                      bool narrows_all) {
    struct wp_buffer *out = html->out;
    size_t sample_count = html->stacks->profile->samples.count;
    struct wp_label_groups parts;
    wp_label_groups_divide(&parts, html->stacks, NULL, key);
    uint32_t *choices = wp_stacks_calloc(html->stacks, sample_count, sizeof *choices);
    if (choices && parts.list.count > 1 && parts.list.count <= most_choices) {
        wp_json_element(out);
        wp_json_text(out, "key", key);
        wp_json_flag(out, "narrowsAll", narrows_all);
        wp_json_array(out, "choices");
        for (uint32_t i = 0; i < parts.list.count; i++) {
            const struct wp_part *part = &parts.list.items[i];
            wp_html_text(out, part->name);
            for (size_t k = 0; k < part->sample_count; k++)
                choices[part->samples[k]] = i;
        }
        wp_buffer_putc(out, ']');
        wp_json_array(out, "bySample");
        for (size_t sample = 0; sample < sample_count; sample++)
            wp_html_number(out, choices[sample]);
        wp_buffer_puts(out, "]}");
    }
    free(choices);
    wp_label_groups_free(&parts);
}

static bool is_among(const char *key, const char *const *keys, size_t count) {
    while (count && strcmp(keys[count - 1], key) != 0)
        count--;
    return count;
}

void wp_html_put_facets(struct wp_html *html) {
    /* Those that only some types have, and those that name another menu's choices or are ids. */
    static const char *const of_types[] = {WP_LABEL_LOCK, WP_LABEL_WAIT, WP_LABEL_STATE,
                                           WP_LABEL_RESIDENT_KIND, WP_LABEL_HEAP_AGE};
    static const char *const menuless[] = {
        WP_LABEL_PROGRAM, WP_LABEL_PID,        WP_LABEL_THREAD,  WP_LABEL_TID,
        WP_LABEL_SPAN,    WP_LABEL_TRACE,      WP_LABEL_ENDED,   WP_BY_PROCESS,
        WP_LABEL_TITLE,   WP_LABEL_INPUT,      WP_ROLE,          WP_BY_THREAD_NAME,
        WP_LABEL_HOLDER,  WP_LABEL_HOLDER_TID, WP_LABEL_DEADLOCK};
    const struct wp_profile *profile = html->stacks->profile;
    wp_json_array(html->out, "facets");
    put_facet(html, WP_ROLE, SIZE_MAX, true);
    if (html->changes) { /* ids differ from run to run */
        put_facet(html, WP_BY_THREAD_NAME, SIZE_MAX, true);
    } else {
        put_facet(html, WP_BY_PROCESS, SIZE_MAX, true);
        put_facet(html, WP_BY_THREAD, SIZE_MAX, true);
    }
    for (size_t i = 0; i < WP_COUNT(of_types); i++)
        if (wp_has_label(profile, of_types[i]))
            put_facet(html, of_types[i], SIZE_MAX, false);
    const char *own[MOST_LABELS];
    for (size_t i = 1, count = 0; i < profile->labels.count && count < MOST_LABELS; i++) {
        const char *key = wp_profile_string(profile, profile->labels.items[i].key);
        if (profile->labels.items[i].text && !is_among(key, own, count) &&
            !is_among(key, of_types, WP_COUNT(of_types)) &&
            !is_among(key, menuless, WP_COUNT(menuless)))
            put_facet(html, own[count++] = key, MOST_CHOICES, true);
    }
    wp_buffer_putc(html->out, ']');
}
