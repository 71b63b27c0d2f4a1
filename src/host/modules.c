#include "host/modules.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/auxv.h>

#include "base/syscall.h"
#include "store/writer.h"

static uintptr_t vdso;

const char *wp_executable_path(void) {
    static char path[PATH_MAX];
    static const char *known;
    if (!known) {
        vdso = getauxval(AT_SYSINFO_EHDR);
        /* Started as `ld.so PROGRAM`, the process has no interpreter and /proc names the loader. */
        bool found = getauxval(AT_BASE) &&
                     wp_syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", path, PATH_MAX - 1) > 0;
        known = found ? path : (const char *)getauxval(AT_EXECFN) ?: "";
    }
    return known;
}

static void describe(const struct wp_module *module, struct wp_module_key *key) {
    *key = (struct wp_module_key){0};
    for (size_t i = 0; i < module->header_count; i++) {
        const ElfW(Phdr) *header = &module->headers[i];
        if (header->p_type != PT_LOAD || !(header->p_flags & PF_X))
            continue;
        if (!key->code_end) {
            uint64_t into_page = header->p_offset % 4096; /* as /proc/PID/maps has it */
            key->code_start = wp_link_address(header->p_vaddr) - into_page;
            key->code_offset = header->p_offset - into_page;
        }
        key->code_end = wp_link_address(header->p_vaddr) + header->p_memsz;
    }
    const uint8_t *id = NULL;
    size_t size = wp_module_build_id(module, &id);
    if (size && size <= sizeof key->build_id) {
        key->build_id_size = (uint32_t)size;
        memcpy(key->build_id, id, size);
    }
}

static const char *path_of(const struct wp_module *module) {
    if (vdso && wp_module_segment(module, vdso))
        return "[vdso]";
    return module->path && *module->path ? module->path : wp_executable_path();
}

static char *put_hex(char *at, uintptr_t number) {
    if (number >> 4)
        at = put_hex(at, number >> 4);
    *at = "0123456789abcdef"[number & 15];
    return at + 1;
}

/* Returns the length of the path that the kernel has for the module's file, or 0. */
static size_t read_real_path(const struct wp_module *module, char *path) {
    static const char folder[] = "/proc/self/map_files/", deleted[] = " (deleted)";
    uintptr_t mask = getauxval(AT_PAGESZ) - 1;
    long size = 0;
    /* The kernel may have split a segment's mapping, or joined it to the next. */
    for (size_t i = 0; size <= 0 && i < module->header_count; i++) {
        const ElfW(Phdr) *header = &module->headers[i];
        if (header->p_type != PT_LOAD)
            continue;
        uintptr_t start = module->bias + header->p_vaddr;
        char link[sizeof folder + 4 * sizeof start + 1];
        memcpy(link, folder, sizeof folder);
        char *dash = put_hex(link + sizeof folder - 1, start & ~mask);
        *dash = '-';
        *put_hex(dash + 1, (start + header->p_filesz + mask) & ~mask) = '\0';
        size = wp_syscall(SYS_readlinkat, AT_FDCWD, link, path, PATH_MAX);
    }
    size_t length = size > 0 ? (size_t)size : 0, tail = sizeof deleted - 1;
    return length > tail && !memcmp(path + length - tail, deleted, tail) ? length - tail : length;
}

static bool names_a_descriptor(const char *path) {
    return !strncmp(path, "/proc/", strlen("/proc/")) ||
           !strncmp(path, "/dev/fd/", strlen("/dev/fd/"));
}

static wp_ref add_text(struct wp_writing *writing, const char *text, size_t size) {
    return size ? wp_store_add(writing, WP_ENTRY_TEXT, &WP_KEY(text, size), NULL, 0) : 0;
}

uint32_t wp_module_in_store(void *writing, const struct wp_module *module, char *path_space) {
    struct wp_module_key head;
    describe(module, &head);
    const char *path = path_of(module);
    struct wp_key key = {&head, path, sizeof head, (uint32_t)strnlen(path, PATH_MAX)};
    wp_ref ref = wp_store_find(writing, WP_ENTRY_MODULE, &key);
    if (ref)
        return ref;
    struct wp_module_place place = {.bias = module->bias};
    bool is_relative = *path != '/' && *path != '[';
    if (path_space && (is_relative || names_a_descriptor(path)))
        place.real_path = add_text(writing, path_space, read_real_path(module, path_space));
    long size;
    if (path_space && is_relative && !place.real_path &&
        (size = wp_syscall(SYS_getcwd, path_space, PATH_MAX)) > 1)
        place.directory = add_text(writing, path_space, (size_t)size - 1);
    return wp_store_add(writing, WP_ENTRY_MODULE, &key, &place, sizeof place);
}
