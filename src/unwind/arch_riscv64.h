/* RISC-V 64, for arch.h. */
#pragma once

#include <signal.h>

enum {
    WP_REG_COUNT = 32,
    WP_REG_SP = 2,
    WP_REG_FP = 8,
    WP_REG_LINK = 1,
    WP_RECORD_FP = -16,
    WP_RECORD_RA = -8,
    WP_RECORD_END = 0,
    WP_SIGNAL_CONTEXT = sizeof(siginfo_t),
};

WP_DEFINE_REGS;

/* li a7, SYS_rt_sigreturn; ecall */
static const uint8_t wp_sigreturn_code[] = {0x93, 0x08, 0xb0, 0x08, 0x73, 0x00, 0x00, 0x00};

WP_INLINE void wp_regs_here(struct wp_regs *regs) {
    __asm__ volatile("sd sp, %1\n\tsd s0, %2\n\tsd ra, %3\n\tauipc %0, 0"
                     : "=r"(regs->pc), "=m"(regs->value[WP_REG_SP]), "=m"(regs->value[WP_REG_FP]),
                       "=m"(regs->value[WP_REG_LINK]));
    regs->known = WP_REG_BIT(WP_REG_SP) | WP_REG_BIT(WP_REG_FP) | WP_REG_BIT(WP_REG_LINK);
}

WP_INLINE void wp_regs_from_context(struct wp_regs *regs, const ucontext_t *context) {
    regs->pc = context->uc_mcontext.__gregs[0]; /* in the place of the zero register */
    regs->value[0] = 0;
    for (unsigned i = 1; i < WP_REG_COUNT; i++)
        regs->value[i] = context->uc_mcontext.__gregs[i];
    regs->known = WP_REG_BIT(WP_REG_COUNT) - 1;
}

WP_INLINE uintptr_t wp_code_address(uintptr_t word) {
    return word;
}

WP_INLINE bool wp_ends_with_call(const uint8_t *code) {
    uint32_t last;
    __builtin_memcpy(&last, code + WP_CALL_BYTES - sizeof last, sizeof last);
    return (last & 0xff7) == 0x0e7 ||       /* jal or jalr, linking in ra */
           (last >> 16 & 0xf07f) == 0x9002; /* c.jalr */
}

#define WP_BARE_STUBS 1

WP_INLINE bool wp_is_stub_instruction(uint32_t word) {
    return (word & 0xfff) == 0xe17 ||     /* auipc t3 */
           (word & 0xfffff) == 0xe3e03 || /* ld t3, n(t3) */
           word == 0xe0367;               /* jalr t1, t3 */
}
