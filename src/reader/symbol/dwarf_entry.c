#include "reader/symbol/dwarf_entry.h"

#include <dwarf.h>

enum { MOST_LINKS = 16 };

bool wp_entry_follow(Dwarf_Die *entry, unsigned name, Dwarf_Die *to) {
    Dwarf_Attribute link;
    if (!wp_libdw.dwarf_attr(entry, name, &link))
        return false;
    /* libdw looks for DWARF 5's form in the wrong file. GNU's older one means the same. */
    if (link.form == DW_FORM_ref_sup4 || link.form == DW_FORM_ref_sup8)
        link.form = DW_FORM_GNU_ref_alt;
    Dwarf_Die found;
    if (!wp_libdw.dwarf_formref_die(&link, &found))
        return false;
    *to = found;
    return true;
}

static bool step_to_declaration(Dwarf_Die *entry) {
    return wp_entry_follow(entry, DW_AT_abstract_origin, entry) ||
           wp_entry_follow(entry, DW_AT_specification, entry);
}

Dwarf_Die wp_entry_declaration(Dwarf_Die entry) {
    for (int i = 0; i < MOST_LINKS && step_to_declaration(&entry); i++) {
    }
    return entry;
}

Dwarf_Attribute *wp_entry_find(Dwarf_Die *entry, unsigned name, Dwarf_Attribute *attribute) {
    for (int i = 0; !wp_libdw.dwarf_attr(entry, name, attribute); i++)
        if (i == MOST_LINKS || !step_to_declaration(entry))
            return NULL;
    return attribute;
}

bool wp_entry_has(Dwarf_Die entry, unsigned name) {
    Dwarf_Attribute attribute;
    return wp_entry_find(&entry, name, &attribute);
}

const char *wp_entry_text(Dwarf_Die entry, unsigned name) {
    Dwarf_Attribute attribute;
    return wp_libdw.dwarf_formstring(wp_entry_find(&entry, name, &attribute));
}

int32_t wp_entry_number(Dwarf_Die entry, unsigned name, int32_t fallback) {
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    if (wp_libdw.dwarf_formudata(wp_entry_find(&entry, name, &attribute), &number))
        return fallback;
    return number > INT32_MAX ? fallback : (int32_t)number;
}

bool wp_entry_next(Dwarf_Die *entry) {
    const char *before = entry->addr;
    return !wp_libdw.dwarf_siblingof(entry, entry) && (const char *)entry->addr > before;
}
