/* Has the kernel kill it for debuggers' system calls, as service managers' filters do, then works
 * in threads and on a stack that is no thread's. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "host.h"

#define FORBID(call)                                                                               \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1),                                         \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)

static void coroutine(void) {
    work(100 * MS);
}

static void *run(void *unused) {
    ucontext_t caller, callee;
    CHECK(!getcontext(&callee));
    callee.uc_stack =
        (stack_t){.ss_sp = map_memory(65536, PROT_READ | PROT_WRITE), .ss_size = 65536};
    callee.uc_link = &caller;
    makecontext(&callee, coroutine, 0);
    CHECK(!swapcontext(&caller, &callee));
    work(100 * MS);
    return unused;
}

int main(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        FORBID(ptrace),
        FORBID(process_vm_readv),
        FORBID(perf_event_open),
        FORBID(mincore),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {COUNT(rules), rules};
    CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) || errno == EINVAL);
    run_threads(2, run);
    return ok();
}
