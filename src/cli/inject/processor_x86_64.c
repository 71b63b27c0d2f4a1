#include "cli/inject/processor.h"

#if WP_CAN_INJECT && defined(__x86_64__)

#include <cpuid.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

/* What the thread has on its stack, at %rbx. The red zone follows. */
struct frame {
    struct wp_stub_errand errand;
    uint64_t registers[15]; /* as in user_regs_struct, from r15 to rdi */
    uint64_t flags, pc;
};

enum { RED_ZONE = 128, DIRECTION_FLAG = 0x400 };

// clang-format off
__asm__(
    /* Offsets in wp_stub_data, the frame and the gate; then the system calls. */
    ".set .LGATE, 8; .set .LERRNO, 16; .set .LCREATE, 24; .set .LDETACH, 32; .set .LATFORK, 40\n"
    ".set .LDLOPEN, 48; .set .LDLSYM, 56; .set .LDLERROR, 64; .set .LTOKEN, 80; .set .LDOOR, 96\n"
    ".set .LMASK, 0; .set .LMEANWHILE, 8; .set .LWAKERS, 16; .set .LUNLESS, 24; .set .LSCRATCH, 32\n"
    ".set .LREGISTERS, 64; .set .LRAX, 144; .set .LPC, 192\n"
    ".set .LIS_CLOSED, 0; .set .LFORKS, 4; .set .LIS_KNOWN, 8\n"
    ".set .Lmmap, 9; .set .Lmunmap, 11; .set .Lsigaction, 13; .set .Lsigprocmask, 14\n"
    ".set .Lnanosleep, 35; .set .Lsocket, 41; .set .Lconnect, 42; .set .Lsendto, 44\n"
    ".set .Lrecvmsg, 47; .set .Lsigpending, 127; .set .Lppoll, 271; .set .Lclose_range, 436\n"
    /* The stack that is borrowed, and every register but AMX's, which the C library leaves alone. */
    ".set .LROOM, 0x40000; .set .LXSAVE_SIZE, 0x4000; .set .LXSAVE_PARTS, 0x800ff\n"
    ".macro wp_call number; mov $.L\\number, %eax; syscall; .endm\n"
    ".macro wp_set value, register; push $(\\value); pop %\\register; .endm\n"
    ".pushsection .rodata\n"
    ".globl wp_stub_start, wp_stub_start_thread, wp_stub_end\n"
    ".hidden wp_stub_start, wp_stub_start_thread, wp_stub_end\n"
    "wp_stub_start: .Ldata: .zero 128\n"

    /* Starts a thread, and goes back. %rbx is the frame. */
    "wp_stub_start_thread:\n"
    "  xor %edi, %edi; lea .LMEANWHILE(%rbx), %rsi; call .Lchange_mask\n"
    "  xor %edi, %edi; mov $.LROOM, %esi; wp_set 3, rdx; wp_set 0x22, r10; wp_set -1, r8\n"
    "  xor %r9d, %r9d; wp_call mmap\n"
    "  test %rax, %rax; js .Lwait\n"
    "  mov %rax, %rbp; lea .LROOM - .LXSAVE_SIZE(%rbp), %rsp\n"
    "  mov $.LXSAVE_PARTS, %eax; xor %edx, %edx; xsave64 (%rsp)\n"
    "  call *.Ldata + .LERRNO(%rip); mov %rax, %r12; mov (%rax), %r13d\n"
    "  mov %rbp, %rdi; xor %esi, %esi; lea .Lload(%rip), %rdx; call *.Ldata + .LCREATE(%rip)\n"
    "  mov %r13d, (%r12)\n"
    "  mov $.LXSAVE_PARTS, %eax; xor %edx, %edx; xrstor64 (%rsp)\n"
    "  mov %rbx, %rsp\n"
    "  mov %rbp, %rdi; mov $.LROOM, %esi; wp_call munmap\n"
    /* Waits for the tracer to put it back into its call: see wp_stopped_thread_bring_back. */
    ".Lwait:\n"
    "  xor %edi, %edi; xor %esi, %esi; lea .LSCRATCH(%rbx), %rdx; xor %r10d, %r10d; wp_call ppoll\n"
    /* Without one, a signal that has come meanwhile must still end the interrupted call. */
    "  lea .LSCRATCH(%rbx), %rdi; wp_set 8, rsi; wp_call sigpending\n"
    "  mov .LSCRATCH(%rbx), %rbp; and .LWAKERS(%rbx), %rbp\n"
    "1: bsf %rbp, %rdi; jz 2f\n"
    "  btr %rdi, %rbp; inc %edi\n"
    "  xor %esi, %esi; lea .LSCRATCH(%rbx), %rdx; wp_set 8, r10; wp_call sigaction\n"
    "  cmpq $1, (%rdx); jbe 1b\n"
    "  mov 8(%rdx), %eax; test %eax, .LUNLESS(%rbx); jnz 1b\n"
    "  movq $-4, .LRAX(%rbx); addq $2, .LPC(%rbx)\n"
    "2: wp_set 2, rdi; lea .LMASK(%rbx), %rsi; call .Lchange_mask\n"
    "  add $.LREGISTERS, %rsp\n"
    "  .irp name, r15, r14, r13, r12, rbp, rbx, r11, r10, r9, r8, rax, rcx, rdx, rsi, rdi\n"
    "  pop %\\name\n"
    "  .endr\n"
    "  popfq; ret $128\n"
    ".Lchange_mask:\n"
    "  xor %edx, %edx; wp_set 8, r10; wp_call sigprocmask; ret\n"

    /* The new thread. With no descriptors but its own, the socket is 0 and the library is 1. */
    ".Lload:\n"
    "  push %rbx; add $-128, %rsp; mov %rsp, %rbx\n"
    "  mov %fs:0x10, %rdi; call *.Ldata + .LDETACH(%rip)\n"
    "  xor %edi, %edi; or $-1, %esi; wp_set 2, rdx; wp_call close_range\n"
    "  test %eax, %eax; jnz .Lgive_up\n"
    "  wp_set 1, rdi; wp_set 5, rsi; xor %edx, %edx; wp_call socket\n"
    "  mov %eax, %edi; lea .Ldata + .LDOOR(%rip), %rsi; wp_set 28, rdx; wp_call connect\n"
    /* An iovec and a msghdr, for the greeting at %rbx and one descriptor after it. */
    "  push $80; push %rbx; mov %rsp, %rcx; lea 80(%rbx), %rax\n"
    "  push $0; push $24; push %rax; push $1; push %rcx; push $0; push $0\n"
    "  mov %rsp, %rsi; xor %edx, %edx; wp_call recvmsg\n"
    "  mov %rbx, %rsp\n"
    "  cmp $80, %eax; jne .Lgive_up\n"
    "  mov %rbx, %rdi; lea .Ldata + .LTOKEN(%rip), %rsi; wp_set 16, rcx; repe cmpsb; jne .Lgive_up\n"
    "  mov .Ldata + .LGATE(%rip), %rax; btsl $0, .LIS_KNOWN(%rax); jc 1f\n"
    "  lea .Lbefore_fork(%rip), %rdi; lea .Lin_parent(%rip), %rsi; lea .Lin_child(%rip), %rdx\n"
    "  xor %ecx, %ecx; call *.Ldata + .LATFORK(%rip)\n"
    "1: call .Lclose_gate\n"
    "  lea 16(%rbx), %rdi; wp_set 2, rsi; call *.Ldata + .LDLOPEN(%rip)\n"
    "  test %rax, %rax; jz 3f\n"
    "  mov %rax, %rdi; lea 48(%rbx), %rsi; call *.Ldata + .LDLSYM(%rip)\n"
    "  test %rax, %rax; jz 3f\n"
    "  call .Lopen_gate\n"
    "  xor %edi, %edi; lea .Lclose_gate(%rip), %rsi; lea .Lopen_gate(%rip), %rdx; call *%rax\n"
    ".Lgive_up:\n"
    "  sub $-128, %rsp; pop %rbx; ret\n"
    /* The answer is the loader's complaint. Wording it takes locks too. */
    "3: call *.Ldata + .LDLERROR(%rip); call .Lopen_gate\n"
    "  test %rax, %rax; jz .Lgive_up\n"
    "  mov %rax, %rsi; xor %edx, %edx\n"
    "4: inc %edx; cmpb $0, (%rsi, %rdx); jne 4b\n"
    "  xor %edi, %edi; mov $0x4000, %r10d; xor %r8d, %r8d; wp_call sendto\n"
    "  jmp .Lgive_up\n"

    /* The gate of store/visit.h. Either side waits for a thousand naps at most. */
    ".Lnap:\n"
    "  push $1000000; push $0; mov %rsp, %rdi; xor %esi, %esi; wp_call nanosleep\n"
    "  pop %rax; pop %rax; dec %edx; ret\n"
    ".Lclose_gate:\n"
    "  mov .Ldata + .LGATE(%rip), %r8; mov $1000, %edx; lock orl $1, .LIS_CLOSED(%r8)\n"
    "1: call .Lnap; jz 2f\n"
    "  cmpl $0, .LFORKS(%r8); jg 1b\n"
    "2: ret\n"
    ".Lbefore_fork:\n"
    "  mov .Ldata + .LGATE(%rip), %r8; mov $1000, %edx\n"
    "1: lock incl .LFORKS(%r8); cmpl $0, .LIS_CLOSED(%r8); je 2b\n"
    "  lock decl .LFORKS(%r8); call .Lnap; jnz 1b\n"
    "  call .Lopen_gate; jmp 1b\n"
    ".Lin_parent:\n"
    "  mov .Ldata + .LGATE(%rip), %r8; lock decl .LFORKS(%r8); ret\n"
    ".Lin_child:\n"
    "  mov .Ldata + .LGATE(%rip), %r8; andl $0, .LFORKS(%r8)\n"
    ".Lopen_gate:\n"
    "  mov .Ldata + .LGATE(%rip), %r8; andl $0, .LIS_CLOSED(%r8); ret\n"
    "wp_stub_end:\n"
    ".popsection\n");
