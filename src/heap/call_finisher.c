#include "store/unfinished_call.h"

#ifdef WP_FINISHES_CALLS

_Static_assert(offsetof(struct wp_unfinished_call, return_to) == 72 &&
                   WP_UNFINISHED_CALL_ROOM == 384,
               "the instructions below match the frame");

/* A system call may change only rax, rcx and r11. The tables are for a thread that is cancelled, or
 * sampled, in here. `wickprof attach` copies these instructions into its stub. */
__asm__(".pushsection .text\n"
        ".globl wp_finish_call, wp_finish_call_return, wp_finish_call_end\n"
        ".hidden wp_finish_call, wp_finish_call_return, wp_finish_call_end\n"
        ".type wp_finish_call, @function\n"
        "wp_finish_call:\n"
        "    .cfi_startproc\n"
        "    .cfi_def_cfa %rsp, 384\n"
        "    .cfi_offset 16, 72 - 384\n"
        "    syscall\n"
        "wp_finish_call_return:\n"
        "    test %rax, %rax\n"
        "    jle 1f\n"
        "    add %rax, (%rsp)\n"
        "    cmp 8(%rsp), %rax\n"
        "    jne 1f\n"
        "    movq $0, 8(%rsp)\n"
        "    mov 16(%rsp), %rax\n"
        "    mov 24(%rsp), %rsi\n"
        "    mov 32(%rsp), %rdx\n"
        "    jmp wp_finish_call\n"
        "1:  mov (%rsp), %rax\n"
        "    mov 40(%rsp), %rdi\n"
        "    mov 48(%rsp), %rsi\n"
        "    mov 56(%rsp), %rdx\n"
        "    mov 64(%rsp), %r10\n"
        "    mov 72(%rsp), %rcx\n"
        "    add $384, %rsp\n"
        "    .cfi_def_cfa_offset 0\n"
        "    .cfi_register 16, %rcx\n"
        "    .byte 0x3e\n" /* notrack */
        "    jmp *%rcx\n"
        "    .cfi_endproc\n"
        "wp_finish_call_end:\n"
        ".size wp_finish_call, . - wp_finish_call\n"
        ".popsection");

extern WP_HIDDEN const char wp_finish_call_return[];

uint64_t wp_call_finisher(void) {
    return (uintptr_t)wp_finish_call_return;
}

#else

uint64_t wp_call_finisher(void) {
    return 0;
}

#endif
