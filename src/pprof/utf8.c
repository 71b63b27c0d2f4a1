#include "pprof/utf8.h"

#include <stdint.h>

size_t wp_utf8_length(const char *text) {
    static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80)
        return bytes[0] != 0;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    uint32_t code = bytes[0] & 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = code >= 0xd800 && code < 0xe000;
    return code < smallest[length] || code > 0x10ffff || surrogate ? 0 : length;
}

void wp_utf8_append(struct wp_buffer *out, const char *text) {
    for (;; text++) {
        const char *start = text;
        for (size_t length; (length = wp_utf8_length(text));)
            text += length;
        wp_buffer_append(out, start, (size_t)(text - start));
        if (!*text)
            return;
        wp_buffer_puts(out, "\xef\xbf\xbd");
    }
}
