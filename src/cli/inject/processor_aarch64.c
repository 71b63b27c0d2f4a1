#include "cli/inject/processor.h"

#if WP_CAN_INJECT && defined(__aarch64__)

#include <string.h>

#include "reader/leaks/registers_aarch64.h"

/* The thread gets a wp_return_frame, with this in the part that the kernel does not read. */
struct head {
    struct wp_stub_errand errand;
    uint64_t resumes; /* its call goes on with restart_syscall */
};

enum { BRANCH_TYPE = 3 << 10 /* in pstate, between a jump and its target */ };

// clang-format off
__asm__(
    /* Offsets in wp_stub_data, the frame and the gate; then the system calls. */
    ".set .LGATE, 8; .set .LERRNO, 16; .set .LCREATE, 24; .set .LDETACH, 32; .set .LATFORK, 40\n"
    ".set .LDLOPEN, 48; .set .LDLSYM, 56; .set .LDLERROR, 64; .set .LSELF, 72\n"
    ".set .LTOKEN, 80; .set .LDOOR, 96\n"
    ".set .LMASK, 0; .set .LMEANWHILE, 8; .set .LWAKERS, 16; .set .LUNLESS, 24; .set .LSCRATCH, 32\n"
    ".set .LRESUMES, 64; .set .LX0, 312; .set .LX7, 368; .set .LPC, 568\n"
    ".set .LFORKS, 4; .set .LIS_KNOWN, 8\n"
    ".set .Lppoll, 73; .set .Lnanosleep, 101; .set .Lrestart, 128; .set .Lsigaction, 134\n"
    ".set .Lsigprocmask, 135; .set .Lsigpending, 136; .set .Lsigreturn, 139; .set .Lsocket, 198\n"
    ".set .Lconnect, 203; .set .Lsendto, 206; .set .Lrecvmsg, 212; .set .Lmunmap, 215\n"
    ".set .Lmmap, 222; .set .Lclose_range, 436\n"
    ".set .LROOM, 0x40000\n"
    ".macro wp_call number; mov x8, #.L\\number; svc #0; .endm\n"
    ".macro wp_host function; ldr x16, .Ldata + .L\\function; blr x16; .endm\n"
    /* The page may be guarded, so whatever is called through a pointer begins with bti c. */
    ".macro wp_entry; hint 34; .endm\n"
    ".pushsection .rodata; .balign 8\n"
    ".globl wp_stub_start, wp_stub_start_thread, wp_stub_end\n"
    ".hidden wp_stub_start, wp_stub_start_thread, wp_stub_end\n"
    "wp_stub_start: .Ldata: .zero 128\n"

    /* Starts a thread, and goes back. The stack pointer is the frame, which lacks only x7. */
    "wp_stub_start_thread:\n"
    "  str x7, [sp, #.LX7]; mov x19, sp\n"
    "  mov x0, #0; add x1, sp, #.LMEANWHILE; bl .Lchange_mask\n"
    "  mov x0, #0; mov x1, #.LROOM; mov x2, #3; mov x3, #0x22; mov x4, #-1; mov x5, #0\n"
    "  wp_call mmap; tbnz x0, #63, .Lwait\n"
    "  mov x20, x0; add sp, x0, #.LROOM\n"
    "  wp_host ERRNO; mov x21, x0; ldr w22, [x0]\n"
    "  mov x0, x20; mov x1, #0; adr x2, .Lload; wp_host CREATE\n"
    "  str w22, [x21]; mov sp, x19\n"
    "  mov x0, x20; mov x1, #.LROOM; wp_call munmap\n"
    /* Waits for the tracer to put it back into its call. A tracer can set neither x7 nor the first
     * argument that the kernel remembers, so both are those of that call. */
    ".Lwait:\n"
    "  ldr x7, [sp, #.LX7]; ldr x0, [sp, #.LX0]\n"
    "  mov x1, #0; add x2, sp, #.LSCRATCH; mov x3, #0; wp_call ppoll\n"
    /* Without one, a signal that has come meanwhile must still end the interrupted call. */
    "  add x0, sp, #.LSCRATCH; mov x1, #8; wp_call sigpending\n"
    "  ldp x20, x21, [sp, #.LWAKERS]; ldr x9, [sp, #.LSCRATCH]; and x20, x20, x9\n"
    "1: cbz x20, 2f\n"
    "  rbit x0, x20; clz x0, x0; add x0, x0, #1; sub x9, x20, #1; and x20, x20, x9\n"
    "  mov x1, #0; add x2, sp, #.LSCRATCH; mov x3, #8; wp_call sigaction\n"
    "  ldp x9, x10, [x2]; cmp x9, #1; b.ls 1b\n"
    "  tst x10, x21; b.ne 1b\n"
    "  mov x0, #-4; b 3f\n"
    /* rt_sigreturn makes the kernel forget how much of a sleep is left, so that is slept here. */
    "2: ldr x9, [sp, #.LRESUMES]; cbz x9, 4f\n"
    "  mov x0, #2; add x1, sp, #.LMASK; bl .Lchange_mask; wp_call restart\n"
    "3: str x0, [sp, #.LX0]; ldr x9, [sp, #.LPC]; add x9, x9, #4; str x9, [sp, #.LPC]\n"
    "4: wp_call sigreturn\n"
    ".Lchange_mask:\n"
    "  mov x2, #0; mov x3, #8; wp_call sigprocmask; ret\n"

    /* The new thread. With no descriptors but its own, the socket is 0 and the library is 1. */
    ".Lload:\n"
    "  wp_entry; stp x29, x30, [sp, #-208]!; mov x29, sp\n"
    "  wp_host SELF; wp_host DETACH\n"
    "  mov x0, #0; mov w1, #-1; mov x2, #2; wp_call close_range; cbnz x0, .Lgive_up\n"
    "  mov x0, #1; mov x1, #5; mov x2, #0; wp_call socket\n"
    "  mov x4, x0; adr x1, .Ldata + .LDOOR; mov x2, #28; wp_call connect\n"
    /* The greeting at 16 and one descriptor after it, an iovec at 120, and a msghdr at 136. */
    "  add x9, sp, #16; mov x10, #80; stp x9, x10, [sp, #120]; stp xzr, xzr, [sp, #136]\n"
    "  add x9, sp, #120; mov x10, #1; stp x9, x10, [sp, #152]\n"
    "  add x9, sp, #96; mov x10, #24; stp x9, x10, [sp, #168]\n"
    "  mov x0, x4; add x1, sp, #136; mov x2, #0; wp_call recvmsg\n"
    "  ldp x9, x10, [sp, #16]; ldr x11, .Ldata + .LTOKEN; ldr x12, .Ldata + .LTOKEN + 8\n"
    "  cmp x0, #80; ccmp x9, x11, #0, eq; ccmp x10, x12, #0, eq; b.ne .Lgive_up\n"
    "  ldr x11, .Ldata + .LGATE; add x11, x11, #.LIS_KNOWN; mov w12, #1; bl .Ladd\n"
    "  cmp w9, #1; b.ne 1f\n"
    "  adr x0, .Lbefore_fork; adr x1, .Lin_parent; adr x2, .Lin_child; mov x3, #0; wp_host ATFORK\n"
    "1: bl .Lclose_gate\n"
    "  add x0, sp, #32; mov x1, #2; wp_host DLOPEN; cbz x0, 3f\n"
    "  add x1, sp, #64; wp_host DLSYM; cbz x0, 3f\n"
    "  bl .Lopen_gate\n"
    "  mov x16, x0; mov x0, #0; adr x1, .Lclose_gate; adr x2, .Lopen_gate; blr x16\n"
    ".Lgive_up:\n"
    "  ldp x29, x30, [sp], #208; ret\n"
    /* The answer is the loader's complaint. Wording it takes locks too. */
    "3: wp_host DLERROR; bl .Lopen_gate; cbz x0, .Lgive_up\n"
    "  mov x1, x0; mov x2, #0\n"
    "4: add x2, x2, #1; ldrb w9, [x1, x2]; cbnz w9, 4b\n"
    "  mov x0, #0; mov x3, #0x4000; mov x4, #0; wp_call sendto; b .Lgive_up\n"

    /* The gate of store/visit.h. Either side waits for a thousand naps at most, counted in w13. */
    ".Lnap:\n"
    "  mov x9, #0xf0000; stp xzr, x9, [sp, #-16]!; mov x0, sp; mov x1, #0; wp_call nanosleep\n"
    "  add sp, sp, #16; subs w13, w13, #1; ret\n"
    ".Lclose_gate:\n"
    "  wp_entry; mov x15, x30; ldr x14, .Ldata + .LGATE; mov w13, #1000\n"
    "  mov w9, #1; stlr w9, [x14]; dmb ish\n"
    "1: bl .Lnap; b.eq 2f\n"
    "  ldr w9, [x14, #.LFORKS]; cmp w9, #0; b.gt 1b\n"
    "2: dmb ish; ret x15\n"
    ".Lbefore_fork:\n"
    "  wp_entry; mov x15, x30; ldr x14, .Ldata + .LGATE; mov w13, #1000\n"
    "1: add x11, x14, #.LFORKS; mov w12, #1; bl .Ladd; ldr w9, [x14]; cbz w9, 2b\n"
    "  mov w12, #-1; bl .Ladd; bl .Lnap; b.ne 1b\n"
    "  stlr wzr, [x14]; b 1b\n"
    ".Lin_parent:\n"
    "  wp_entry; ldr x11, .Ldata + .LGATE; add x11, x11, #.LFORKS; mov w12, #-1\n"
    /* Adds w12 to the word at x11, and leaves the sum in w9. */
    ".Ladd:\n"
    "  ldxr w9, [x11]; add w9, w9, w12; stlxr w10, w9, [x11]; cbnz w10, .Ladd\n"
    "  dmb ish; ret\n"
    ".Lin_child:\n"
    "  wp_entry; ldr x14, .Ldata + .LGATE; str wzr, [x14, #.LFORKS]\n"
    ".Lopen_gate:\n"
    "  wp_entry; ldr x14, .Ldata + .LGATE; stlr wzr, [x14]; ret\n"
    ".balign 8\n"
    "wp_stub_end:\n"
    ".popsection\n");
