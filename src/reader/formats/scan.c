#include "reader/formats/scan.h"

static struct wp_scan after_blanks(struct wp_scan span) {
    while (span.at < span.end && wp_scan_is_blank(*span.at))
        span.at++;
    return span;
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

struct wp_scan wp_scan_until(struct wp_scan *span, char separator) {
    const char *found = memchr(span->at, separator, wp_scan_size(*span));
    struct wp_scan before = {span->at, found ? found : span->end};
    span->at = found ? found + 1 : span->end;
    return before;
}

struct wp_scan wp_scan_word(struct wp_scan *span) {
    const char *start = after_blanks(*span).at, *at = start;
    while (at < span->end && !wp_scan_is_blank(*at))
        at++;
    span->at = at;
    return (struct wp_scan){start, at};
}

struct wp_scan wp_scan_last_word(struct wp_scan *span) {
    while (span->at < span->end && wp_scan_is_blank(span->end[-1]))
        span->end--;
    const char *end = span->end;
    while (span->at < span->end && !wp_scan_is_blank(span->end[-1]))
        span->end--;
    return (struct wp_scan){span->end, end};
}

bool wp_scan_token(struct wp_scan *span, const char *text) {
    struct wp_scan rest = after_blanks(*span);
    if (!wp_scan_take(&rest, text))
        return false;
    *span = rest;
    return true;
}

bool wp_scan_decimal(struct wp_scan *span, int64_t *value) {
    const char *start = after_blanks(*span).at, *at = start;
    int64_t number = 0;
    for (; at < span->end && is_digit(*at); at++)
        if (__builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, *at - '0', &number))
            return false;
    if (at == start)
        return false;
    span->at = at;
    *value = number;
    return true;
}

bool wp_scan_hex(struct wp_scan *span, uint64_t *value) {
    struct wp_scan rest = after_blanks(*span);
    wp_scan_take(&rest, "0x");
    const char *at = rest.at;
    uint64_t number = 0;
    for (; at < rest.end; at++) {
        unsigned digit = (unsigned)(*at - '0'), letter = (unsigned)((*at | 0x20) - 'a');
        if (digit > 9 && letter > 5)
            break;
        number = number << 4 | (digit > 9 ? letter + 10 : digit);
    }
    if (at == rest.at || at - rest.at > 16)
        return false;
    span->at = at;
    *value = number;
    return true;
}

bool wp_scan_count(struct wp_scan span, int64_t *value) {
    bool negative = wp_scan_token(&span, "-");
    if (!wp_scan_decimal(&span, value))
        return false;
    if (negative)
        *value = -*value;
    if (wp_scan_take(&span, "."))
        while (span.at < span.end && is_digit(*span.at))
            span.at++;
    return wp_scan_done(span);
}
