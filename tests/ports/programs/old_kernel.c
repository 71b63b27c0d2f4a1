/* old_kernel COMMAND...: runs it on a kernel that refuses, as Linux 4.18 would, what came later. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    FIRST_NEW_CALL = 424,
    FIRST_NEW_ADVICE = 20,
    PEER_PIDFD = 77,
    PAGEMAP_IOCTLS = 'f' << 8, /* PAGEMAP_SCAN is 16, and PROCMAP_QUERY is 17 */
    PIDFD_INFO = 0xff0b,
};

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define UNLESS(test, value, skipped) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, 0, skipped)
#define ANSWER(error) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (error))

/* By the low 16 bits of an argument. */
#define RULE(call, argument, test, value, error)                                                   \
    LOAD(nr), UNLESS(BPF_JEQ, call, 4), LOAD(args[argument]),                                      \
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, 0xffff), UNLESS(test, value, 1), ANSWER(error)

int main(int count, char **arguments) {
    struct sock_filter rules[] = {
        LOAD(nr),
        UNLESS(BPF_JGE, FIRST_NEW_CALL, 1),
        ANSWER(ENOSYS),
        RULE(SYS_madvise, 2, BPF_JGE, FIRST_NEW_ADVICE, EINVAL),
        RULE(SYS_getsockopt, 2, BPF_JEQ, PEER_PIDFD, ENOPROTOOPT),
        RULE(SYS_ioctl, 1, BPF_JEQ, PAGEMAP_IOCTLS | 16, ENOTTY),
        RULE(SYS_ioctl, 1, BPF_JEQ, PAGEMAP_IOCTLS | 17, ENOTTY),
        RULE(SYS_ioctl, 1, BPF_JEQ, PIDFD_INFO, ENOTTY),
        /* Hides this filter, for which wickprof would keep away from those calls. */
        RULE(SYS_prctl, 0, BPF_JEQ, PR_GET_SECCOMP, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    if (count > 1 && !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
        !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
        execvp(arguments[1], arguments + 1);
    perror("old_kernel");
    return 127;
}
