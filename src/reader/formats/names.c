#include "reader/formats/names.h"

enum { RUST_HASH_DIGITS = 16 };

struct wp_scan wp_name_without_offset(struct wp_scan name) {
    const char *plus = memrchr(name.at, '+', wp_scan_size(name));
    if (!plus)
        return name;
    struct wp_scan offset = {plus + 1, name.end};
    uint64_t hex;
    int64_t decimal;
    bool number = wp_scan_starts(offset, "0x") ? wp_scan_hex(&offset, &hex)
                                               : wp_scan_decimal(&offset, &decimal);
    return number && wp_scan_done(offset) ? (struct wp_scan){name.at, plus} : name;
}

/* Never below 0, which "operator->" would bring about. */
static int depth_after(int depth, char c) {
    if (c == '<' || c == '{' || c == '[' || c == '(')
        return depth + 1;
    return depth - (depth && (c == '>' || c == '}' || c == ']' || c == ')'));
}

/* Whether the list that starts here is that of an enclosing function, as in "f(int)::{lambda". */
static bool is_scope(struct wp_scan *rest) {
    int depth = 0;
    do
        depth += (*rest->at == '(') - (*rest->at == ')');
    while (++rest->at < rest->end && depth);
    while (wp_scan_token(rest, "const") || wp_scan_token(rest, "volatile") ||
           wp_scan_token(rest, "&"))
        continue;
    return wp_scan_starts(*rest, "::");
}

struct wp_scan wp_name_without_arguments(struct wp_scan name) {
    int depth = 0;
    for (struct wp_scan rest = name; rest.at < rest.end;) {
        struct wp_scan before = {name.at, rest.at};
        if (*rest.at != '(' || depth || rest.at == name.at || rest.at[-1] == '.')
            depth = depth_after(depth, *rest.at++);
        else if (!(wp_scan_ends(before, "operator") && wp_scan_take(&rest, "()")) &&
                 !wp_scan_take(&rest, "(anonymous namespace)") && !is_scope(&rest))
            return before;
    }
    return name;
}

struct wp_scan wp_name_take_outermost(struct wp_scan *names) {
    int depth = 0;
    struct wp_scan first = {names->at, names->at};
    for (; names->at < names->end; first.end = ++names->at) {
        if (!depth && !wp_scan_ends(first, "operator") && wp_scan_take(names, "->"))
            break;
        depth = depth_after(depth, *names->at);
    }
    return first;
}

static bool take_rust_hash(struct wp_scan *name) {
    if (wp_scan_size(*name) <= RUST_HASH_DIGITS)
        return false;
    struct wp_scan path = {name->at, name->end - RUST_HASH_DIGITS}, digits = {path.end, name->end};
    uint64_t hash;
    if (!wp_scan_take_last(&path, "::h") || !wp_scan_hex(&digits, &hash) || !wp_scan_done(digits))
        return false;
    *name = path;
    return true;
}

/* Takes one character, or the escape that stands for one. */
static char take_rust_character(struct wp_scan *name) {
    static const struct {
        const char *escape;
        char meaning;
    } escapes[] = {{"$SP$", '@'}, {"$BP$", '*'}, {"$RF$", '&'}, {"$LT$", '<'},
                   {"$GT$", '>'}, {"$LP$", '('}, {"$RP$", ')'}, {"$C$", ','}};
    for (size_t i = 0; *name->at == '$' && i < WP_COUNT(escapes); i++)
        if (wp_scan_take(name, escapes[i].escape))
            return escapes[i].meaning;
    struct wp_scan rest = *name;
    uint64_t code;
    if (wp_scan_take(&rest, "$u") && wp_scan_hex(&rest, &code) && wp_scan_take(&rest, "$") &&
        code >= ' ' && code <= '~') {
        *name = rest;
        return (char)code;
    }
    return *name->at++;
}

void wp_name_append(struct wp_buffer *out, struct wp_scan name) {
    if (!take_rust_hash(&name)) {
        wp_buffer_append(out, name.at, wp_scan_size(name));
        return;
    }
    if (wp_scan_starts(name, "_$"))
        name.at++;
    while (!wp_scan_done(name))
        if (wp_scan_take(&name, ".."))
            wp_buffer_puts(out, "::");
        else
            wp_buffer_putc(out, take_rust_character(&name));
}
