#include "host/memory_locks.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "hook/hook.h"
#include "host/thread.h"

enum { LOCK_ON_FAULT = 4, MLOCK2_ON_FAULT = 1 };

extern const char __ehdr_start[] WP_HIDDEN, _end[] WP_HIDDEN; /* this library, by the linker */

static void take_if_earlier(struct wp_range *next, struct wp_range range, uintptr_t address) {
    if (range.end > address && range.start < next->start)
        *next = range;
}

/* The first of our own mappings that ends above `address`. */
static struct wp_range next_of_ours(uintptr_t address) {
    uintptr_t page = getauxval(AT_PAGESZ);
    struct wp_range next = wp_pages_next(address);
    take_if_earlier(&next, (struct wp_range){(uintptr_t)__ehdr_start, (uintptr_t)_end}, address);
    for (uint32_t i = 0; i < WP_MIN(wp_thread_table_used, (uint32_t)WP_MAX_THREADS); i++)
        if (wp_thread_table[i])
            take_if_earlier(&next, wp_thread_mapping(wp_thread_table[i]), address);
    return (struct wp_range){next.start, (next.end + page - 1) & -page};
}

struct pass {
    bool locks, on_fault;
    uint64_t size;
};

/* The kernel shows neighbours that are alike as one mapping, so ours may be in the middle. */
static void visit_mapping(struct wp_range mapping, struct pass *pass) {
    while (mapping.start < mapping.end) {
        struct wp_range ours = next_of_ours(mapping.start);
        uintptr_t end = WP_MIN(mapping.end, ours.start),
                  size = end > mapping.start ? end - mapping.start : 0;
        pass->size += size;
        /* As in mlockall, it is no failure that some pages cannot be filled. */
        if (size && pass->locks && pass->on_fault)
            wp_syscall(SYS_mlock2, mapping.start, size, MLOCK2_ON_FAULT);
        else if (size && pass->locks)
            wp_syscall(SYS_mlock, mapping.start, size);
        mapping.start = ours.end ?: mapping.end;
    }
}

static bool visit_host_memory(struct pass *pass) {
    long fd = wp_syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC),
         size;
    if (fd < 0)
        return false;
    char text[512] = "";
    uintptr_t fields[2] = {0, 0};
    for (size_t field = 0; (size = wp_syscall(SYS_read, fd, text, sizeof text)) > 0;) {
        for (const char *at = text; at < text + size; at++) {
            if (*at == '\n') {
                visit_mapping((struct wp_range){fields[0], fields[1]}, pass);
                fields[0] = fields[1] = field = 0;
            } else if (field < 2 && (*at == '-' || *at == ' ')) {
                field++;
            } else if (field < 2) {
                fields[field] =
                    fields[field] << 4 | (uintptr_t)(*at <= '9' ? *at - '0' : *at - 'a' + 10);
            }
        }
    }
    wp_syscall(SYS_close, fd);
    return !size;
}

static bool may_lock(uint64_t size) {
    uint64_t limits[2] = {0, 0};
    wp_syscall(SYS_prlimit64, 0, RLIMIT_MEMLOCK, NULL, limits);
    if (size <= limits[0])
        return true;
    /* Only the kernel knows whether our capabilities lift the limit. This fills no page. */
    size_t too_much = (size_t)limits[0] + getauxval(AT_PAGESZ);
    void *trial = wp_pages_map(NULL, too_much, PROT_NONE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_LOCKED, -1);
    if (trial)
        wp_pages_free(trial, too_much);
    return trial;
}

static void unlock_ours(void) {
    for (struct wp_range ours = next_of_ours(0); ours.end; ours = next_of_ours(ours.end))
        wp_syscall(SYS_munlock, ours.start, ours.end - ours.start);
}

WP_HOOK(WP_HOOKS_ALWAYS, int, mlockall, (int flags), (flags)) {
    return wp_lock_all_memory(flags);
}

int wp_lock_all_memory(int flags) {
    bool was_locking = atomic_exchange(&wp_pages_are_locked, false);
    struct pass pass = {.on_fault = flags & LOCK_ON_FAULT};
    bool goes_by_parts = (flags & MCL_CURRENT) &&
                         !(flags & ~(MCL_CURRENT | MCL_FUTURE | LOCK_ON_FAULT)) &&
                         wp_sandbox_allows_any(pass.on_fault ? SYS_mlock2 : SYS_mlock) &&
                         visit_host_memory(&pass) && may_lock(pass.size);
    wp_pages_are_locked = was_locking || (flags & MCL_FUTURE);
    int result = wp_hook_resolve(&mlockall_hook) ? 0 : -1;
    if (!result && (!goes_by_parts || (flags & MCL_FUTURE)))
        result = WP_REAL(mlockall)(goes_by_parts ? flags & ~MCL_CURRENT : flags);
    else if (was_locking) /* nothing else ends an earlier MCL_FUTURE */
        wp_syscall(SYS_munlockall);
    wp_pages_are_locked = result ? was_locking : (flags & MCL_FUTURE) != 0;
    pass.locks = true;
    if (!result && goes_by_parts)
        visit_host_memory(&pass);
    else if (!result)
        unlock_ours();
    return result;
}
