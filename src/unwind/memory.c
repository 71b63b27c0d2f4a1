#include "unwind/memory.h"

#include <errno.h>
#include <string.h>
#include <sys/uio.h>

#include "base/syscall.h"

enum {
    PROBE_STEP = 4096, /* no page is smaller */
    LARGEST_STACK_GROWTH = 8 << 20,
};

static enum { BY_SIGMASK, BY_FUTEX, BY_COPY } way_to_probe;

/* The kernel reads the set before it objects to the `how`. No call is cheaper, and no sandbox
 * forbids this one. */
static long probe_with_sigmask(uintptr_t page) {
    return wp_syscall(SYS_rt_sigprocmask, -1, page, NULL, sizeof(wp_sigmask));
}

void wp_memory_init(bool under_valgrind) {
    wp_sigmask readable = 0;
    if (under_valgrind) /* which reports a call that is given a bad address of our own */
        way_to_probe = BY_COPY;
    else if (probe_with_sigmask((uintptr_t)&readable) != -EINVAL ||
             probe_with_sigmask(8) != -EFAULT)
        way_to_probe = BY_FUTEX;
}

static bool page_readable(uintptr_t page) {
    if (!page)
        return false;
    if (way_to_probe == BY_SIGMASK)
        return probe_with_sigmask(page) == -EINVAL;
    if (way_to_probe == BY_COPY) {
        struct iovec to = {&(char){0}, 1}, from = {(void *)page, 1};
        return wp_syscall(SYS_process_vm_readv, wp_gettid(), &to, 1, &from, 1, 0) == 1;
    }
    /* Emulators may look at `how` first. A futex wait with no time to wait reads the word too. */
    long no_time[2] = {0, 0};
    long result = wp_syscall(SYS_futex, page, 128 /* FUTEX_WAIT_PRIVATE */, 0x5bd1e995, no_time);
    return result == -EAGAIN || result == -ETIMEDOUT;
}

bool wp_memory_readable(uintptr_t address, size_t size) {
    if (address + size < address)
        return false;
    for (uintptr_t page = address & -(uintptr_t)PROBE_STEP; page < address + size;
         page += PROBE_STEP)
        if (!page_readable(page))
            return false;
    return true;
}

bool wp_memory_copy(void *to, uintptr_t address, size_t size, bool may_vanish) {
    if (may_vanish) {
        struct iovec into = {to, size}, from = {(void *)address, size};
        return wp_syscall(SYS_process_vm_readv, wp_gettid(), &into, 1, &from, 1, 0) == (long)size;
    }
    return wp_memory_readable(address, size) && memcpy(to, (const void *)address, size);
}

struct wp_memory wp_memory_of_stack(struct wp_stack_bounds *bounds, uintptr_t sp) {
    if (sp < bounds->low && sp > bounds->floor && bounds->low - sp <= LARGEST_STACK_GROWTH) {
        /* It is the same stack if no guard page lies between. */
        uintptr_t start = sp & -(uintptr_t)PROBE_STEP, page = start;
        while (page < bounds->low && page_readable(page))
            page += PROBE_STEP;
        if (page >= bounds->low)
            bounds->low = start;
        else
            bounds->floor = page;
    }
    if (sp < bounds->low || sp >= bounds->high) /* a coroutine, or a signal stack */
        return (struct wp_memory){.low = PROBE_STEP, .high = PROBE_STEP};
    /* Not from bounds->low: the host may have protected pages that it no longer uses. */
    return (struct wp_memory){.low = sp & -(uintptr_t)PROBE_STEP, .high = bounds->high};
}

const void *wp_memory_probe(struct wp_memory *memory, uintptr_t address, size_t size) {
    if (address >= memory->low && address < memory->high && size <= memory->high - address)
        return (const void *)(address + memory->shift);
    if (memory->shift)
        return NULL;
    uintptr_t page = address & -(uintptr_t)PROBE_STEP;
    bool known = page && page == memory->probed_page && address - page + size <= PROBE_STEP;
    if (!known && !wp_memory_readable(address, size))
        return NULL;
    memory->probed_page = page;
    return (const void *)address;
}
