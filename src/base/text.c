#include "base/text.h"

static bool is_safe(uint32_t code) {
    return code >= 0x20 && !(code >= 0x7f && code <= 0x9f) && !(code >= 0x2028 && code <= 0x202e) &&
           !(code >= 0x2066 && code <= 0x2069) && code != 0xfffe && code != 0xffff;
}

struct wp_character wp_character_at(const char *text) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const struct wp_character invalid = {.code = 0xfffd, .size = 1};
    const unsigned char *at = (const unsigned char *)text;
    if (*at < 0x80)
        return (struct wp_character){*at, 1, true, is_safe(*at)};
    if (*at < 0xc0 || *at > 0xf4)
        return invalid;
    size_t size = *at < 0xe0 ? 2 : *at < 0xf0 ? 3 : 4;
    uint32_t code = *at & (0x7fu >> size);
    for (size_t i = 1; i < size; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return invalid;
        code = code << 6 | (at[i] & 0x3f);
    }
    if (code < smallest[size] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
        return invalid;
    return (struct wp_character){code, size, true, is_safe(code)};
}

size_t wp_text_make_safe(char *text) {
    char *to = text;
    struct wp_character c;
    for (const char *from = text; *from; from += c.size) {
        c = wp_character_at(from);
        if (!c.is_safe)
            *to++ = '?';
        for (size_t i = 0; c.is_safe && i < c.size; i++)
            *to++ = from[i];
    }
    *to = '\0';
    return (size_t)(to - text);
}

void wp_put_safe(struct wp_buffer *out, const char *text) {
    size_t start = out->size;
    wp_buffer_puts(out, text);
    if (out->size > start)
        out->size = start + wp_text_make_safe(out->data + start);
}

void wp_put_utf8(struct wp_buffer *out, const char *text) {
    for (;; text++) {
        const char *start = text;
        for (struct wp_character c; *text && (c = wp_character_at(text)).is_valid;)
            text += c.size;
        wp_buffer_append(out, start, (size_t)(text - start));
        if (!*text)
            return;
        wp_buffer_puts(out, WP_REPLACEMENT);
    }
}
