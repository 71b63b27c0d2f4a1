/* What only AArch64's code needs of a stopped thread's registers. Ordinary code. */
#pragma once

#include "reader/leaks/registers.h"

#if defined WP_FINISHES_CALLS && defined __aarch64__

#include <elf.h>

/* The kernel's frame for rt_sigreturn, which alone sets every register and the pc at once. */
struct wp_return_frame {
    uint64_t unread[16]; /* the signal's description */
    uint64_t flags, link;
    struct {
        uint64_t start, flags, size;
    } signal_stack;
    uint64_t mask, unused[16], fault_address;
    struct user_regs_struct general;
    _Alignas(16) uint32_t vectors_magic;
    uint32_t vectors_size, status, control;
    __uint128_t vectors[32];
    char more[4096 - 528]; /* records, up to an empty one */
};

enum { WP_RETURN_FRAME_LEAST = offsetof(struct wp_return_frame, more) + 16 };

/* Returns how much of the frame is used, or 0 if the thread has state that none can hold. */
size_t wp_return_frame_fill(struct wp_return_frame *frame, pid_t tid,
                            const struct user_regs_struct *general);

bool wp_is_call_instruction(pid_t tid, uint64_t address);

/* `set` is one of NT_*. */
bool wp_register_set_get(pid_t tid, uintptr_t set, void *bytes, size_t size);
bool wp_register_set_put(pid_t tid, uintptr_t set, const void *bytes, size_t size);

#endif
