#include "reader/symbol/debug_file.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "reader/symbol/debuginfod.h"

#define SYSTEM_FOLDER "/usr/lib/debug"

enum { CHECKSUM_CHUNK = 65536 };

struct hunt {
    struct wp_debug_search search;
    const struct wp_binary *module;
    const char *build_id; /* when empty, the checksum tells the right file */
    uint32_t checksum;
    bool is_supplement; /* DWARF 5's shared file, which has its id in .debug_sup */
    struct wp_buffer link, path;
    struct wp_buffer home; /* the real path of the binary's folder */
    struct wp_image *found;
    uint64_t fingerprint;
    bool has_dwarf; /* a file with names alone is kept only until a better one turns up */
};

bool wp_has_dwarf(struct wp_elf *elf) {
    return wp_elf_section(elf, ".debug_info") || wp_elf_section(elf, ".zdebug_info");
}

static bool has_checksum(struct hunt *hunt, struct wp_elf *elf) {
    unsigned char *chunk = malloc(CHECKSUM_CHUNK);
    uLong checksum = 0;
    bool whole = chunk;
    for (uint64_t at = 0; whole && at < elf->reader.size; at += CHECKSUM_CHUNK) {
        size_t size = WP_MIN(elf->reader.size - at, (uint64_t)CHECKSUM_CHUNK);
        if ((whole = wp_image_read(&elf->reader, at, chunk, size)))
            checksum = crc32(checksum, chunk, (uInt)size);
    }
    hunt->link.failed |= !chunk;
    free(chunk);
    return whole && checksum == hunt->checksum;
}

/* Reads the name in a .debug_sup section, and its checksum as a build id. */
static void read_supplement(struct wp_elf *elf, struct wp_buffer *name, char id[WP_BUILD_ID_TEXT]) {
    enum { NAME_AT = 3 }; /* after a version, and a flag that says which of the two files this is */
    const Elf64_Shdr *section = wp_elf_section(elf, ".debug_sup");
    unsigned char size, bytes[WP_BUILD_ID_TEXT / 2];
    if (!section || !wp_image_read_text(&elf->reader, section->sh_offset + NAME_AT, PATH_MAX, name))
        return;
    uint64_t at = section->sh_offset + NAME_AT + name->size + 1;
    if (wp_image_read(&elf->reader, at, &size, 1) && size <= sizeof bytes &&
        wp_image_read(&elf->reader, at + 1, bytes, size))
        wp_build_id_format(bytes, size, id);
}

static bool is_sought(struct hunt *hunt, struct wp_elf *elf) {
    if (!hunt->is_supplement)
        return *hunt->build_id ? !strcasecmp(hunt->build_id, elf->build_id)
                               : has_checksum(hunt, elf);
    char id[WP_BUILD_ID_TEXT] = "";
    struct wp_buffer name = {0};
    read_supplement(elf, &name, id);
    bool is_it =
        !name.size && !strcmp(id, hunt->build_id); /* those that use it have a name there */
    hunt->link.failed |= name.failed;
    wp_buffer_free(&name);
    return is_it;
}

static bool is_improvement(struct hunt *hunt, struct wp_elf *elf) {
    /* dwz may find only strings to share. */
    bool has_dwarf = wp_has_dwarf(elf) || wp_elf_section(elf, ".debug_str");
    if (!has_dwarf && (hunt->found->bytes || !wp_elf_section_of_type(elf, SHT_SYMTAB)))
        return false;
    if (!is_sought(hunt, elf))
        return false;
    hunt->has_dwarf = has_dwarf;
    hunt->fingerprint = elf->fingerprint;
    return true;
}

static void try_file(struct hunt *hunt, const char *path) {
    struct stat status;
    hunt->link.failed |= hunt->path.failed;
    int fd = hunt->has_dwarf ? -1 : wp_open_regular(path, 0, &status);
    if (fd < 0)
        return;
    struct wp_elf elf;
    int result = wp_elf_open_fd(&elf, fd, (uint64_t)status.st_size);
    if (!result)
        result = wp_elf_read_sections(&elf);
    if (!result && is_improvement(hunt, &elf)) {
        wp_image_free(hunt->found);
        result = wp_image_map(hunt->found, fd, (uint64_t)status.st_size);
    }
    hunt->link.failed |= result == -ENOMEM;
    wp_elf_close(&elf);
    close(fd);
}

#define TRY(hunt, ...) try_file(hunt, wp_path(&(hunt)->path, __VA_ARGS__))

static void try_folder(struct hunt *hunt, const char *folder) {
    const char *id = hunt->build_id, *name = wp_binary_name(hunt->module);
    if (strlen(id) > 2)
        TRY(hunt, "%s/.build-id/%.2s/%s.debug", folder, id, id + 2);
    if (hunt->link.size) {
        const char *slash = strrchr(hunt->link.data, '/');
        TRY(hunt, "%s/%s/%s", folder, hunt->home.data, hunt->link.data);
        TRY(hunt, "%s/%s", folder, slash ? slash + 1 : hunt->link.data);
    }
    TRY(hunt, "%s/%s.debug", folder, name);
    /* A copy from before it was stripped. */
    TRY(hunt, "%s/%s", folder, name);
    TRY(hunt, "%s/%s", folder, hunt->module->path);
    try_file(hunt, folder);
}

