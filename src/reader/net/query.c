#include "reader/net/query.h"

#include <stdlib.h>
#include <string.h>

bool wp_query_path_is(const char *target, const char *path) {
    size_t length = strcspn(target, "?");
    return length == strlen(path) && !memcmp(target, path, length);
}

static size_t decode(const char *at, char *value, size_t size) {
    size_t length = 0;
    for (; *at && *at != '&' && length + 1 < size; at++) {
        if (*at == '%' && strspn(at + 1, "0123456789abcdefABCDEF") >= 2) {
            value[length++] = (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
            at += 2;
        } else {
            value[length++] = *at == '+' ? ' ' : *at;
        }
    }
    value[length] = '\0';
    return length;
}

bool wp_query_value(const char *target, const char *key, char *value, size_t size) {
    size_t length = strlen(key);
    for (const char *at = strchr(target, '?'); at; at = strchr(at + 1, '&'))
        if (!strncmp(at + 1, key, length) && at[1 + length] == '=')
            return decode(at + 2 + length, value, size) > 0;
    return false;
}

int64_t wp_query_number(const char *text) {
    return text[strspn(text, "0123456789")] ? 0 : strtoll(text, NULL, 10);
}
