/* The calls that map and unmap. Their entries are written out, to see the true caller, and because
 * the first call may come from an allocator that holds its locks, where dlsym is not safe. */
#include <sys/auxv.h>
#include <sys/mman.h>

#include "hook/dynamic.h"
#include "hook/hook.h"
#include "mapped/mapped.h"

#ifndef MREMAP_DONTUNMAP
#define MREMAP_DONTUNMAP 4
#endif

#define CALLER __builtin_return_address(0)

static bool resolve(struct wp_hook *hook) {
    void *next = hook->resolved ? NULL : wp_dynamic_next_function(hook->name);
    if (next)
        wp_hook_bind(hook, (wp_function *)next);
    return wp_hook_resolve(hook);
}

#define MAPPING_HOOK(type, name, parameters, arguments)                                            \
    WP_HOOK_WITHOUT_ENTRY(NULL, WP_HOOKS_ALWAYS, type, name, parameters, arguments) {              \
        return WP_REAL(name) arguments;                                                            \
    }                                                                                              \
    type wp_entry_##name parameters

#define MMAP_HOOK(name, offset_type)                                                               \
    MAPPING_HOOK(void *, name,                                                                     \
                 (void *at, size_t size, int protection, int flags, int fd, offset_type offset),   \
                 (at, size, protection, flags, fd, offset)) {                                      \
        if (!resolve(&name##_hook))                                                                \
            return MAP_FAILED;                                                                     \
        void *start = WP_REAL(name)(at, size, protection, flags, fd, offset);                      \
        if (start != MAP_FAILED)                                                                   \
            wp_mapped_add(start, size, CALLER);                                                    \
        return start;                                                                              \
    }

#ifdef __GLIBC__
MMAP_HOOK(mmap, long)
MMAP_HOOK(mmap64, int64_t)
#else
MMAP_HOOK(mmap, int64_t)
#endif

static bool is_page(const void *address) {
    return !((uintptr_t)address % getauxval(AT_PAGESZ));
}

MAPPING_HOOK(int, munmap, (void *start, size_t size), (start, size)) {
    if (!resolve(&munmap_hook))
        return -1;
    /* A length that the kernel refuses would take every range above along. */
    if (is_page(start) && size <= PTRDIFF_MAX / 2)
        wp_mapped_remove(start, size);
    return WP_REAL(munmap)(start, size);
}

/* It is variadic, but on Linux's ABIs that passes a pointer just as this does. */
MAPPING_HOOK(void *, mremap, (void *start, size_t size, size_t new_size, int flags, void *at),
             (start, size, new_size, flags, at)) {
    if (!resolve(&mremap_hook))
        return MAP_FAILED;
    bool unmaps = is_page(start) && size <= PTRDIFF_MAX / 2 && !(flags & MREMAP_DONTUNMAP);
    wp_handle owner = unmaps ? wp_mapped_remove(start, size) : 0;
    void *now = WP_REAL(mremap)(start, size, new_size, flags, at);
    if (now == MAP_FAILED)
        wp_mapped_put_back(start, size, owner);
    else
        wp_mapped_add(now, new_size, CALLER);
    return now;
}
