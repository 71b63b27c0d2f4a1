/* The page's menus: labels by which its samples can be narrowed. */
#include <stdlib.h>
#include <string.h>

#include "pprof/vocabulary.h"
#include "reader/view/html.h"

/* Each label becomes a menu, which is no use beyond this. Threads and processes always get one. */
enum { MOST_LABELS = 8, MOST_CHOICES = 200 };

static void put_facet(struct wp_html *html, const char *key, size_t most_choices) {
    struct wp_buffer *out = html->out;
    size_t sample_count = html->stacks->profile->samples.count;
    struct wp_label_groups parts;
    wp_label_groups_divide(&parts, html->stacks, NULL, key);
    uint32_t *choices = wp_stacks_calloc(html->stacks, sample_count, sizeof *choices);
    if (choices && parts.list.count > 1 && parts.list.count <= most_choices) {
        wp_json_element(out);
        wp_json_text(out, "key", key);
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

void wp_html_put_facets(struct wp_html *html) {
    const struct wp_profile *profile = html->stacks->profile;
    const char *seen[13 + MOST_LABELS] = {
        WP_LABEL_PROGRAM, WP_LABEL_PID,   WP_LABEL_THREAD,  WP_LABEL_TID,   WP_LABEL_SPAN,
        WP_LABEL_TRACE,   WP_LABEL_ENDED, WP_BY_PROCESS,    WP_LABEL_TITLE, WP_LABEL_INPUT,
        WP_ROLE,          WP_LABEL_LOCK,  WP_BY_THREAD_NAME};
    size_t count = WP_COUNT(seen) - MOST_LABELS;
    wp_json_array(html->out, "facets");
    put_facet(html, WP_ROLE, SIZE_MAX);
    if (html->changes) { /* ids differ from run to run */
        put_facet(html, WP_BY_THREAD_NAME, SIZE_MAX);
    } else {
        put_facet(html, WP_BY_PROCESS, SIZE_MAX);
        put_facet(html, WP_BY_THREAD, SIZE_MAX);
    }
    put_facet(html, WP_LABEL_LOCK, SIZE_MAX);
    for (size_t i = 1; i < profile->labels.count && count < WP_COUNT(seen); i++) {
        const char *key = wp_profile_string(profile, profile->labels.items[i].key);
        size_t at = 0;
        while (at < count && strcmp(seen[at], key) != 0)
            at++;
        if (at == count && profile->labels.items[i].text) {
            seen[count++] = key;
            put_facet(html, key, MOST_CHOICES);
        }
    }
    wp_buffer_putc(html->out, ']');
}
