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

uint32_t wp_module_in_store(void *writing, const struct wp_module *module, char *path_space) {
    struct wp_module_key head;
    describe(module, &head);
    const char *path = path_of(module);
    struct wp_key key = {&head, path, sizeof head, (uint32_t)strnlen(path, PATH_MAX)};
    wp_ref ref = wp_store_find(writing, WP_ENTRY_MODULE, &key);
    if (ref)
        return ref;
    struct wp_module_place place = {.bias = module->bias};
    long size;
    if (*path != '/' && *path != '[' && path_space &&
        (size = wp_syscall(SYS_getcwd, path_space, PATH_MAX)) > 1)
        place.directory =
            wp_store_add(writing, WP_ENTRY_TEXT, &WP_KEY(path_space, size - 1), NULL, 0);
    return wp_store_add(writing, WP_ENTRY_MODULE, &key, &place, sizeof place);
}
