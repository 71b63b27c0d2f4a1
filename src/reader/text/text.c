#include "reader/text/text.h"

#include <stdint.h>
#include <string.h>

#include "base/text.h"

/* wcwidth would need a locale. These are the large East Asian and emoji blocks. */
static size_t cells(uint32_t code) {
    static const uint32_t wide[][2] = {{0x1100, 0x115f},  {0x2e80, 0xa4cf}, {0xac00, 0xd7a3},
                                       {0xf900, 0xfaff},  {0xff00, 0xff60}, {0x1f300, 0x1faff},
                                       {0x20000, 0x3fffd}};
    for (size_t i = 0; i < WP_COUNT(wide) && code >= wide[i][0]; i++)
        if (code <= wide[i][1])
            return 2;
    return 1;
}

/* Appends one character and returns what follows it. */
static const char *put_character(struct wp_buffer *out, const char *text) {
    struct wp_character c = wp_character_at(text);
    if (c.is_safe)
        wp_buffer_append(out, text, c.size);
    else
        wp_buffer_puts(out, WP_REPLACEMENT);
    return text + c.size;
}

size_t wp_text_width(const char *text) {
    size_t width = 0;
    for (struct wp_character c; *text; text += c.size) {
        c = wp_character_at(text);
        width += cells(c.code);
    }
    return width;
}

void wp_put_plain(struct wp_buffer *out, const char *text) {
    while (*text)
        text = put_character(out, text);
}

size_t wp_put_fitted(struct wp_buffer *out, const char *text, size_t width) {
    size_t left = wp_text_width(text), used = 0;
    if (left <= width) {
        wp_put_plain(out, text);
        return left;
    }
    if (width < 2)
        return 0;
    /* The end of a name says more than its start. */
    for (size_t next; used + (next = cells(wp_character_at(text).code)) <= (width - 2) / 3;
         used += next) {
        text = put_character(out, text);
        left -= next;
    }
    wp_buffer_puts(out, "..");
    for (struct wp_character c; used + 2 + left > width; text += c.size) {
        c = wp_character_at(text);
        left -= cells(c.code);
    }
    wp_put_plain(out, text);
    return used + 2 + left;
}

void wp_put_cut(struct wp_buffer *out, const char *text, size_t width) {
    if (wp_text_width(text) <= width) {
        wp_put_plain(out, text);
        return;
    }
    for (size_t used = 2; (used += cells(wp_character_at(text).code)) <= width;)
        text = put_character(out, text);
    wp_buffer_puts(out, "..");
}

void wp_put_xml(struct wp_buffer *out, const char *text) {
    while (*text) {
        if (strchr("<>&\"'", *text))
            wp_buffer_printf(out, "&#%d;", *text++);
        else
            text = put_character(out, text);
    }
}

void wp_put_json(struct wp_buffer *out, const char *text) {
    wp_buffer_putc(out, '"');
    for (struct wp_character c; *text; text += c.size) {
        c = wp_character_at(text);
        if (c.code == '"' || c.code == '\\')
            wp_buffer_printf(out, "\\%c", *text);
        else if (c.code == '<' || !c.is_safe)
            wp_buffer_printf(out, "\\u%04x", c.code);
        else
            wp_buffer_append(out, text, c.size);
    }
    wp_buffer_putc(out, '"');
}

bool wp_wildcard_matches(const char *pattern, const char *text) {
    const char *after_star = NULL, *retry = NULL;
    while (*text) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = text;
        } else if (*pattern == *text) {
            pattern++;
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++retry;
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, "*")];
}

const char *wp_base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
