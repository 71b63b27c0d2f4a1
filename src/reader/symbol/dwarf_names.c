#include "reader/symbol/dwarf_names.h"

#include <dwarf.h>
#include <string.h>

#include "reader/symbol/demangle.h"
#include "reader/symbol/dwarf_entry.h"

enum { DEEPEST_SCOPE = 32, LONGEST_NAME = 4096 };

struct speller {
    struct wp_dwarf_names *names;
    struct wp_buffer out;
    int depth;
};

static bool is_mangled(const char *symbol) {
    return symbol && symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

/* A linkage name that is not mangled is an internal alias, such as glibc's __GI_ ones. */
const char *wp_dwarf_symbol(Dwarf_Die function) {
    const char *symbol = wp_entry_text(function, DW_AT_linkage_name)
                             ?: wp_entry_text(function, DW_AT_MIPS_linkage_name);
    return is_mangled(symbol) ? symbol : wp_entry_text(function, DW_AT_name) ?: symbol;
}

static int tag_of(Dwarf_Die entry) {
    return wp_libdw.dwarf_tag(&entry);
}

static Dwarf_Die unit_of(Dwarf_Die entry) {
    Dwarf_Die unit;
    return wp_libdw.dwarf_diecu(&entry, &unit, NULL, NULL) ? unit : entry;
}

static struct wp_children children_of(struct wp_dwarf_names *names, Dwarf_Die parent) {
    uint32_t known = wp_id_map_find(&names->families_by_parent, (uintptr_t)parent.addr);
    if (known)
        return names->families.items[known - 1];
    WP_VEC(Dwarf_Die) list = {0};
    WP_EACH_CHILD(child, &parent) {
        names->failed |= !wp_vec_push(&list, child);
    }
    struct wp_children children = {list.items, list.count};
    if (!wp_vec_push(&names->families, children)) {
        free(list.items);
        names->failed = true;
        return (struct wp_children){0};
    }
    names->failed |= !wp_id_map_add(&names->families_by_parent, (uintptr_t)parent.addr,
                                    (uint32_t)names->families.count);
    return children;
}

/* The namespace, type, function or unit around an entry. Entries have no link to their parent, but
 * each lies between its parent and that one's next sibling. */
static Dwarf_Die scope_of(struct wp_dwarf_names *names, Dwarf_Die entry) {
    Dwarf_Die scope = unit_of(entry), at = scope;
    for (int depth = 0; depth < DEEPEST_SCOPE; depth++) {
        struct wp_children children = children_of(names, at);
        size_t low = 0, high = children.count;
        while (low < high) {
            size_t middle = low + (high - low) / 2;
            if ((char *)children.items[middle].addr <= (char *)entry.addr)
                low = middle + 1;
            else
                high = middle;
        }
        if (!low || (at = children.items[low - 1]).addr == entry.addr)
            break;
        if (tag_of(at) != DW_TAG_lexical_block)
            scope = at;
    }
    return scope;
}

static bool is_unit(Dwarf_Die entry) {
    return entry.addr == unit_of(entry).addr;
}

static void put_full_name(struct speller *speller, Dwarf_Die entry);

/* Damaged entries could refer to each other without end. */
static bool go_deeper(struct speller *speller) {
    if (speller->depth == DEEPEST_SCOPE || speller->out.size > LONGEST_NAME || speller->out.failed)
        return false;
    speller->depth++;
    return true;
}

static const char *as_demangled(const char *base_type) {
    static const char *const pairs[][2] = {
        {"short int", "short"},         {"short unsigned int", "unsigned short"},
        {"long int", "long"},           {"long unsigned int", "unsigned long"},
        {"long long int", "long long"}, {"long long unsigned int", "unsigned long long"}};
    for (size_t i = 0; i < WP_COUNT(pairs); i++)
        if (!strcmp(base_type, pairs[i][0]))
            return pairs[i][1];
    return base_type;
}

/* NULL for a type that is not made from another. */
static const char *suffix_of(int tag, bool is_outermost) {
    switch (tag) {
    case DW_TAG_pointer_type:
        return "*";
    case DW_TAG_reference_type:
        return "&";
    case DW_TAG_rvalue_reference_type:
        return "&&";
    case DW_TAG_const_type:
        return is_outermost ? "" : " const";
    case DW_TAG_volatile_type:
        return is_outermost ? "" : " volatile";
    case DW_TAG_typedef:
    case DW_TAG_restrict_type:
        return "";
    default:
        return NULL;
    }
}

/* The type that `entry` has. A parameter's outermost qualifiers are no part of a signature. */
static void put_type_of(struct speller *speller, Dwarf_Die entry, bool is_outermost) {
    if (!go_deeper(speller))
        return;
    Dwarf_Die type;
    const char *suffix;
    if (!wp_entry_follow(&entry, DW_AT_type, &type)) {
        wp_buffer_puts(&speller->out, "void");
    } else if ((suffix = suffix_of(tag_of(type), is_outermost))) {
        put_type_of(speller, type, is_outermost && !*suffix);
        wp_buffer_puts(&speller->out, suffix);
    } else if (tag_of(type) == DW_TAG_base_type) {
        wp_buffer_puts(&speller->out, as_demangled(wp_entry_text(type, DW_AT_name) ?: "?"));
    } else {
        put_full_name(speller, type);
    }
    speller->depth--;
}

/* Returns whether it is a member whose `this` is const. */
static bool put_parameters(struct speller *speller, Dwarf_Die function) {
    bool is_const = false;
    const char *separator = "";
    wp_buffer_putc(&speller->out, '(');
    WP_EACH_CHILD(child, &function) {
        if (tag_of(child) != DW_TAG_formal_parameter)
            continue;
        if (wp_entry_has(child, DW_AT_artificial)) {
            Dwarf_Die type = child;
            for (int i = 0; i < 3 && wp_entry_follow(&type, DW_AT_type, &type); i++)
                is_const |= i && tag_of(type) == DW_TAG_const_type;
            continue;
        }
        wp_buffer_puts(&speller->out, separator);
        put_type_of(speller, child, true);
        separator = ", ";
    }
    wp_buffer_putc(&speller->out, ')');
    return is_const;
}

/* Whether the entry is a lambda's type, and then its call operator. */
static bool is_closure(Dwarf_Die type, Dwarf_Die *call) {
    if ((tag_of(type) != DW_TAG_structure_type && tag_of(type) != DW_TAG_class_type) ||
        wp_entry_has(type, DW_AT_name))
        return false;
    WP_EACH_CHILD(member, &type) {
        if (!strncmp(wp_entry_text(member, DW_AT_name) ?: "", "operator()", strlen("operator()"))) {
            *call = member;
            return true;
        }
    }
    return false;
}

static int64_t place_in_source(Dwarf_Die entry) {
    return (int64_t)wp_entry_number(entry, DW_AT_decl_line, 0) << 32 |
           wp_entry_number(entry, DW_AT_decl_column, 0);
}

/* From version 13 on, gcc numbers the lambdas of each signature apart. */
static bool numbers_by_signature(Dwarf_Die closure) {
    const char *producer = wp_entry_text(unit_of(closure), DW_AT_producer) ?: "";
    const char *version = strncmp(producer, "GNU C", 5) ? NULL : strchr(producer + 5, ' ');
    return version && strtol(version, NULL, 10) >= 13;
}

static bool has_parameters(const struct speller *speller, Dwarf_Die call, const char *parameters) {
    struct speller other = {.names = speller->names, .depth = DEEPEST_SCOPE / 2};
    if (speller->depth >= other.depth)
        return false;
    put_parameters(&other, call);
    bool same = other.out.data && !strcmp(other.out.data, parameters);
    wp_buffer_free(&other.out);
    return same;
}

/* The lambdas that the source has before `closure`, with these parameters unless they are NULL. */
static int count_earlier(struct speller *speller, Dwarf_Die scope, Dwarf_Die closure,
                         const char *parameters, int depth) {
    int count = 0;
    int64_t place = place_in_source(closure);
    WP_EACH_CHILD(child, &scope) {
        Dwarf_Die call;
        if (tag_of(child) == DW_TAG_lexical_block && depth < DEEPEST_SCOPE) {
            count += count_earlier(speller, child, closure, parameters, depth + 1);
        } else if (is_closure(child, &call)) {
            int64_t other = place_in_source(child);
            bool is_earlier =
                other != place ? other < place : (char *)child.addr < (char *)closure.addr;
            count += is_earlier && (!parameters || has_parameters(speller, call, parameters));
        }
    }
    return count;
}

static void put_lambda(struct speller *speller, Dwarf_Die scope, Dwarf_Die closure,
                       Dwarf_Die call) {
    struct wp_buffer *out = &speller->out;
    wp_buffer_puts(out, "{lambda");
    size_t start = out->size;
    put_parameters(speller, call);
    const char *parameters =
        !out->failed && numbers_by_signature(closure) ? out->data + start : NULL;
    wp_buffer_printf(out, "#%d}", 1 + count_earlier(speller, scope, closure, parameters, 0));
}

/* A function that others are declared in is spelled with its parameters, unless it is extern "C".
 */
static void put_scope(struct speller *speller, Dwarf_Die scope) {
    bool is_function = tag_of(scope) == DW_TAG_subprogram;
    const char *symbol = is_function ? wp_dwarf_symbol(scope) : NULL;
    if (is_mangled(symbol)) {
        wp_demangle_as_scope(symbol, &speller->out);
        return;
    }
    put_full_name(speller, scope);
    Dwarf_Die declaration = wp_entry_declaration(scope);
    if (is_function &&
        !(wp_entry_has(scope, DW_AT_external) && is_unit(scope_of(speller->names, declaration))) &&
        put_parameters(speller, declaration))
        wp_buffer_puts(&speller->out, " const");
}

static void put_full_name(struct speller *speller, Dwarf_Die entry) {
    if (!go_deeper(speller))
        return;
    Dwarf_Die declaration = wp_entry_declaration(entry), call;
    Dwarf_Die scope = scope_of(speller->names, declaration);
    if (!is_unit(scope)) {
        put_scope(speller, scope);
        wp_buffer_puts(&speller->out, "::");
    }
    const char *unnamed =
        tag_of(entry) == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed type}";
    if (is_closure(declaration, &call))
        put_lambda(speller, scope, declaration, call);
    else
        wp_buffer_puts(&speller->out, wp_entry_text(entry, DW_AT_name) ?: unnamed);
    speller->depth--;
}

