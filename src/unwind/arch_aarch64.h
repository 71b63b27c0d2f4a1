/* AArch64, for arch.h. */
#pragma once

#include <signal.h>

enum {
    WP_REG_COUNT = 32,
    WP_REG_SP = 31,
    WP_REG_FP = 29,
    WP_REG_LINK = 30,
    WP_RECORD_FP = 0,
    WP_RECORD_RA = 8,
    WP_RECORD_END = 16,
    WP_SIGNAL_CONTEXT = sizeof(siginfo_t),
};

WP_DEFINE_REGS;

/* mov x8, #SYS_rt_sigreturn; svc #0 */
static const uint8_t wp_sigreturn_code[] = {0x68, 0x11, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4};

WP_INLINE void wp_regs_here(struct wp_regs *regs) {
    __asm__ volatile("str x29, %2\n\tstr x30, %3\n\tmov %1, sp\n\tadr %0, ."
                     : "=r"(regs->pc), "=r"(regs->value[WP_REG_SP]), "=m"(regs->value[WP_REG_FP]),
                       "=m"(regs->value[WP_REG_LINK]));
    regs->known = WP_REG_BIT(WP_REG_SP) | WP_REG_BIT(WP_REG_FP) | WP_REG_BIT(WP_REG_LINK);
}

WP_INLINE void wp_regs_from_context(struct wp_regs *regs, const ucontext_t *context) {
    for (unsigned i = 0; i < WP_REG_SP; i++)
        regs->value[i] = context->uc_mcontext.regs[i];
    regs->value[WP_REG_SP] = context->uc_mcontext.sp;
    regs->pc = context->uc_mcontext.pc;
    regs->known = WP_REG_BIT(WP_REG_COUNT) - 1;
}

WP_INLINE uintptr_t wp_code_address(uintptr_t word) {
    /* xpaclri strips a pointer authentication code, and does nothing where there is none. */
    register uintptr_t link __asm__("x30") = word;
    __asm__("hint 7" : "+r"(link));
    return link;
}

WP_INLINE bool wp_ends_with_call(const uint8_t *code) {
    uint32_t last;
    __builtin_memcpy(&last, code + WP_CALL_BYTES - sizeof last, sizeof last);
    return (last & 0xfc000000) == 0x94000000 || /* bl */
           (last & 0xfefff000) == 0xd63f0000;   /* blr, with or without authentication */
}

#define WP_RECORDS_FLOAT 1
#define WP_BARE_STUBS 1

/* They use only x16 and x17, which are set aside for the linker. */
WP_INLINE bool wp_is_stub_instruction(uint32_t word) {
    return (word & 0x9f00001f) == 0x90000010 || /* adrp x16 */
           (word & 0xffc003ff) == 0xf9400211 || /* ldr x17, [x16, #n] */
           (word & 0xffc003ff) == 0x91000210 || /* add x16, x16, #n */
           word == 0xd503219f ||                /* autia1716 */
           word == 0xd61f0220;                  /* br x17 */
}
