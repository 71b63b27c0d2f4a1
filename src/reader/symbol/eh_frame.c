#include "reader/symbol/eh_frame.h"

/* .eh_frame_hdr as every linker writes it. */
struct search_header {
    uint8_t version, frames_encoding, count_encoding, table_encoding;
    int32_t frames;
    uint32_t count;
};

struct search_entry {
    int32_t function, description; /* from the header */
};

enum { UDATA4 = 0x03, SDATA4 = 0x0b, DATAREL = 0x30, FORMAT = 0x0f };

/* The size of a function from its FDE, or 0. We know the start that the FDE must hold, which tells
 * its encoding without a look at the CIE. */
static uint64_t function_size(struct wp_elf *elf, uint64_t description, uint64_t start) {
    uint64_t field = description + 8; /* after the length and the CIE pointer */
    int32_t narrow[2];
    int64_t wide[2];
    if (!wp_elf_read_at(elf, field, narrow, sizeof narrow))
        return 0;
    if (wp_elf_read_at(elf, field, wide, sizeof wide) && field + (uint64_t)wide[0] == start)
        return (uint64_t)wide[1];
    return field + (uint64_t)narrow[0] == start ? (uint32_t)narrow[1] : 0;
}

static void find_start(struct wp_elf *elf, uint64_t base, uint32_t count, struct wp_place *place) {
    struct search_entry entry, found = {0};
    uint64_t low = 0, high = count;
    while (low < high) {
        uint64_t middle = (low + high) / 2;
        if (!wp_elf_read_at(elf, base + sizeof(struct search_header) + middle * sizeof entry,
                            &entry, sizeof entry))
            return;
        if (base + (uint64_t)entry.function <= place->address) {
            found = entry;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    uint64_t start = base + (uint64_t)found.function;
    if (low &&
        place->address - start < function_size(elf, base + (uint64_t)found.description, start))
        place->start = start;
}

void wp_eh_frame_find_starts(struct wp_elf *elf, struct wp_batch *batch) {
    const Elf64_Phdr *segment = wp_elf_segment(elf, PT_GNU_EH_FRAME);
    struct search_header header;
    if (!segment || !wp_elf_read_at(elf, segment->p_vaddr, &header, sizeof header) ||
        header.version != 1 || (header.frames_encoding & FORMAT) != SDATA4 ||
        header.count_encoding != UDATA4 || header.table_encoding != (DATAREL | SDATA4))
        return;
    for (size_t i = 0; i < batch->places.count; i++)
        if (!batch->places.items[i].name)
            find_start(elf, segment->p_vaddr, header.count, &batch->places.items[i]);
}
