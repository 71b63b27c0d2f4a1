#include "unwind/eh_frame.h"

#include "unwind/memory.h"

enum { LARGEST_PROBED_ENTRY = 1 << 20 };

enum {
    PE_FORMAT = 0x0f,
    PE_BASE = 0x70,
    PE_PC_RELATIVE = 0x10,
    PE_TABLE = 0x3b, /* signed 4 bytes, from the start of .eh_frame_hdr: what linkers write */
};

uintptr_t wp_eh_pointer(struct wp_bytes *bytes, uint8_t encoding) {
    uintptr_t base = (encoding & PE_BASE) == PE_PC_RELATIVE ? (uintptr_t)bytes->at : 0;
    switch (encoding & PE_FORMAT) {
    case 0x0:
        return base + (uintptr_t)wp_bytes_unsigned(bytes, sizeof(uintptr_t));
    case 0x1:
        return base + (uintptr_t)wp_bytes_uleb(bytes);
    case 0x2:
        return base + (uintptr_t)wp_bytes_unsigned(bytes, 2);
    case 0x3:
        return base + (uintptr_t)wp_bytes_unsigned(bytes, 4);
    case 0x4:
    case 0xc:
        return base + (uintptr_t)wp_bytes_unsigned(bytes, 8);
    case 0x9:
        return base + (uintptr_t)wp_bytes_sleb(bytes);
    case 0xa:
        return base + (uintptr_t)wp_bytes_signed(bytes, 2);
    case 0xb:
        return base + (uintptr_t)wp_bytes_signed(bytes, 4);
    default:
        bytes->failed = true;
        return 0;
    }
}

static struct wp_frame_section segment_at(const struct wp_module *module, uintptr_t address) {
    const ElfW(Phdr) *segment = wp_module_segment(module, address);
    if (!segment || !(segment->p_flags & PF_R))
        return (struct wp_frame_section){0};
    uintptr_t start = module->bias + segment->p_vaddr;
    return (struct wp_frame_section){.start = start, .end = start + segment->p_memsz};
}

static struct wp_bytes bytes_at(const struct wp_frame_section *section, uintptr_t address) {
    if (address < section->start || address >= section->end)
        return (struct wp_bytes){.failed = true};
    return (struct wp_bytes){(const uint8_t *)address, (const uint8_t *)section->end, false};
}

bool wp_eh_table(const struct wp_module *module, struct wp_eh_table *table) {
    const ElfW(Phdr) *header = wp_module_header(module, PT_GNU_EH_FRAME);
    if (!header)
        return false;
    table->base = module->bias + header->p_vaddr;
    struct wp_frame_section segment = segment_at(module, table->base);
    struct wp_bytes bytes = bytes_at(&segment, table->base);
    const uint8_t *start = wp_bytes_take(&bytes, 4); /* the version and three encodings */
    if (!start || start[0] != 1 || start[3] != PE_TABLE)
        return false;
    wp_eh_pointer(&bytes, start[1]);
    table->count = (uint32_t)wp_eh_pointer(&bytes, start[2]);
    table->pairs = (const int32_t(*)[2])wp_bytes_take(&bytes, table->count * UINT64_C(8));
    return !bytes.failed && table->count;
}

/* The body of the entry at `address`. */
static struct wp_bytes entry_at(const struct wp_frame_section *section, uintptr_t address) {
    static const struct wp_bytes none = {.failed = true};
    if (section->needs_probe && !wp_memory_readable(address, 4))
        return none;
    struct wp_bytes bytes = bytes_at(section, address);
    uint64_t length = wp_bytes_unsigned(&bytes, 4);
    const uint8_t *body = wp_bytes_take(&bytes, length);
    if (bytes.failed || !length ||
        (section->needs_probe &&
         (length > LARGEST_PROBED_ENTRY || !wp_memory_readable((uintptr_t)body, (size_t)length))))
        return none;
    return (struct wp_bytes){body, bytes.at, false};
}

uintptr_t wp_eh_next(const struct wp_frame_section *section, uintptr_t entry) {
    return (uintptr_t)entry_at(section, entry).end;
}

/* What a common entry has in the place of the way to one. */
static uint32_t common_id(const struct wp_frame_section *section) {
    return section->is_debug_frame ? UINT32_MAX : 0;
}

static bool read_augmentation(struct wp_bytes *cie, const char *letters, struct wp_fde *fde) {
    uint64_t size = wp_bytes_uleb(cie);
    struct wp_bytes data = {.at = wp_bytes_take(cie, size)};
    if (!data.at)
        return false;
    data.end = cie->at;
    for (; *letters; letters++) {
        if (*letters == 'R')
            fde->pointer_encoding = wp_bytes_byte(&data);
        else if (*letters == 'P')
            wp_eh_pointer(&data, wp_bytes_byte(&data));
        else if (*letters == 'L')
            wp_bytes_byte(&data);
        else if (*letters == 'S')
            fde->signal_frame = true;
    }
    return !data.failed;
}

static bool read_cie(const struct wp_frame_section *section, uintptr_t entry, struct wp_fde *fde) {
    struct wp_bytes cie = entry_at(section, entry);
    if (cie.failed || wp_bytes_unsigned(&cie, 4) != common_id(section))
        return false;
    uint8_t version = wp_bytes_byte(&cie);
    const char *letters = (const char *)cie.at;
    while (wp_bytes_byte(&cie)) {
    }
    if (cie.failed || (version != 1 && version != 3 && version != 4) ||
        (*letters && *letters != 'z'))
        return false;
    if (version == 4 && wp_bytes_unsigned(&cie, 2) != sizeof(uintptr_t)) /* and no segments */
        return false;
    *fde = (struct wp_fde){.bias = section->bias, .has_augmentation = *letters};
    fde->code_unit = wp_bytes_uleb(&cie);
    fde->data_unit = wp_bytes_sleb(&cie);
    fde->return_column = version == 1 ? wp_bytes_byte(&cie) : wp_bytes_uleb(&cie);
    if (fde->has_augmentation && !read_augmentation(&cie, letters + 1, fde))
        return false;
    fde->initial = cie;
    return !cie.failed;
}

bool wp_eh_read(const struct wp_frame_section *section, uintptr_t entry, struct wp_fde *fde) {
    struct wp_bytes bytes = entry_at(section, entry);
    uintptr_t body = (uintptr_t)bytes.at;
    uint32_t way = (uint32_t)wp_bytes_unsigned(&bytes, 4);
    if (bytes.failed || way == common_id(section) ||
        !read_cie(section, section->is_debug_frame ? section->start + way : body - way, fde))
        return false;
    fde->start = fde->bias + wp_eh_pointer(&bytes, fde->pointer_encoding);
    fde->end = fde->start + wp_eh_pointer(&bytes, fde->pointer_encoding & PE_FORMAT);
    if (fde->has_augmentation)
        wp_bytes_take(&bytes, wp_bytes_uleb(&bytes));
    fde->instructions = bytes;
    return !bytes.failed && fde->start < fde->end;
}

bool wp_eh_find(const struct wp_module *module, uintptr_t pc, struct wp_fde *fde) {
    struct wp_eh_table table;
    if (!wp_eh_table(module, &table))
        return false;
    size_t low = 0;
    for (size_t span = table.count; span > 1; span -= span / 2)
        if (table.base + (uintptr_t)table.pairs[low + span / 2][0] <= pc)
            low += span / 2;
    uintptr_t entry = table.base + (uintptr_t)table.pairs[low][1];
    struct wp_frame_section segment = segment_at(module, entry);
    return wp_eh_read(&segment, entry, fde) && pc >= fde->start && pc < fde->end;
}