// clang-format on

const char *wp_processor_lack(void) {
    return NULL;
}

void wp_processor_dwarf_registers(const struct wp_registers *registers,
                                  uint64_t values[static WP_DWARF_REGISTERS]) {
    memcpy(values, &registers->all, WP_DWARF_REGISTERS * sizeof *values); /* x0 to x30, and sp */
}

uint64_t wp_processor_unsigned(uint64_t word) {
    register uint64_t link __asm__("x30") = word;
    __asm__("hint 7" : "+r"(link)); /* xpaclri */
    return link;
}

bool wp_processor_is_in_call(pid_t tid, const struct wp_registers *registers) {
    return wp_is_call_instruction(tid, registers->call.pc - WP_CALL_INSTRUCTION_SIZE);
}

/* The record ends at the thread pointer, and its size depends on glibc's release. */
bool wp_processor_record_has(pid_t tid, const struct wp_registers *registers, long own_tid) {
    enum { TID_IN_RECORD = 0xd0, SMALLEST = 0x600, LARGEST = 0xa00, ALIGNMENT = 16 };
    for (uint64_t size = SMALLEST; size <= LARGEST; size += ALIGNMENT) {
        int32_t recorded;
        if (wp_thread_fetch(tid, registers->thread_pointer - size + TID_IN_RECORD, &recorded,
                            sizeof recorded) &&
            recorded == own_tid)
            return true;
    }
    return false;
}

