#include "store/unfinished_call.h"

#ifdef WP_FINISHES_CALLS

#ifdef __x86_64__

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

#else

_Static_assert(offsetof(struct wp_unfinished_call, return_to) == 72 &&
                   WP_UNFINISHED_CALL_ROOM == 1536 && WP_UNFINISHED_CALL_WAY_BACK == 256,
               "the instructions below match the frame");

/* A system call may change only x0, and a jump needs a register, so this ends in rt_sigreturn. The
 * saved x0 is at 312 in that frame. It adds x7, which a tracer cannot always see. The caller's x30
 * may be in use, so the tables keep the return address in another column. */
__asm__(".pushsection .text\n"
        ".globl wp_finish_call, wp_finish_call_return, wp_finish_call_end\n"
        ".hidden wp_finish_call, wp_finish_call_return, wp_finish_call_end\n"
        ".type wp_finish_call, %function\n"
        ".balign 4\n"
        "wp_finish_call:\n"
        "    .cfi_startproc\n"
        "    .cfi_return_column 15\n"
        "    .cfi_def_cfa sp, 1536\n"
        "    .cfi_offset 15, 72 - 1536\n"
        "    svc #0\n"
        "wp_finish_call_return:\n"
        "    ldp x9, x10, [sp]\n"
        "    cmp x0, #0\n"
        "    b.le 1f\n"
        "    add x9, x9, x0\n"
        "    stp x9, xzr, [sp]\n"
        "    cmp x0, x10\n"
        "    b.ne 1f\n"
        "    ldp x8, x1, [sp, #16]\n"
        "    ldp x2, x0, [sp, #32]\n"
        "    b wp_finish_call\n"
        "1:  str x9, [sp, #256 + 312]\n"
        "    str x7, [sp, #256 + 312 + 7 * 8]\n"
        "    ldr x0, [sp, #40]\n" /* the next tracer takes this for the call's first argument */
        "    mov x8, #139\n"
        "    add sp, sp, #256\n"
        "    .cfi_def_cfa_offset 1536 - 256\n"
        "    .cfi_offset 15, 256 + 312 + 32 * 8 - 1536\n"
        "    svc #0\n"
        "    .cfi_endproc\n"
        "wp_finish_call_end:\n"
        ".size wp_finish_call, . - wp_finish_call\n"
        ".popsection");

#endif

extern WP_HIDDEN const char wp_finish_call_return[];

uint64_t wp_call_finisher(void) {
    return (uintptr_t)wp_finish_call_return;
}

#else

uint64_t wp_call_finisher(void) {
    return 0;
}

#endif
