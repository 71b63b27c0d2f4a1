/* The headers of an ELF file of either class and this machine's byte order, widened to 64 bits.
 * Nothing in the file is trusted. Ordinary code. */
#pragma once

#include <elf.h>

#include "reader/symbol/image.h"

enum { WP_BUILD_ID_TEXT = 2 * 64 + 1 };

/* A zeroed one is closed: it has no segments and no sections. */
struct wp_elf {
    struct wp_image_reader reader;
    Elf64_Ehdr header;
    Elf64_Phdr *segments;
    Elf64_Shdr *sections;
    size_t segment_count, section_count, names_section;
    char build_id[WP_BUILD_ID_TEXT]; /* in hex; empty when there is none */
    uint64_t fingerprint;            /* of the headers */
};

/* Both return 0, -ENOMEM or -ENOEXEC, and leave `elf` closed on failure. */
int wp_elf_open(struct wp_elf *elf, const struct wp_image *image);
/* Reads as little as it can, so there are no sections until wp_elf_read_sections. */
int wp_elf_open_fd(struct wp_elf *elf, int fd, uint64_t size);
void wp_elf_close(struct wp_elf *elf);

/* A damaged table counts as an empty one. Returns 0 or -ENOMEM. */
int wp_elf_read_sections(struct wp_elf *elf);

WP_INLINE bool wp_elf_is_wide(const struct wp_elf *elf) {
    return elf->header.e_ident[EI_CLASS] == ELFCLASS64;
}

/* The first that fits, or NULL. A section that has no bytes in the file does not count. */
const Elf64_Phdr *wp_elf_segment(const struct wp_elf *elf, uint32_t type);
const Elf64_Shdr *wp_elf_section(struct wp_elf *elf, const char *name);
const Elf64_Shdr *wp_elf_section_of_type(const struct wp_elf *elf, uint32_t type);
bool wp_elf_section_is(struct wp_elf *elf, const Elf64_Shdr *section, const char *name);
bool wp_elf_section_has_bytes(const struct wp_elf *elf, const Elf64_Shdr *section);

/* Reads what is loaded at a link-time address. */
bool wp_elf_read_at(struct wp_elf *elf, uint64_t address, void *out, size_t size);

/* Reads up to `most` entries of a symbol table from entry `first` on, and returns how many. */
size_t wp_elf_read_symbols(struct wp_elf *elf, const Elf64_Shdr *table, uint64_t first,
                           Elf64_Sym *symbols, size_t most);

/* Appends a string of the string table that `table` links to, or returns false. */
bool wp_elf_read_name(struct wp_elf *elf, const Elf64_Shdr *table, uint64_t name,
                      struct wp_buffer *out);

/* Writes up to 64 bytes as a build id. */
void wp_build_id_format(const unsigned char *bytes, size_t size, char text[WP_BUILD_ID_TEXT]);
