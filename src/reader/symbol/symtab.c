#include "reader/symbol/symtab.h"

#include <stdlib.h>
#include <string.h>

enum { CHUNK_SYMBOLS = 2048 };

struct pass {
    struct wp_elf *elf;
    const Elf64_Shdr *table;
    struct wp_batch *batch;
    Elf64_Sym *best; /* for each place; of size 0 until there is one */
    uint32_t *files; /* for each place: the name of the file that `best` is local to, or 0 */
    uint32_t file;   /* the name of the last file symbol */
    struct wp_buffer name, rival;
};

/* Without the version that .symtab appends. */
static const char *read_name(struct pass *pass, const Elf64_Sym *symbol, struct wp_buffer *name) {
    wp_buffer_clear(name);
    if (!wp_elf_read_name(pass->elf, pass->table, symbol->st_name, name))
        return "";
    *strchrnul(name->data, '@') = '\0';
    return name->data;
}

/* So "free" beats "__libc_free" and "cfree". */
static bool is_plainer(const char *name, const char *rival) {
    if (!*name || !*rival)
        return *name;
    size_t underscores = strspn(name, "_"), rival_underscores = strspn(rival, "_");
    if (underscores != rival_underscores)
        return underscores < rival_underscores;
    size_t length = strlen(name), rival_length = strlen(rival);
    return length != rival_length ? length < rival_length : strcmp(name, rival) < 0;
}

static bool is_better(struct pass *pass, const Elf64_Sym *symbol, const Elf64_Sym *rival) {
    if (!rival->st_size)
        return true;
    if (symbol->st_size != rival->st_size)
        return symbol->st_size < rival->st_size;
    bool local = ELF64_ST_BIND(symbol->st_info) == STB_LOCAL;
    if (local != (ELF64_ST_BIND(rival->st_info) == STB_LOCAL))
        return !local;
    return is_plainer(read_name(pass, symbol, &pass->name), read_name(pass, rival, &pass->rival));
}

static bool is_wanted(const Elf64_Sym *symbol, enum wp_symbol_match match) {
    unsigned type = ELF64_ST_TYPE(symbol->st_info);
    if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS || !symbol->st_name)
        return false;
    if (match == WP_MATCH_DATA)
        return type == STT_OBJECT;
    /* Assembly often has no type, but local labels have neither type nor size. */
    return type == STT_FUNC || type == STT_GNU_IFUNC ||
           (type == STT_NOTYPE && (symbol->st_size || ELF64_ST_BIND(symbol->st_info) != STB_LOCAL));
}

static bool is_static(const Elf64_Sym *symbol) {
    return ELF64_ST_BIND(symbol->st_info) == STB_LOCAL &&
           ELF64_ST_VISIBILITY(symbol->st_other) == STV_DEFAULT;
}

static void offer(struct pass *pass, const Elf64_Sym *symbol) {
    const struct wp_batch *batch = pass->batch;
    for (size_t i = wp_batch_find(batch, symbol->st_value);
         i < batch->places.count &&
         batch->places.items[i].address - symbol->st_value < symbol->st_size;
         i++)
        if (!batch->places.items[i].name && is_better(pass, symbol, &pass->best[i])) {
            pass->best[i] = *symbol;
            pass->files[i] = is_static(symbol) ? pass->file : 0;
        }
}

static void scan(struct pass *pass, enum wp_symbol_match match, Elf64_Sym *chunk) {
    bool has_thumb_bit = pass->elf->header.e_machine == EM_ARM && match != WP_MATCH_DATA;
    size_t count;
    for (uint64_t first = 0;
         (count = wp_elf_read_symbols(pass->elf, pass->table, first, chunk, CHUNK_SYMBOLS));
         first += count)
        for (Elf64_Sym *symbol = chunk; symbol < chunk + count; symbol++) {
            if (ELF64_ST_TYPE(symbol->st_info) == STT_FILE)
                pass->file = symbol->st_name;
            if (!is_wanted(symbol, match))
                continue;
            if (has_thumb_bit)
                symbol->st_value &= ~UINT64_C(1);
            if (match == WP_MATCH_ENTRY)
                symbol->st_size = 1;
            offer(pass, symbol);
        }
}

/* A compiler's private copy of an inline C++ function is local too, but is no other function. */
static bool is_of_one_file(const char *symbol) {
    return strncmp(symbol, "_Z", 2) != 0 || !strchr(symbol, '.') || !strncmp(symbol, "_ZL", 3) ||
           strstr(symbol, "_GLOBAL__N");
}

/* LTO names objects of its own, and gold lists what it made local after the last file. */
static bool is_source(const char *file) {
    const char *dot = strrchr(file, '.');
    return dot && strchr("cC", dot[1]) && strcmp(file, "crtstuff.c") != 0;
}

static void name_place(struct pass *pass, size_t position) {
    struct wp_place *place = &pass->batch->places.items[position];
    const char *name = read_name(pass, &pass->best[position], &pass->name);
    place->start = pass->best[position].st_value;
    wp_batch_set_name(pass->batch, place, name);
    wp_buffer_clear(&pass->rival);
    if (pass->files[position] && is_of_one_file(name) &&
        wp_elf_read_name(pass->elf, pass->table, pass->files[position], &pass->rival) &&
        is_source(pass->rival.data))
        wp_batch_set_file(pass->batch, place, basename(pass->rival.data));
}

static void name_from(struct wp_elf *elf, uint32_t type, enum wp_symbol_match match,
                      struct wp_batch *batch) {
    struct pass pass = {.elf = elf, .table = wp_elf_section_of_type(elf, type), .batch = batch};
    if (!pass.table || wp_batch_all_named(batch))
        return;
    size_t count = batch->places.count;
    pass.best = calloc(count + CHUNK_SYMBOLS, sizeof *pass.best);
    pass.files = calloc(count, sizeof *pass.files);
    if (pass.best && pass.files) {
        scan(&pass, match, pass.best + count);
        for (size_t i = 0; i < count; i++)
            if (pass.best[i].st_size)
                name_place(&pass, i);
    } else {
        batch->names.failed = true;
    }
    free(pass.files);
    batch->names.failed |= pass.name.failed || pass.rival.failed;
    wp_buffer_free(&pass.name);
    wp_buffer_free(&pass.rival);
    free(pass.best);
}

void wp_symtab_name(struct wp_elf *elf, enum wp_symbol_match match, struct wp_batch *batch) {
    name_from(elf, SHT_SYMTAB, match, batch);
    name_from(elf, SHT_DYNSYM, match, batch);
}