uint64_t wp_processor_send(pid_t tid, const struct wp_registers *registers, bool repeats,
                           const struct wp_stub_errand *errand, uint64_t entry) {
    struct user_regs_struct back = registers->all, next = back;
    struct wp_return_frame frame;
    if (repeats) {
        back.regs[0] = registers->call.arguments[0];
        back.pc -= WP_CALL_INSTRUCTION_SIZE;
    }
    size_t size = wp_return_frame_fill(&frame, tid, &back);
    struct head head = {*errand, repeats && registers->result == -WP_AGAIN_WITH_TIME_LEFT};
    memcpy(frame.unread, &head, sizeof head);
    next.sp = (next.sp - size) & -(uint64_t)16;
    next.pc = entry;
    next.regs[0] = 0; /* not a result for which the kernel would go back an instruction */
    next.pstate &= ~(uint64_t)BRANCH_TYPE;
    bool is_sent = size && wp_thread_put(tid, next.sp, &frame, size) &&
                   wp_register_set_put(tid, NT_PRSTATUS, &next, sizeof next);
    return is_sent ? next.sp : 0;
}

/* The stub needs no vector, so it goes on unharmed if we are killed in between. */
void wp_processor_put_back(pid_t tid, const struct wp_registers *registers, uint64_t errand) {
    struct wp_return_frame frame;
    if (!wp_thread_fetch(tid, errand, &frame, WP_RETURN_FRAME_LEAST))
        return;
    struct user_fpsimd_struct vectors = {.fpsr = frame.status, .fpcr = frame.control};
    memcpy(vectors.vregs, frame.vectors, sizeof vectors.vregs);
    if (wp_register_set_put(tid, NT_FPREGSET, &vectors, sizeof vectors))
        wp_registers_set(tid, registers);
}

#endif
