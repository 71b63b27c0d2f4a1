/* LoongArch64, for arch.h. */
#pragma once

#include <signal.h>

enum {
    WP_REG_COUNT = 32,
    WP_REG_SP = 3,
    WP_REG_FP = 22,
    WP_REG_LINK = 1,
    WP_RECORD_FP = -16,
    WP_RECORD_RA = -8,
    WP_RECORD_END = 0,
    WP_SIGNAL_CONTEXT = sizeof(siginfo_t),
};

WP_DEFINE_REGS;

/* li.w $a7, SYS_rt_sigreturn; syscall 0 */
static const uint8_t wp_sigreturn_code[] = {0x0b, 0x2c, 0x82, 0x03, 0x00, 0x00, 0x2b, 0x00};

WP_INLINE void wp_regs_here(struct wp_regs *regs) {
    __asm__ volatile("st.d $sp, %1\n\tst.d $fp, %2\n\tst.d $ra, %3\n\tpcaddi %0, 0"
                     : "=r"(regs->pc), "=m"(regs->value[WP_REG_SP]), "=m"(regs->value[WP_REG_FP]),
                       "=m"(regs->value[WP_REG_LINK]));
    regs->known = WP_REG_BIT(WP_REG_SP) | WP_REG_BIT(WP_REG_FP) | WP_REG_BIT(WP_REG_LINK);
}

WP_INLINE void wp_regs_from_context(struct wp_regs *regs, const ucontext_t *context) {
    for (unsigned i = 0; i < WP_REG_COUNT; i++)
        regs->value[i] = context->uc_mcontext.__gregs[i];
    regs->pc = context->uc_mcontext.__pc;
    regs->known = WP_REG_BIT(WP_REG_COUNT) - 1;
}

WP_INLINE uintptr_t wp_code_address(uintptr_t word) {
    return word;
}

WP_INLINE bool wp_ends_with_call(const uint8_t *code) {
    uint32_t last;
    __builtin_memcpy(&last, code + WP_CALL_BYTES - sizeof last, sizeof last);
    return (last & 0xfc000000) == 0x54000000 || /* bl */
           (last & 0xfc00001f) == 0x4c000001;   /* jirl, linking in ra */
}