// clang-format on

const char *wp_processor_lack(void) {
    unsigned a, b, c = 0, d;
    __get_cpuid(1, &a, &b, &c, &d);
    return c & bit_OSXSAVE ? NULL : "XSAVE";
}

void wp_processor_dwarf_registers(const struct wp_registers *registers,
                                  uint64_t values[static WP_DWARF_REGISTERS]) {
    const struct user_regs_struct *r = &registers->all;
    const uint64_t ordered[] = {r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi,
                                r->rbp, r->rsp, r->r8,  r->r9,  r->r10, r->r11,
                                r->r12, r->r13, r->r14, r->r15, r->rip};
    memcpy(values, ordered, sizeof ordered);
}

uint64_t wp_processor_unsigned(uint64_t word) {
    return word;
}

bool wp_processor_is_in_call(pid_t tid, const struct wp_registers *registers) {
    return (void)tid, registers->call.number >= 0;
}

bool wp_processor_record_has(pid_t tid, const struct wp_registers *registers, long own_tid) {
    enum { TID_IN_RECORD = 0x2d0 };
    int32_t recorded;
    return wp_thread_fetch(tid, registers->thread_pointer + TID_IN_RECORD, &recorded,
                           sizeof recorded) &&
           recorded == own_tid;
}

uint64_t wp_processor_send(pid_t tid, const struct wp_registers *registers, bool repeats,
                           const struct wp_stub_errand *errand, uint64_t entry) {
    static const char room_for_calls[32];
    struct user_regs_struct back = registers->all, next = back;
    if (repeats) {
        back.rax =
            registers->result == -WP_AGAIN_WITH_TIME_LEFT ? SYS_restart_syscall : back.orig_rax;
        back.rip -= WP_CALL_INSTRUCTION_SIZE;
    }
    struct frame frame = {*errand, .flags = back.eflags, .pc = back.rip};
    memcpy(frame.registers, &back, sizeof frame.registers);
    next.rsp = next.rbx = next.rsp - RED_ZONE - sizeof frame;
    next.rip = entry;
    next.orig_rax = (uint64_t)-1;
    next.eflags &= ~(uint64_t)DIRECTION_FLAG;
    bool is_sent = wp_thread_put(tid, next.rsp - sizeof room_for_calls, room_for_calls,
                                 sizeof room_for_calls) &&
                   wp_thread_put(tid, next.rsp, &frame, sizeof frame) &&
                   !ptrace(PTRACE_SETREGS, tid, 0, &next);
    return is_sent ? next.rsp : 0;
}

void wp_processor_put_back(pid_t tid, const struct wp_registers *registers, uint64_t errand) {
    (void)errand;
    wp_registers_set(tid, registers);
}

#endif
