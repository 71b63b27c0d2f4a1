#include "reader/view/name_forms.h"

#include <string.h>

#include "reader/analysis/names.h"
#include "reader/text/text.h"

enum { MOST_FORMS = 8, NARROWEST = 4 };

void wp_put_name_forms(struct wp_buffer *out, const char *name) {
    struct wp_buffer label = {0};
    wp_buffer_putc(out, '[');
    wp_put_json(out, name);
    size_t width = WP_MIN(wp_text_width(name), (size_t)WP_BARE_NAME_MAX);
    for (size_t count = 0; count < MOST_FORMS && width > NARROWEST; count++) {
        wp_buffer_clear(&label);
        wp_put_frame_label(&label, name, width - 1);
        if (label.size < 2 || !strcmp(label.data + label.size - 2, ".."))
            break; /* it could only be cut, which a script does as well */
        wp_buffer_putc(out, ',');
        wp_put_json(out, label.data);
        width = wp_text_width(label.data);
    }
    wp_buffer_putc(out, ']');
    out->failed |= label.failed;
    wp_buffer_free(&label);
}
