/* unwind/thorough.c reaches memory, modules and tables through a few functions. The recorder's look
 * at its own process, and these at another. */
#include "reader/foreign/foreign_walk.h"

#include <string.h>

#include "unwind/rules.h"
#include "unwind/tables.h"
#include "unwind/walkers.h"

struct walking {
    struct wp_foreign *process;
    bool seeks_hook, lacks_entry; /* the second is of the latest frame */
    struct wp_walk walk;
    _Alignas(16) char window[4096];
};

static __thread struct walking *walking;

bool wp_modules_pin(void) {
    return true;
}

void wp_modules_unpin(void) {}

bool wp_memory_copy(void *to, uintptr_t address, size_t size, bool may_vanish) {
    (void)may_vanish;
    /* A word that only looks like an address must not lead us into a device's memory. */
    return wp_foreign_module_at(walking->process, address) &&
           wp_foreign_read(walking->process, address, to, size);
}

bool wp_memory_readable(uintptr_t address, size_t size) {
    (void)size;
    return wp_foreign_module_at(walking->process, address);
}

const void *wp_memory_probe(struct wp_memory *memory, uintptr_t address, size_t size) {
    if (address < memory->low || address >= memory->high || size > memory->high - address) {
        uintptr_t low = address & -(uintptr_t)256;
        size_t got =
            wp_foreign_read_some(walking->process, low, walking->window, sizeof walking->window);
        if (got < address - low + size)
            return NULL;
        *memory = (struct wp_memory){
            .low = low, .high = low + got, .shift = (uintptr_t)walking->window - low};
    }
    return (const void *)(address + memory->shift);
}

bool wp_module_find(uintptr_t address, struct wp_module *module) {
    const struct wp_foreign_module *found = wp_foreign_module_at(walking->process, address);
    if (found)
        *module = (struct wp_module){(uintptr_t)found->bias, found->segments, found->segment_count,
                                     found->path};
    return found;
}

bool wp_registered_entry(uintptr_t pc, struct wp_fde *fde) {
    return (void)pc, (void)fde, false;
}

/* In wp_foreign's `entries`, this comes before a common entry and then the function's own. */
struct copied_entry {
    uint64_t function;
    uint32_t common_size, size; /* both 0 if there is none */
};

static bool search_table(const struct wp_module *module, uintptr_t pc, uint64_t *function,
                         uint64_t *entry) {
    const ElfW(Phdr) *segment = wp_module_header(module, PT_GNU_EH_FRAME);
    uint64_t base = segment ? module->bias + segment->p_vaddr : 0;
    /* As every linker writes it: a version and three encodings, an offset, a count, and pairs. */
    uint32_t head[3];
    if (!base || !wp_foreign_read(walking->process, base, head, sizeof head) ||
        head[0] != 0x3b031b01)
        return false;
    *entry = 0;
    for (uint64_t low = 0, high = head[2]; low < high;) {
        uint64_t middle = (low + high) / 2;
        int32_t pair[2];
        if (!wp_foreign_read(walking->process, base + sizeof head + middle * sizeof pair, pair,
                             sizeof pair))
            return false;
        if (base + (uint64_t)pair[0] > pc) {
            high = middle;
            continue;
        }
        *function = base + (uint64_t)pair[0];
        *entry = base + (uint64_t)pair[1];
        low = middle + 1;
    }
    return *entry;
}

static uint32_t copy_record(uint64_t address) {
    enum { LARGEST = 1 << 16 };
    struct wp_buffer *entries = &walking->process->entries;
    uint32_t size;
    if (!wp_foreign_read(walking->process, address, &size, sizeof size) || size < sizeof size ||
        size > LARGEST)
        return 0;
    size += sizeof size;
    char *room = wp_buffer_reserve(entries, size);
    if (!room || !wp_foreign_read(walking->process, address, room, size))
        return 0;
    wp_buffer_commit(entries, size);
    return size;
}

