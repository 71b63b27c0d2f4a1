#include "reader/analysis/names.h"

#include <stdbool.h>
#include <string.h>

#include "reader/text/text.h"

#define ANONYMOUS "(anonymous namespace)::"

static bool starts_with(const char *text, const char *prefix) {
    return !strncmp(text, prefix, strlen(prefix));
}

/* `text` starts with a bracket; returns what follows its partner. */
static const char *after_brackets(const char *text) {
    int depth = 0;
    do {
        if (*text == '<' || *text == '(')
            depth++;
        else if (*text == ')' || (*text == '>' && text[-1] != '-'))
            depth--;
    } while (*++text && depth > 0);
    return text;
}

struct bare {
    char *text;
    size_t size;
};

static void add(struct bare *bare, const char *text, size_t size) {
    size = WP_MIN(size, WP_BARE_NAME_MAX - 1 - bare->size);
    memcpy(bare->text + bare->size, text, size);
    bare->size += size;
}

/* Rust's "<Type as Trait>::method" belongs to the type, or to the trait if the type has no path. */
static const char *add_rust_owner(struct bare *bare, const char *name) {
    const char *end = after_brackets(name), *owner = name + strspn(name, "<&");
    owner += starts_with(owner, "mut ") ? strlen("mut ") : 0;
    const char *trait = memmem(name, (size_t)(end - name), " as ", strlen(" as "));
    if (trait && !memchr(owner, ':', strcspn(owner, "<> ")))
        owner = trait + strlen(" as ");
    add(bare, owner, strcspn(owner, "<> "));
    return end;
}

static bool is_word_letter(char c) {
    return c == '_' || (c >= '0' && c <= '9') || ((c | ' ') >= 'a' && (c | ' ') <= 'z');
}

static bool is_operator(const char *name, const char *at) {
    return starts_with(at, "operator") && !is_word_letter(at[strlen("operator")]) &&
           (at == name || at[-1] == ':' || at[-1] == ' ');
}

/* The length of "operator<=" or "operator new[]", without any template arguments. */
static size_t operator_length(const char *text) {
    const char *symbol = text + strlen("operator");
    size_t length = strspn(symbol, "<>=!+-*/%&|^~,[]");
    if (starts_with(symbol, "()"))
        length = 2;
    else if (!length)
        length = strcspn(symbol, "(<");
    else if (length > 1 && symbol[length - 1] == '<' && symbol[length] && symbol[length] != ' ' &&
             symbol[length] != '(')
        length--; /* that one opens the arguments */
    return strlen("operator") + length;
}

void wp_name_bare(const char *name, char text[static WP_BARE_NAME_MAX]) {
    struct bare bare = {text, 0};
    const char *end = name + wp_name_stable_length(name);
    const char *at = *name == '<' ? add_rust_owner(&bare, name) : name;
    while (at < end) {
        size_t size = 1;
        if (starts_with(at, ANONYMOUS)) {
            at += strlen(ANONYMOUS);
            continue;
        }
        if (is_operator(name, at)) {
            size = operator_length(at);
        } else if (starts_with(at, " <")) { /* as in "operator< <char>" */
            size = 0;
            at++;
        } else if (*at == '(' && at > name && at[-1] == '.') { /* Go's receiver */
            size = (size_t)(after_brackets(at) - at);
        } else if (*at == '<' || *at == '(') {
            at = after_brackets(at);
            at += starts_with(at, " const") ? strlen(" const") : 0;
            at += strspn(at, " &") == strlen(at) ? strlen(at) : 0;
            continue;
        } else if (*at == ' ' && strstr(at, "::")) { /* that was the return type */
            bare.size = size = 0;
            at++;
        }
        add(&bare, at, size);
        at += size;
    }
    bare.size -= bare.size && text[bare.size - 1] == ' '; /* before a namesake's file */
    text[bare.size] = '\0';
}

size_t wp_name_stable_length(const char *name) {
    static const char *const suffixes[] = {" [clone .", ".isra.",      ".part.",
                                           ".llvm.",    ".constprop.", ".lto_priv.",
                                           ".__uniq.",  ".__part.",    ".cold."};
    enum { RUST_HASH = sizeof "::h0123456789abcdef" - 1 };
    size_t length = strlen(name);
    for (size_t i = 0; i < WP_COUNT(suffixes); i++) {
        const char *found = memmem(name, length, suffixes[i], strlen(suffixes[i]));
        if (found && found > name && (i == 0 || strchr("0123456789", found[strlen(suffixes[i])])))
            length = (size_t)(found - name);
    }
    if (length > strlen(".cold") && starts_with(name + length - strlen(".cold"), ".cold"))
        length -= strlen(".cold");
    if (length > RUST_HASH && starts_with(name + length - RUST_HASH, "::h") &&
        strspn(name + length - 16, "0123456789abcdef") == 16)
        length -= RUST_HASH;
    return length;
}

/* A lambda's class says nothing without the function that it is in. */
static bool keeps_a_class(const char *name) {
    return strstr(name, "::") && !starts_with(name, "{lambda") && !starts_with(name, "$_");
}

static const char *shorten(const char *name, size_t width, bool keep_class,
                           char bare[static WP_BARE_NAME_MAX]) {
    if (wp_text_width(name) <= width || !(strstr(name, "::") || strchr(name, '/')))
        return name;
    wp_name_bare(name, bare);
    const char *rest = *bare ? bare : name;
    while (wp_text_width(rest) > width && !is_operator(rest, rest)) {
        const char *scope = strstr(rest, "::"), *slash = strchr(rest, '/');
        slash = strstr(rest, "operator/") ? NULL : slash;
        if (scope && scope[2] && (!keep_class || keeps_a_class(scope + 2)))
            rest = scope + 2;
        else if (slash && slash[1])
            rest = slash + 1;
        else
            break;
    }
    return rest;
}

size_t wp_put_name(struct wp_buffer *out, const char *name, size_t width) {
    char bare[WP_BARE_NAME_MAX];
    return wp_put_fitted(out, shorten(name, width, true, bare), width);
}

size_t wp_name_least_width(const char *name) {
    char bare[WP_BARE_NAME_MAX];
    return wp_text_width(shorten(name, 0, true, bare));
}

void wp_put_frame_label(struct wp_buffer *out, const char *name, size_t width) {
    char bare[WP_BARE_NAME_MAX];
    wp_put_cut(out, shorten(name, width, false, bare), width);
}

const char *wp_name_short(const char *name, char bare[static WP_BARE_NAME_MAX]) {
    if (!strstr(name, "::"))
        return "";
    wp_name_bare(name, bare);
    return strcmp(bare, name) ? bare : "";
}
