#include "net/secret.h"

#include <errno.h>
#include <string.h>

#include "base/file.h"

enum { MAX_SECRET_SIZE = 8192 };

int wp_secret_read(const char *option, const char *value, struct wp_buffer *secret,
                   struct wp_error *error) {
    if (value[0] == '@') {
        struct wp_error cause;
        int result = wp_file_read(value + 1, MAX_SECRET_SIZE, secret, &cause);
        if (result) /* not the path: it may be a secret that happens to start with @ */
            return wp_fail(error, -result, "%s: cannot read the file named after @: %s", option,
                           strerror(-result));
        while (secret->size && strchr(" \t\r\n", secret->data[secret->size - 1]))
            secret->data[--secret->size] = '\0';
    } else {
        wp_buffer_puts(secret, value);
    }
    if (secret->failed)
        return wp_fail(error, ENOMEM, "out of memory");
    if (!secret->size)
        return wp_fail(error, EINVAL, "%s: the value is empty", option);
    for (size_t i = 0; i < secret->size; i++)
        if ((unsigned char)secret->data[i] < ' ' || secret->data[i] == '\x7f')
            return wp_fail(error, EINVAL, "%s: the value must be one line of text", option);
    return 0;
}

bool wp_secret_equals(const struct wp_buffer *secret, const char *offered) {
    size_t length = strlen(offered);
    volatile unsigned char difference = length != secret->size;
    for (size_t i = 0; i < length; i++)
        difference |= (unsigned char)(offered[i] ^ secret->data[i % secret->size]);
    return !difference;
}

static bool holds(const char *text, const char *part, size_t length) {
    return length && memmem(text, strlen(text), part, length);
}

/* A program often takes just the password as an argument and builds the rest. */
static bool reveals(const char *text, const char *value) {
    if (value[0] == '@')
        return false;
    const char *scheme_end = strstr(value, "://");
    const char *colon = strchr(scheme_end ? scheme_end + 3 : value, ':');
    const char *end = scheme_end ? strrchr(value, '@') : strchr(value, '\0');
    const char *tail = colon ? colon + 1 + strspn(colon + 1, " ") : NULL;
    return holds(text, value, strlen(value)) ||
           (tail && end && tail < end && holds(text, tail, (size_t)(end - tail)));
}

bool wp_secret_appears_in(const struct wp_options *options, const char *text) {
    for (size_t i = 0; i < wp_option_count; i++) {
        const struct wp_option *option = &wp_option_table[i];
        const void *member = (const char *)options + option->offset;
        if (!(option->where & WP_SECRET))
            continue;
        if (option->kind == WP_OPTION_TEXT && reveals(text, member))
            return true;
        if (option->kind == WP_OPTION_LIST)
            WP_LIST_EACH (item, member) {
                if (reveals(text, item))
                    return true;
            }
    }
    return false;
}
