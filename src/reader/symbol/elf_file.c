#include "reader/symbol/elf_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

enum { MOST_SEGMENTS = 1024, MOST_SECTIONS = 1 << 20, MOST_NOTES = 64, LONGEST_NAME = 65536 };

#define HOST_DATA (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? ELFDATA2LSB : ELFDATA2MSB)

static void widen_segment(const void *narrow, void *wide) {
    Elf32_Phdr p;
    memcpy(&p, narrow, sizeof p);
    *(Elf64_Phdr *)wide = (Elf64_Phdr){p.p_type,  p.p_flags,  p.p_offset, p.p_vaddr,
                                       p.p_paddr, p.p_filesz, p.p_memsz,  p.p_align};
}

static void widen_section(const void *narrow, void *wide) {
    Elf32_Shdr s;
    memcpy(&s, narrow, sizeof s);
    *(Elf64_Shdr *)wide =
        (Elf64_Shdr){s.sh_name, s.sh_type, s.sh_flags, s.sh_addr,      s.sh_offset,
                     s.sh_size, s.sh_link, s.sh_info,  s.sh_addralign, s.sh_entsize};
}

static void widen_symbol(const void *narrow, void *wide) {
    Elf32_Sym s;
    memcpy(&s, narrow, sizeof s);
    *(Elf64_Sym *)wide =
        (Elf64_Sym){s.st_name, s.st_info, s.st_other, s.st_shndx, s.st_value, s.st_size};
}

struct layout {
    size_t narrow_size, wide_size;
    void (*widen)(const void *narrow, void *wide);
};

static const struct layout segment_layout = {sizeof(Elf32_Phdr), sizeof(Elf64_Phdr), widen_segment},
                           section_layout = {sizeof(Elf32_Shdr), sizeof(Elf64_Shdr), widen_section},
                           symbol_layout = {sizeof(Elf32_Sym), sizeof(Elf64_Sym), widen_symbol};

static size_t entry_size(const struct wp_elf *elf, const struct layout *layout) {
    return wp_elf_is_wide(elf) ? layout->wide_size : layout->narrow_size;
}

static bool read_table(struct wp_elf *elf, const struct layout *layout, uint64_t offset, void *out,
                       size_t count) {
    if (!wp_image_read(&elf->reader, offset, out, count * entry_size(elf, layout)))
        return false;
    /* In place, so from the end. */
    for (char *table = out; !wp_elf_is_wide(elf) && count--;)
        layout->widen(table + count * layout->narrow_size, table + count * layout->wide_size);
    return true;
}

static bool read_header(struct wp_elf *elf) {
    Elf64_Ehdr *header = &elf->header;
    if (!wp_image_read(&elf->reader, 0, header, sizeof *header) ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_DATA] != HOST_DATA)
        return false;
    if (header->e_ident[EI_CLASS] != ELFCLASS32)
        return wp_elf_is_wide(elf);
    Elf32_Ehdr narrow;
    memcpy(&narrow, header, sizeof narrow);
    header->e_entry = narrow.e_entry;
    header->e_phoff = narrow.e_phoff;
    header->e_shoff = narrow.e_shoff;
    memcpy(&header->e_flags, &narrow.e_flags, sizeof narrow - offsetof(Elf32_Ehdr, e_flags));
    return true;
}

void wp_build_id_format(const unsigned char *bytes, size_t size, char text[WP_BUILD_ID_TEXT]) {
    for (size_t i = 0; i < size; i++) {
        *text++ = "0123456789abcdef"[bytes[i] >> 4];
        *text++ = "0123456789abcdef"[bytes[i] & 15];
    }
    *text = '\0';
}

static void find_build_id(struct wp_elf *elf, uint64_t offset, uint64_t size, uint64_t alignment) {
    uint64_t mask = alignment == 8 ? 7 : 3, at = 0;
    struct {
        Elf64_Nhdr header;
        char owner[4];
    } note;
    unsigned char id[WP_BUILD_ID_TEXT / 2];
    for (int i = 0; i < MOST_NOTES && at + sizeof note <= size && !*elf->build_id; i++) {
        if (!wp_image_read(&elf->reader, offset + at, &note, sizeof note))
            return;
        at = (at + sizeof note.header + note.header.n_namesz + mask) & ~mask;
        if (note.header.n_type == NT_GNU_BUILD_ID && !memcmp(note.owner, "GNU", 4) &&
            note.header.n_descsz <= sizeof id &&
            wp_image_read(&elf->reader, offset + at, id, note.header.n_descsz))
            wp_build_id_format(id, note.header.n_descsz, elf->build_id);
        at = (at + note.header.n_descsz + mask) & ~mask;
    }
}

static int read_segments(struct wp_elf *elf) {
    if (!read_header(elf) || elf->header.e_phnum > MOST_SEGMENTS)
        return -ENOEXEC;
    size_t count = elf->header.e_phnum;
    if (!(elf->segments = calloc(count + 1, sizeof *elf->segments)))
        return -ENOMEM;
    if (!read_table(elf, &segment_layout, elf->header.e_phoff, elf->segments, count))
        return -ENOEXEC;
    elf->segment_count = count;
    elf->fingerprint = wp_hash_bytes(wp_hash_bytes(0, &elf->header, sizeof elf->header),
                                     elf->segments, count * sizeof *elf->segments);
    for (const Elf64_Phdr *segment = elf->segments; count--; segment++)
        if (segment->p_type == PT_NOTE)
            find_build_id(elf, segment->p_offset, segment->p_filesz, segment->p_align);
    return 0;
}

