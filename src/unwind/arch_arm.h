/* 32-bit ARM from ARMv7, for arch.h. Its tables are read by arm_exidx.c. */
#pragma once

#include <signal.h>
#include <stddef.h>

enum {
    WP_REG_COUNT = 16,
    WP_REG_SP = 13,
    WP_REG_FP = 7, /* Thumb's */
    WP_REG_ARM_FP = 11,
    WP_REG_LINK = 14,
    WP_REG_PC = 15,
    WP_RECORD_FP = 0,
    WP_RECORD_RA = 4,
    WP_RECORD_END = 8,
    WP_SIGNAL_CONTEXT = sizeof(siginfo_t),
};

WP_DEFINE_REGS;

/* mov r7, #SYS_rt_sigreturn; svc 0. Tables describe glibc's other trampolines. */
static const uint8_t wp_sigreturn_code[] = {0xad, 0x70, 0xa0, 0xe3, 0x00, 0x00, 0x00, 0xef};

WP_INLINE void wp_regs_here(struct wp_regs *regs) {
    __asm__ volatile("str r7, %2\n\tstr r11, %3\n\tstr lr, %4\n\tmov %1, sp\n\tadr %0, 1f\n1:"
                     : "=r"(regs->pc), "=r"(regs->value[WP_REG_SP]), "=m"(regs->value[WP_REG_FP]),
                       "=m"(regs->value[WP_REG_ARM_FP]), "=m"(regs->value[WP_REG_LINK]));
    regs->known = WP_REG_BIT(WP_REG_SP) | WP_REG_BIT(WP_REG_FP) | WP_REG_BIT(WP_REG_ARM_FP) |
                  WP_REG_BIT(WP_REG_LINK);
}

WP_INLINE void wp_regs_from_context(struct wp_regs *regs, const ucontext_t *context) {
    const char *r0 = (const char *)&context->uc_mcontext + offsetof(mcontext_t, arm_r0);
    __builtin_memcpy(regs->value, r0, sizeof regs->value);
    regs->pc = regs->value[WP_REG_PC];
    regs->known = WP_REG_BIT(WP_REG_COUNT) - 1;
}

WP_INLINE uintptr_t wp_code_address(uintptr_t word) {
    return word & ~(uintptr_t)1; /* the low bit says Thumb */
}

#define WP_CALLS_UNRECOGNISED 1

/* Only Thumb code keeps its frame records where we look for them. */
WP_INLINE bool wp_ends_with_call(const uint8_t *code) {
    uint32_t last;
    __builtin_memcpy(&last, code + WP_CALL_BYTES - sizeof last, sizeof last);
    return (last & 0xc000f800) == 0xc000f000 || /* bl, blx */
           (last >> 16 & 0xff87) == 0x4780;     /* blx through a register */
}