static void find_home(struct hunt *hunt) {
    char *real = realpath(hunt->module->path, NULL);
    hunt->link.failed |= !real && errno == ENOMEM;
    const char *path = real ? real : hunt->module->path, *slash = strrchr(path, '/');
    wp_buffer_append(&hunt->home, slash ? path : ".", slash ? (size_t)(slash - path) : 1);
    wp_buffer_putc(&hunt->home, '/');
    free(real);
}

static void try_everywhere(struct hunt *hunt) {
    if (hunt->link.size) {
        TRY(hunt, "%s%s", hunt->link.data[0] == '/' ? "" : hunt->home.data, hunt->link.data);
        TRY(hunt, "%s.debug/%s", hunt->home.data, hunt->link.data);
    }
    WP_LIST_EACH (folder, hunt->search.folders) {
        try_folder(hunt, folder);
    }
    try_folder(hunt, SYSTEM_FOLDER);
    for (const char *path = NULL;
         !hunt->has_dwarf && (path = wp_debug_index_next(hunt->search.index, hunt->search.folders,
                                                         hunt->build_id, path));)
        try_file(hunt, path);
    hunt->link.failed |= hunt->search.folders->size && hunt->search.index->entries.failed;
    wp_buffer_clear(&hunt->path);
    if (!hunt->has_dwarf && hunt->search.download &&
        wp_debuginfod_fetch(WP_FETCH_DEBUG, hunt->build_id, wp_binary_name(hunt->module),
                            hunt->search.patience, &hunt->path))
        try_file(hunt, hunt->path.data);
}

static int finish(struct hunt *hunt, bool can_tell) {
    if (can_tell) {
        find_home(hunt);
        if (!hunt->home.failed)
            try_everywhere(hunt);
    }
    bool failed = hunt->link.failed || hunt->home.failed;
    wp_buffer_free(&hunt->link);
    wp_buffer_free(&hunt->path);
    wp_buffer_free(&hunt->home);
    if (failed)
        wp_image_free(hunt->found);
    return failed ? -ENOMEM : 0;
}

/* Both kinds of link start with a file name. */
static const Elf64_Shdr *read_link(struct hunt *hunt, struct wp_elf *elf, const char *name) {
    const Elf64_Shdr *section = wp_elf_section(elf, name);
    return section && wp_image_read_text(&elf->reader, section->sh_offset,
                                         WP_MIN(section->sh_size, (uint64_t)PATH_MAX), &hunt->link)
               ? section
               : NULL;
}

int wp_debug_file_find(struct wp_debug_search search, struct wp_binary *module,
                       struct wp_elf *binary) {
    struct hunt hunt = {.search = search, .module = module, .found = &module->debug};
    hunt.build_id = *binary->build_id ? binary->build_id : module->build_id;
    const Elf64_Shdr *link = read_link(&hunt, binary, ".gnu_debuglink");
    bool linked = link && wp_image_read(&binary->reader, link->sh_offset + (hunt.link.size | 3) + 1,
                                        &hunt.checksum, sizeof hunt.checksum);
    int result = finish(&hunt, linked || *hunt.build_id);
    module->debug_fingerprint = hunt.fingerprint;
    return result;
}

int wp_debug_file_open(struct wp_binary *module, struct wp_elf *debug) {
    int result = wp_elf_open(debug, &module->debug);
    if (!result && (debug->fingerprint != module->debug_fingerprint ||
                    (*module->build_id && strcasecmp(module->build_id, debug->build_id) != 0)))
        wp_elf_close(debug);
    return result == -ENOMEM ? result : 0;
}

int wp_debug_file_find_shared(struct wp_debug_search search, const struct wp_binary *module,
                              struct wp_elf *debug, struct wp_image *shared) {
    char build_id[WP_BUILD_ID_TEXT] = "";
    unsigned char id[WP_BUILD_ID_TEXT / 2];
    struct hunt hunt = {.search = search, .module = module, .build_id = build_id, .found = shared};
    const Elf64_Shdr *link = read_link(&hunt, debug, ".gnu_debugaltlink");
    uint64_t start = hunt.link.size + 1;
    if (link && link->sh_size - start <= sizeof id &&
        wp_image_read(&debug->reader, link->sh_offset + start, id, link->sh_size - start))
        wp_build_id_format(id, link->sh_size - start, build_id);
    if ((hunt.is_supplement = !link))
        read_supplement(debug, &hunt.link, build_id);
    /* Fedora's links climb out of the debug file's folder to one that is always in this place. */
    const char *usual = *build_id ? strstr(hunt.link.data, "/.dwz/") : NULL;
    if (usual)
        TRY(&hunt, SYSTEM_FOLDER "%s", usual);
    return finish(&hunt, *build_id);
}