/* The units that dwz makes have no language. */
static bool may_be_cxx(Dwarf_Die entry) {
    enum { CXX_03 = 0x19, CXX_17 = 0x2a, CXX_20 = 0x2b };
    int32_t language = wp_entry_number(unit_of(entry), DW_AT_language, DW_LANG_C_plus_plus);
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_11 ||
           language == DW_LANG_C_plus_plus_14 || language == CXX_03 || language == CXX_17 ||
           language == CXX_20;
}

const char *wp_dwarf_full_name(struct wp_dwarf_names *names, Dwarf_Die function) {
    const char *symbol = wp_dwarf_symbol(function);
    if (!symbol || is_mangled(symbol))
        return symbol;
    Dwarf_Die declaration = wp_entry_declaration(function);
    if (!may_be_cxx(declaration))
        return symbol;
    uint32_t known = wp_id_map_find(&names->spelled_by_entry, (uintptr_t)declaration.addr);
    if (known)
        return names->spelled.items[known - 1];
    struct speller speller = {.names = names};
    put_full_name(&speller, function);
    if (speller.out.failed || !wp_vec_push(&names->spelled, speller.out.data)) {
        wp_buffer_free(&speller.out);
        names->failed = true;
        return symbol;
    }
    names->failed |= !wp_id_map_add(&names->spelled_by_entry, (uintptr_t)declaration.addr,
                                    (uint32_t)names->spelled.count);
    return speller.out.data;
}

void wp_dwarf_names_free(struct wp_dwarf_names *names) {
    for (size_t i = 0; i < names->spelled.count; i++)
        free(names->spelled.items[i]);
    for (size_t i = 0; i < names->families.count; i++)
        free(names->families.items[i].items);
    free(names->spelled.items);
    free(names->families.items);
    wp_id_map_free(&names->spelled_by_entry);
    wp_id_map_free(&names->families_by_parent);
    *names = (struct wp_dwarf_names){0};
}
