#include "reader/leaks/registers.h"

#if defined WP_FINISHES_CALLS && defined __x86_64__

#include <sys/ptrace.h>

bool wp_registers_get(pid_t tid, struct wp_registers *registers) {
    struct user_regs_struct r;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &r))
        return false;
    *registers = (struct wp_registers){
        .call = {(long)r.orig_rax, {r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9}, r.rsp, r.rip},
        .result = (int64_t)r.rax,
        .thread_pointer = r.fs_base,
        .all = r};
    return true;
}

bool wp_registers_set(pid_t tid, const struct wp_registers *registers) {
    const uint64_t *arguments = registers->call.arguments;
    struct user_regs_struct r = registers->all;
    r.rdi = arguments[0], r.rsi = arguments[1], r.rdx = arguments[2], r.r10 = arguments[3];
    r.rax = (uint64_t)registers->result;
    r.rsp = registers->call.stack;
    r.rip = registers->call.pc;
    return !ptrace(PTRACE_SETREGS, tid, NULL, &r);
}

bool wp_registers_leave_way_back(pid_t tid, const struct wp_registers *registers, uint64_t stack) {
    return (void)tid, (void)registers, (void)stack, true;
}

#endif
