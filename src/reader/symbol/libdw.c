#include "reader/symbol/libdw.h"

#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/log.h"

struct wp_libdw wp_libdw;
static bool loaded;
static _Thread_local jmp_buf *escape;

static void load(void) {
    static const char *const names[] = {WP_LIBDW_FUNCTIONS(WP_LIBRARY_NAME) NULL};
    struct wp_error error;
    loaded = !wp_library_load("libdw.so.1", "libdw1", names, &wp_libdw, &error);
    if (loaded)
        wp_libdw.elf_version(EV_CURRENT);
    else
        wp_log(WP_LOG_WARNING, "no source lines or inline frames: %s", error.text);
}

bool wp_libdw_load(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return loaded;
}

static __attribute__((noreturn)) void on_out_of_memory(void) {
    longjmp(*escape, 1);
}

bool wp_libdw_guard(void (*work)(void *opaque), void *opaque) {
    jmp_buf here;
    if (setjmp(here)) {
        escape = NULL;
        return false;
    }
    escape = &here;
    work(opaque);
    escape = NULL;
    return true;
}

static const char *const section_names[WP_DEBUG_SECTIONS] = {
    "",     "info",   "abbrev",   "line",    "line_str", "str", "str_offsets",
    "addr", "ranges", "rnglists", "cu_index"};

/* 0 for a section that is not needed. */
static size_t kind_of(struct wp_elf *elf, const Elf64_Shdr *section, const char *suffix) {
    for (size_t kind = WP_DEBUG_INFO; kind < WP_DEBUG_SECTIONS; kind++)
        for (int is_gnu = 0; is_gnu < 2; is_gnu++) {
            char name[32];
            snprintf(name, sizeof name, ".%sdebug_%s%s", is_gnu ? "z" : "", section_names[kind],
                     kind == WP_DEBUG_CU_INDEX ? "" : suffix);
            if (wp_elf_section_is(elf, section, name))
                return kind;
        }
    return 0;
}

static bool copy_part(struct wp_elf *elf, char *copy, uint64_t offset, uint64_t size) {
    return offset <= elf->reader.size && wp_image_read(&elf->reader, offset, copy + offset, size);
}

/* The copy is as long as the file, but only the pages that are written take memory. */
static bool copy_needed(struct wp_elf *elf, const char *suffix, char *copy, size_t *positions) {
    size_t entry = wp_elf_is_wide(elf) ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
    if (!copy_part(elf, copy, 0, sizeof(Elf64_Ehdr)) || elf->header.e_shoff % sizeof(uint32_t) ||
        !copy_part(elf, copy, elf->header.e_shoff, entry * elf->section_count))
        return false;
    for (size_t i = 1; i < elf->section_count; i++) {
        const Elf64_Shdr *section = &elf->sections[i];
        size_t kind = wp_elf_section_has_bytes(elf, section) ? kind_of(elf, section, suffix) : 0;
        positions[kind] = i;
        if (!kind && i != elf->names_section)
            memcpy(copy + elf->header.e_shoff + i * entry + offsetof(Elf64_Shdr, sh_type),
                   &(uint32_t){SHT_NOBITS}, sizeof(uint32_t));
        else if (!copy_part(elf, copy, section->sh_offset, section->sh_size))
            return false;
    }
    return true;
}

static Elf_Data *data_of(const struct wp_libdw_file *file, size_t position) {
    return wp_libdw.elf_getdata(wp_libdw.elf_getscn(file->elf, position), NULL);
}

static bool begin(struct wp_libdw_file *file) {
    if ((file->dwarf = wp_libdw.dwarf_begin_elf(file->elf, DWARF_C_READ, NULL)))
        wp_libdw.dwarf_new_oom_handler(file->dwarf, on_out_of_memory);
    return file->dwarf;
}

static int read_sections(struct wp_libdw_file *file, struct wp_elf *elf, bool is_split) {
    size_t size = elf->reader.size, positions[WP_DEBUG_SECTIONS] = {0};
    char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (copy == MAP_FAILED)
        return -ENOMEM;
    file->copy = (struct wp_image){copy, size, WP_IMAGE_MAPPED};
    if (!copy_needed(elf, is_split ? ".dwo" : "", copy, positions) ||
        !(file->elf = wp_libdw.elf_memory(copy, size)) || (!is_split && !begin(file)))
        return 0;
    for (size_t kind = WP_DEBUG_INFO; kind < WP_DEBUG_SECTIONS; kind++) {
        if (is_split && positions[kind] && elf->sections[positions[kind]].sh_flags & SHF_COMPRESSED)
            wp_libdw.elf_compress(wp_libdw.elf_getscn(file->elf, positions[kind]), 0, 0);
        const Elf_Data *data = positions[kind] ? data_of(file, positions[kind]) : NULL;
        if (data && data->d_buf)
            file->sections[kind] = (struct wp_slice){data->d_buf, data->d_size};
    }
    return 0;
}

int wp_libdw_open(struct wp_libdw_file *file, struct wp_elf *elf) {
    return read_sections(file, elf, false);
}

int wp_libdw_read_split(struct wp_libdw_file *file, struct wp_elf *elf) {
    return read_sections(file, elf, true);
}

/* An ELF file whose sections have only names. The one at position KIND is of that kind. */
struct frame {
    Elf64_Ehdr header;
    Elf64_Shdr sections[WP_DEBUG_SECTIONS + 1];
    char names[WP_DEBUG_SECTIONS][24];
};

static void fill_frame(struct frame *frame, const struct wp_slice *sections) {
    frame->header = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
                    __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? ELFDATA2MSB : ELFDATA2LSB, EV_CURRENT},
        .e_version = EV_CURRENT,
        .e_shoff = offsetof(struct frame, sections),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = WP_COUNT(frame->sections),
        .e_shstrndx = WP_DEBUG_SECTIONS};
    frame->sections[WP_DEBUG_SECTIONS] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                                      .sh_offset = offsetof(struct frame, names),
                                                      .sh_size = sizeof frame->names};
    for (size_t kind = WP_DEBUG_INFO; kind < WP_DEBUG_SECTIONS; kind++) {
        snprintf(frame->names[kind], sizeof *frame->names, ".debug_%s", section_names[kind]);
        frame->sections[kind] =
            (Elf64_Shdr){.sh_name = (uint32_t)(kind * sizeof *frame->names),
                         .sh_type = sections[kind].size ? SHT_PROGBITS : SHT_NOBITS,
                         .sh_size = 1};
    }
}

int wp_libdw_assemble(struct wp_libdw_file *file,
                      const struct wp_slice sections[WP_DEBUG_SECTIONS]) {
    struct frame *frame = calloc(1, sizeof *frame);
    if (!frame)
        return -ENOMEM;
    fill_frame(frame, sections);
    file->copy = (struct wp_image){(char *)frame, sizeof *frame, WP_IMAGE_MALLOC};
    if (!(file->elf = wp_libdw.elf_memory(file->copy.bytes, file->copy.size)))
        return -ENOMEM;
    for (size_t kind = WP_DEBUG_INFO; kind < WP_DEBUG_SECTIONS; kind++) {
        Elf_Data *data = data_of(file, kind);
        if (!data)
            return -ENOMEM;
        data->d_buf = sections[kind].data;
        data->d_size = sections[kind].size;
    }
    begin(file);
    return 0;
}

void wp_libdw_close(struct wp_libdw_file *file) {
    if (file->dwarf)
        wp_libdw.dwarf_end(file->dwarf);
    if (file->elf)
        wp_libdw.elf_end(file->elf);
    wp_image_free(&file->copy);
    *file = (struct wp_libdw_file){0};
}
