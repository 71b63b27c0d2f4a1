/* Takes a line of text apart, whatever the locale. Ordinary code.
 *
 * A function that takes something from an end of a span leaves the span alone when it fails. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/compiler.h"

/* Bytes that live elsewhere, with no NUL after them. */
struct wp_scan {
    const char *at, *end;
};

/* For "%.*s" in a message. */
#define WP_SCAN_QUOTE(span) (int)WP_MIN(wp_scan_size(span), (size_t)60), (span).at

WP_INLINE struct wp_scan wp_scan_of(const char *text) {
    return (struct wp_scan){text, text + strlen(text)};
}

WP_INLINE size_t wp_scan_size(struct wp_scan span) {
    return (size_t)(span.end - span.at);
}

WP_INLINE bool wp_scan_done(struct wp_scan span) {
    return span.at == span.end;
}

WP_INLINE bool wp_scan_is_blank(char c) {
    return c == ' ' || c == '\t' || c == '\r';
}

WP_INLINE bool wp_scan_equal(struct wp_scan a, struct wp_scan b) {
    return wp_scan_size(a) == wp_scan_size(b) && !memcmp(a.at, b.at, wp_scan_size(a));
}

WP_INLINE bool wp_scan_is(struct wp_scan span, const char *text) {
    return wp_scan_equal(span, wp_scan_of(text));
}

WP_INLINE bool wp_scan_starts(struct wp_scan span, const char *text) {
    return wp_scan_size(span) >= strlen(text) && !memcmp(span.at, text, strlen(text));
}

WP_INLINE bool wp_scan_ends(struct wp_scan span, const char *text) {
    size_t size = strlen(text);
    return wp_scan_size(span) >= size && !memcmp(span.end - size, text, size);
}

/* The first place that holds the text, or NULL. */
WP_INLINE const char *wp_scan_find(struct wp_scan span, const char *text) {
    return memmem(span.at, wp_scan_size(span), text, strlen(text));
}

WP_INLINE bool wp_scan_take(struct wp_scan *span, const char *text) {
    bool found = wp_scan_starts(*span, text);
    span->at += found ? strlen(text) : 0;
    return found;
}

WP_INLINE bool wp_scan_take_last(struct wp_scan *span, const char *text) {
    bool found = wp_scan_ends(*span, text);
    span->end -= found ? strlen(text) : 0;
    return found;
}

WP_INLINE struct wp_scan wp_scan_trim(struct wp_scan span) {
    while (span.at < span.end && wp_scan_is_blank(*span.at))
        span.at++;
    while (span.at < span.end && wp_scan_is_blank(span.end[-1]))
        span.end--;
    return span;
}

/* Takes what comes before the separator, or else everything, and the separator too. */
struct wp_scan wp_scan_until(struct wp_scan *span, char separator);

/* These skip blanks first. */
struct wp_scan wp_scan_word(struct wp_scan *span);
struct wp_scan wp_scan_last_word(struct wp_scan *span);
bool wp_scan_token(struct wp_scan *span, const char *text);
bool wp_scan_decimal(struct wp_scan *span, int64_t *value); /* with no sign */
bool wp_scan_hex(struct wp_scan *span, uint64_t *value);    /* with or without 0x */

/* Whether the whole span is a number, with a sign or a fraction or both. The fraction is cut. */
bool wp_scan_count(struct wp_scan span, int64_t *value);
