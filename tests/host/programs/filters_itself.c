/* filters_itself HOW [COMMAND...]: installs a seccomp filter that kills, and works under it.
 *
 *   strict      the kernel's strict mode           few     allows only what this program calls
 *   ours        forbids what a profiler calls, then forks, starts a thread and runs COMMAND
 *   timers      forbids timer_create, and becomes COMMAND */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "host.h"

static void install(const long *calls, size_t count, bool allows_them) {
    struct sock_filter rules[64] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
    for (size_t i = 0; i < count; i++)
        rules[1 + i] =
            (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i], count - i, 0);
    rules[count + 1] = (struct sock_filter)BPF_STMT(
        BPF_RET | BPF_K, allows_them ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_ALLOW);
    rules[count + 2] = (struct sock_filter)BPF_STMT(
        BPF_RET | BPF_K, allows_them ? SECCOMP_RET_ALLOW : SECCOMP_RET_KILL_PROCESS);
    struct sock_fprog filter = {count + 3, rules};
    CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    CHECK(!syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter));
}

/* With no call for a clock or for memory. */
static void work_quietly(void) {
    for (int i = 0; i < 20000; i++) {
        host_allocate(1000);
        spin(5000);
    }
    CHECK(write(STDOUT_FILENO, "ok\n", 3) == 3);
}

static void *run(void *unused) {
    work(50 * MS);
    return unused;
}

int main(int argc, char **argv) {
    static const long few[] = {SYS_write, SYS_exit_group}, timers[] = {SYS_timer_create};
    static const long ours[] = {
        SYS_timer_create,     SYS_timer_settime, SYS_timer_delete, SYS_memfd_create, SYS_socket,
        SYS_sendmsg,          SYS_prctl,         SYS_sigaltstack,  SYS_tgkill,       SYS_getcwd,
        SYS_process_vm_readv, SYS_ppoll,         SYS_close_range};
    CHECK(argc > 1);
    work(30 * MS);
    if (!strcmp(argv[1], "strict")) {
        CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT));
        work_quietly();
        syscall(SYS_exit, 0);
    } else if (!strcmp(argv[1], "few")) {
        install(few, COUNT(few), true);
        work_quietly();
    } else if (!strcmp(argv[1], "timers")) {
        install(timers, COUNT(timers), false);
        CHECK(!execvp(argv[2], argv + 2));
    } else {
        install(ours, COUNT(ours), false);
        run_threads(2, run);
        pid_t child = fork();
        if (!child)
            CHECK(!run(NULL) && !execvp(argv[2], argv + 2));
        CHECK(!wait_status(child));
        return ok();
    }
}