int wp_elf_read_sections(struct wp_elf *elf) {
    const Elf64_Ehdr *header = &elf->header;
    Elf64_Shdr first; /* holds the numbers that do not fit in the header */
    if (elf->sections || !header->e_shoff ||
        !read_table(elf, &section_layout, header->e_shoff, &first, 1))
        return 0;
    uint64_t count = header->e_shnum ? header->e_shnum : first.sh_size;
    elf->names_section = header->e_shstrndx == SHN_XINDEX ? first.sh_link : header->e_shstrndx;
    if (count > MOST_SECTIONS || elf->names_section >= count)
        return 0;
    if (!(elf->sections = calloc(count, sizeof *elf->sections)))
        return -ENOMEM;
    if (read_table(elf, &section_layout, header->e_shoff, elf->sections, count))
        elf->section_count = count;
    /* A debug file may have no segments, or ones that describe the file it came from. */
    for (size_t i = 0; i < elf->section_count; i++)
        if (elf->sections[i].sh_type == SHT_NOTE)
            find_build_id(elf, elf->sections[i].sh_offset, elf->sections[i].sh_size,
                          elf->sections[i].sh_addralign);
    return 0;
}

static int close_on_failure(struct wp_elf *elf, int result) {
    if (result)
        wp_elf_close(elf);
    return result;
}

int wp_elf_open(struct wp_elf *elf, const struct wp_image *image) {
    *elf = (struct wp_elf){0};
    wp_image_reader_open(&elf->reader, image);
    int result = read_segments(elf);
    return close_on_failure(elf, result ? result : wp_elf_read_sections(elf));
}

int wp_elf_open_fd(struct wp_elf *elf, int fd, uint64_t size) {
    *elf = (struct wp_elf){0};
    wp_image_reader_open_fd(&elf->reader, fd, size);
    return close_on_failure(elf, read_segments(elf));
}

void wp_elf_close(struct wp_elf *elf) {
    wp_image_reader_close(&elf->reader);
    free(elf->segments);
    free(elf->sections);
    *elf = (struct wp_elf){0};
}

const Elf64_Phdr *wp_elf_segment(const struct wp_elf *elf, uint32_t type) {
    for (size_t i = 0; i < elf->segment_count; i++)
        if (elf->segments[i].p_type == type)
            return &elf->segments[i];
    return NULL;
}

bool wp_elf_section_has_bytes(const struct wp_elf *elf, const Elf64_Shdr *section) {
    return section->sh_type != SHT_NOBITS && section->sh_size &&
           section->sh_offset <= elf->reader.size &&
           section->sh_size <= elf->reader.size - section->sh_offset;
}

bool wp_elf_section_is(struct wp_elf *elf, const Elf64_Shdr *section, const char *name) {
    char found[32];
    size_t size = strlen(name) + 1;
    uint64_t offset = elf->sections[elf->names_section].sh_offset + section->sh_name;
    return size <= sizeof found && wp_image_read(&elf->reader, offset, found, size) &&
           !memcmp(found, name, size);
}

const Elf64_Shdr *wp_elf_section(struct wp_elf *elf, const char *name) {
    for (size_t i = 0; i < elf->section_count; i++)
        if (wp_elf_section_has_bytes(elf, &elf->sections[i]) &&
            wp_elf_section_is(elf, &elf->sections[i], name))
            return &elf->sections[i];
    return NULL;
}

const Elf64_Shdr *wp_elf_section_of_type(const struct wp_elf *elf, uint32_t type) {
    for (size_t i = 0; i < elf->section_count; i++)
        if (elf->sections[i].sh_type == type && wp_elf_section_has_bytes(elf, &elf->sections[i]))
            return &elf->sections[i];
    return NULL;
}

bool wp_elf_read_at(struct wp_elf *elf, uint64_t address, void *out, size_t size) {
    for (size_t i = 0; i < elf->segment_count; i++) {
        const Elf64_Phdr *segment = &elf->segments[i];
        uint64_t inside = address - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && inside < segment->p_filesz)
            return size <= segment->p_filesz - inside &&
                   wp_image_read(&elf->reader, segment->p_offset + inside, out, size);
    }
    return false;
}

size_t wp_elf_read_symbols(struct wp_elf *elf, const Elf64_Shdr *table, uint64_t first,
                           Elf64_Sym *symbols, size_t most) {
    size_t size = entry_size(elf, &symbol_layout);
    uint64_t total = table->sh_size / size;
    if (first >= total)
        return 0;
    size_t count = WP_MIN(total - first, most);
    return read_table(elf, &symbol_layout, table->sh_offset + first * size, symbols, count) ? count
                                                                                            : 0;
}

bool wp_elf_read_name(struct wp_elf *elf, const Elf64_Shdr *table, uint64_t name,
                      struct wp_buffer *out) {
    if (table->sh_link >= elf->section_count)
        return false;
    const Elf64_Shdr *strings = &elf->sections[table->sh_link];
    return strings->sh_type == SHT_STRTAB && name < strings->sh_size &&
           wp_image_read_text(&elf->reader, strings->sh_offset + name,
                              WP_MIN(strings->sh_size - name, (uint64_t)LONGEST_NAME), out);
}
