/* The tables that a JIT compiler has given to __register_frame. They stay in the host's memory, and
 * are probed and checked at each use, since a host may withdraw one in a way that we do not see. */
#include "base/pages.h"
#include "unwind/tables.h"

enum { MOST_FUNCTIONS = 1 << 15 };

struct slot {
    _Atomic uintptr_t table; /* 0 while the slot is free */
    _Atomic uintptr_t entry, start, size;
};

static struct slot *_Atomic slots;
static _Atomic size_t slots_used, first_free; /* the second is only a hint */

static const struct wp_frame_section anywhere = {.end = INTPTR_MAX, .needs_probe = true};

bool wp_registered_entry(uintptr_t pc, struct wp_fde *fde) {
    size_t used = slots_used;
    const struct slot *all = slots;
    while (used--) {
        const struct slot *slot = &all[used];
        if (pc - slot->start < slot->size && wp_eh_read(&anywhere, slot->entry, fde) &&
            fde->start == slot->start && pc < fde->end)
            return true;
    }
    return false;
}

static struct slot *all_slots(void) {
    const size_t size = MOST_FUNCTIONS * sizeof(struct slot);
    struct slot *made = slots ? NULL : wp_pages_private(NULL, size);
    if (made && !atomic_compare_exchange_strong(&slots, &(struct slot *){NULL}, made))
        wp_pages_free(made, size);
    return slots;
}

static struct slot *claim(const void *table) {
    struct slot *all = all_slots();
    for (size_t i = first_free; all && i < MOST_FUNCTIONS; i++) {
        if (all[i].table ||
            !atomic_compare_exchange_strong(&all[i].table, &(uintptr_t){0}, (uintptr_t)table))
            continue;
        first_free = i + 1;
        size_t used = slots_used;
        while (used <= i && !atomic_compare_exchange_weak(&slots_used, &used, i + 1)) {
        }
        return &all[i];
    }
    return NULL;
}

void wp_tables_register(const void *table) {
    struct wp_fde fde;
    for (uintptr_t entry = (uintptr_t)table; entry; entry = wp_eh_next(&anywhere, entry)) {
        if (!wp_eh_read(&anywhere, entry, &fde))
            continue;
        struct slot *slot = claim(table);
        if (!slot)
            return;
        slot->entry = entry;
        slot->start = fde.start;
        slot->size = fde.end - fde.start;
        if (entry == (uintptr_t)table) /* LLVM's libunwind takes one function, with no end mark */
            return;
    }
}

void wp_tables_deregister(const void *table) {
    size_t used = slots_used;
    struct slot *all = slots;
    bool found = false;
    for (size_t i = 0; table && i < used; i++) {
        if (all[i].table != (uintptr_t)table)
            continue;
        all[i].size = 0;
        all[i].table = 0;
        first_free = WP_MIN(first_free, i);
        found = true;
    }
    if (found) { /* the host may free the table next, so wait for the walks that are reading it */
        wp_modules_closing();
        wp_modules_closed();
    }
}
