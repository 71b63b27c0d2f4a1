/* x86-64, for arch.h. */
#pragma once

enum {
    WP_REG_COUNT = 17, /* the last is the return address */
    WP_REG_SP = 7,
    WP_REG_FP = 6,
    WP_REG_LINK = -1,
    WP_RECORD_FP = 0,
    WP_RECORD_RA = 8,
    WP_RECORD_END = 16,
    WP_SIGNAL_CONTEXT = 0,
};

WP_DEFINE_REGS;

/* mov $SYS_rt_sigreturn, %rax; syscall */
static const uint8_t wp_sigreturn_code[] = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};

WP_INLINE void wp_regs_here(struct wp_regs *regs) {
    /* rbx too: the dynamic loader's trampolines find their frames through it. */
    __asm__ volatile("mov %%rsp, %1\n\tmov %%rbp, %2\n\tmov %%rbx, %3\n\tlea 0(%%rip), %0"
                     : "=r"(regs->pc), "=m"(regs->value[WP_REG_SP]), "=m"(regs->value[WP_REG_FP]),
                       "=m"(regs->value[3]));
    regs->known = WP_REG_BIT(WP_REG_SP) | WP_REG_BIT(WP_REG_FP) | WP_REG_BIT(3);
}

WP_INLINE void wp_regs_from_context(struct wp_regs *regs, const ucontext_t *context) {
    static const uint8_t places[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                     REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                     REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (unsigned i = 0; i < WP_REG_COUNT; i++)
        regs->value[i] = (uintptr_t)context->uc_mcontext.gregs[places[i]];
    regs->pc = (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
    regs->known = WP_REG_BIT(WP_REG_COUNT) - 1;
}

WP_INLINE uintptr_t wp_code_address(uintptr_t word) {
    return word;
}

WP_INLINE bool wp_ends_with_call(const uint8_t *code) {
    if (code[WP_CALL_BYTES - 5] == 0xe8)
        return true;
    for (int length = 2; length <= 7; length++) /* ff /2, with any operand */
        if (length != 5 && code[WP_CALL_BYTES - length] == 0xff &&
            (code[WP_CALL_BYTES - length + 1] & 0x38) == 0x10)
            return true;
    return false;
}
