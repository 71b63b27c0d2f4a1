/* Machine code, as a JIT compiler makes it: it keeps data in the frame register, spins, calls back
 * and returns that data. */
#pragma once

#include "host.h"

typedef long generated_fn(long value, void (*callback)(void), long spins);

#if defined(__x86_64__)
static const uint8_t code[] = {
    0x55, 0x57, 0x57, 0x48, 0x89, 0xfd, /* push rbp; push rdi; push rdi; mov rbp, rdi */
    0x48, 0xff, 0xca, 0x75, 0xfb,       /* 1: dec rdx; jnz 1b */
    0xff, 0xd6, 0x48, 0x89, 0xe8,       /* call rsi; mov rax, rbp */
    0x5f, 0x5f, 0x5d, 0xc3,             /* pop rdi; pop rdi; pop rbp; ret */
};
#elif defined(__aarch64__)
static const uint32_t code[] = {
    0xa9bf7bfd, 0xaa0003fd, /* stp x29, x30, [sp, -16]!; mov x29, x0 */
    0xf1000442, 0x54ffffe1, /* 1: subs x2, x2, 1; b.ne 1b */
    0xd63f0020, 0xaa1d03e0, /* blr x1; mov x0, x29 */
    0xa8c17bfd, 0xd65f03c0, /* ldp x29, x30, [sp], 16; ret */
};
#endif

/* Release it with munmap. */
static inline generated_fn *generate(void) {
    char *page = map_memory(sizeof code, PROT_READ | PROT_WRITE);
    memcpy(page, code, sizeof code);
    CHECK(!mprotect(page, sizeof code, PROT_READ | PROT_EXEC));
    __builtin___clear_cache(page, page + sizeof code);
    return (generated_fn *)page;
}
