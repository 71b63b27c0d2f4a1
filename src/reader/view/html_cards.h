/* The cards at the top of the page: the summary's answers, from the same analysis, each with the
 * view that it leads to. Ordinary code. */
#pragma once

#include "reader/view/html.h"

enum { WP_CARD_ROWS = 3 };

/* Its rows follow. A card with no measure leads to the lock table. */
void wp_card_begin(struct wp_buffer *out, const char *title, const char *figure, const char *note,
                   const char *tone, const struct wp_measure *measure, const struct wp_part *part);
void wp_card_end(struct wp_buffer *out);

/* `site` may be 0. After the second come more members, and the closing brace. */
void wp_card_row(struct wp_buffer *out, const char *figure, const char *text, uint32_t site);
void wp_card_begin_row(struct wp_buffer *out, const char *figure, const char *text, uint32_t site);

typedef void wp_card_writer(struct wp_html *html, const struct wp_measure *measure,
                            const struct wp_part *part);

/* Has the topic's largest part written, and returns whether there is one. */
bool wp_card_of_topic(struct wp_html *html, enum wp_topic topic, wp_card_writer *write);

/* Each adds no card where it has nothing to say. */
void wp_put_deadlock_cards(struct wp_html *html);
void wp_put_lock_cards(struct wp_html *html);
void wp_put_change_cards(struct wp_html *html);