/* Returns its offset plus 1. */
static uint32_t copy_entry(const struct wp_module *module, uintptr_t pc) {
    enum { MOST_BYTES = 128 << 10 };
    struct wp_foreign *process = walking->process;
    if (process->entries.size > MOST_BYTES) {
        wp_buffer_clear(&process->entries);
        wp_id_map_free(&process->entry_at);
        process->entry_at = (struct wp_id_map){0};
    }
    size_t offset = process->entries.size;
    struct copied_entry copied = {0};
    uint64_t entry;
    uint32_t way;
    wp_buffer_append(&process->entries, &copied, sizeof copied);
    if (search_table(module, pc, &copied.function, &entry) &&
        wp_foreign_read(process, entry + sizeof way, &way, sizeof way) &&
        (copied.common_size = copy_record(entry + sizeof way - way)))
        copied.size = copy_record(entry);
    if (process->entries.failed || !wp_id_map_add(&process->entry_at, pc, (uint32_t)offset + 1))
        return 0;
    char *at = memcpy(process->entries.data + offset, &copied, sizeof copied);
    way = copied.common_size + sizeof way;
    if (copied.size)
        memcpy(at + sizeof copied + way, &way, sizeof way);
    return (uint32_t)offset + 1;
}

bool wp_module_entry(const struct wp_module *module, uintptr_t pc, struct wp_fde *fde) {
    uint32_t place = wp_id_map_find(&walking->process->entry_at, pc) ?: copy_entry(module, pc);
    struct copied_entry copied = {0};
    const char *at = walking->process->entries.data;
    if (place)
        memcpy(&copied, at += place - 1, sizeof copied);
    uintptr_t start = (uintptr_t)at + sizeof copied;
    struct wp_frame_section section = {.start = start,
                                       .end = start + copied.common_size + copied.size};
    if (!copied.size || !wp_eh_read(&section, start + copied.common_size, fde))
        return false;
    /* Its own word for that is relative to where the copy is. */
    fde->end += (uintptr_t)copied.function - fde->start;
    fde->start = (uintptr_t)copied.function;
    return pc < fde->end;
}

struct wp_unwind_site wp_site_at(struct wp_walk *walk, uintptr_t address, bool trusted) {
    (void)trusted;
    struct wp_unwind_site site = {{.kind = WP_RULE_OTHER}, address};
    if (!wp_module_find(address, &walk->module)) {
        walking->process->has_missed = true;
        walking->lacks_entry = false;
        return site;
    }
    walking->lacks_entry = !wp_module_entry(&walk->module, address, &walk->fde);
    site.rule.kind = walking->lacks_entry ? WP_RULE_OTHER : WP_RULE_FROM_SP;
    site.rule.ours =
        wp_module_segment(&walk->module, (uintptr_t)walking->process->own_code) != NULL;
    if (site.rule.ours && walking->seeks_hook) {
        walking->seeks_hook = false;
        walk->depth = 0;
    }
    return site;
}

/* musl has no tables for the code that starts a thread. */
static bool ends_in_musl(const struct wp_foreign_stack *stack) {
    const struct wp_foreign_module *module =
        stack->depth > 1 && walking->lacks_entry
            ? wp_foreign_module_at(walking->process, stack->addresses[stack->depth - 1])
            : NULL;
    return module && strstr(module->path, "musl") &&
           module != wp_foreign_module_at(walking->process, stack->addresses[stack->depth - 2]);
}

void wp_foreign_walk(struct wp_foreign *process, struct wp_foreign_stack *stack) {
    stack->depth = 0;
    stack->is_truncated = true;
    if (!(walking = calloc(1, sizeof *walking)))
        return;
    walking->process = process;
    walking->seeks_hook = stack->is_in_hook;
    struct wp_walk *walk = &walking->walk;
    walk->start.pc = (uintptr_t)stack->pc;
    walk->start.value[WP_REG_SP] = (uintptr_t)stack->sp;
    walk->start.known = WP_REG_BIT(WP_REG_SP);
    walk->memory =
        (struct wp_memory){.low = sizeof walking->window, .high = sizeof walking->window};
    walk->foreign = true;
    walk->is_in_hook = stack->is_in_hook;
    walk->max_depth = WP_MIN(stack->max_depth, (size_t)WP_FOREIGN_DEPTH);
    bool is_whole = wp_walk_thoroughly(walk, false);
    stack->depth = walk->depth;
    memcpy(stack->addresses, walk->frames, walk->depth * sizeof *walk->frames);
    stack->is_truncated = !is_whole && !ends_in_musl(stack);
    free(walking);
    walking = NULL;
}
