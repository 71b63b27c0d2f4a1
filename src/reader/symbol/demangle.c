#include "reader/symbol/demangle.h"

#include <setjmp.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#ifdef HAVE_LIBIBERTY_DEMANGLE_H
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

/* libiberty refuses a longer C++ symbol, to bound its stack. */
enum { LONGEST_CXX_SYMBOL = DEMANGLE_RECURSION_LIMIT / 2, LONGEST_NAME = 4096 };

struct sink {
    struct wp_buffer *out;
    size_t start;
    jmp_buf full;
};

static void truncate_to(struct wp_buffer *buffer, size_t size) {
    if (buffer->data)
        buffer->data[buffer->size = size] = '\0';
}

/* Back references let a short symbol expand without end, and a jump is the only way to stop. */
static void collect(const char *text, size_t size, void *opaque) {
    struct sink *sink = opaque;
    size_t room = LONGEST_NAME - (sink->out->size - sink->start);
    wp_buffer_append(sink->out, text, WP_MIN(size, room));
    if (size > room || sink->out->failed)
        longjmp(sink->full, 1);
}

static bool demangle(char *symbol, struct wp_buffer *out) {
    struct sink sink = {.out = out, .start = out->size};
    if (setjmp(sink.full)) {
        wp_buffer_puts(out, "...");
        return true;
    }
    /* Rust first: its older symbols are valid C++ too. */
    if (rust_demangle_callback(symbol, DMGL_NO_OPTS, collect, &sink))
        return true;
    truncate_to(out, sink.start);
    /* Parameters make most of a long symbol, and they are not read. */
    symbol[strnlen(symbol, LONGEST_CXX_SYMBOL)] = '\0';
    if (cplus_demangle_v3_callback(symbol, DMGL_NO_OPTS, collect, &sink))
        return true;
    truncate_to(out, sink.start);
    return false;
}

static void remove_abi_tags(struct wp_buffer *out, size_t start) {
    for (char *tag = out->data + start, *end;
         (tag = strstr(tag, "[abi:")) && (end = strchr(tag, ']'));) {
        memmove(tag, end + 1, strlen(end + 1) + 1);
        out->size -= (size_t)(end + 1 - tag);
    }
}

/* Only known suffixes: dots are part of the name in Go. */
static size_t length_without_suffix(const char *symbol, size_t length) {
    static const char *const suffixes[] = {"cold",     "part", "isra",   "constprop",
                                           "lto_priv", "llvm", "__uniq", "localalias",
                                           "__part",   "org",  "warm",   "specialized"};
    for (const char *dot = symbol; *dot && (dot = strchr(dot + 1, '.'));) {
        size_t word = strcspn(dot + 1, ".@");
        for (size_t i = 0; i < WP_COUNT(suffixes); i++) {
            const char *rest = dot + 1 + word;
            bool numbered = rest[0] == '.' && rest[1] >= '0' && rest[1] <= '9';
            if (strlen(suffixes[i]) == word && !memcmp(dot + 1, suffixes[i], word) &&
                (numbered || !strcmp(dot, ".cold") || !strcmp(dot, ".warm") ||
                 !strcmp(dot, ".localalias")))
                return WP_MIN((size_t)(dot - symbol), length);
        }
    }
    return length;
}

/* The second and third are how mold names its stubs. */
static size_t length_of_stub_mark(const char *symbol, size_t length) {
    static const char *const marks[] = {"@plt", "$plt", "$pltgot"};
    for (size_t i = 0; i < WP_COUNT(marks); i++)
        if (length > strlen(marks[i]) && !strcmp(symbol + length - strlen(marks[i]), marks[i]))
            return strlen(marks[i]);
    return 0;
}

void wp_demangle(const char *symbol, struct wp_buffer *out) {
    size_t length = strlen(symbol), start = out->size;
    size_t stub_mark = length_of_stub_mark(symbol, length);
    length = length_without_suffix(symbol, length - stub_mark);
    struct wp_buffer copy = {0};
    if (symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R'))
        wp_buffer_append(&copy, symbol, length);
    if (!copy.data || !demangle(copy.data, out))
        wp_buffer_append(out, symbol, length);
    else if (out->data)
        remove_abi_tags(out, start);
    if (stub_mark)
        wp_buffer_puts(out, "@plt");
    out->failed |= copy.failed;
    wp_buffer_free(&copy);
}

void wp_demangle_as_scope(const char *symbol, struct wp_buffer *out) {
    struct wp_buffer local = {0};
    size_t start = out->size, tail = strlen("::x");
    wp_buffer_printf(&local, "_ZZ%.*sE1x", (int)strcspn(symbol + 2, "."), symbol + 2);
    out->failed |= local.failed;
    if (!local.failed)
        wp_demangle(local.data, out);
    if (out->size >= start + tail && !strcmp(out->data + out->size - tail, "::x"))
        truncate_to(out, out->size - tail);
    wp_buffer_free(&local);
}
