/* registers WAY: on AArch64, fills every register and checks again and again that none has changed,
 * until SIGTERM. The ways are `spinning`, with scalable vectors, and `sleeping`, `polling` and
 * `writing`, which stay in a system call. It prints "ready", and then "ok". */
#include <signal.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "support/program.h"

#ifdef __aarch64__

struct state {
    uint64_t general[31], flags, rounding, unused;
    uint8_t vectors[32 * 256], predicates[16 * 32];
};

/* Each loads `from`, does its work, and stores the registers in `to`. */
void spin_with(const struct state *from, struct state *to);
void call_with(const struct state *from, struct state *to);

// clang-format off
__asm__(
    ".arch_extension sve\n"
    ".macro each what, base\n"
    "  .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
    "  \\what \\n, \\base\n"
    "  .endr\n"
    ".endm\n"
    ".macro load_x n, base; .if \\n < 31; ldr x\\n, [x30, #8 * \\n]; .endif; .endm\n"
    ".macro store_x n, base; .if \\n < 30; str x\\n, [x30, #8 * \\n]; .endif; .endm\n"
    ".macro load_q n, base; ldr q\\n, [\\base, #16 * \\n]; .endm\n"
    ".macro store_q n, base; str q\\n, [\\base, #16 * \\n]; .endm\n"
    ".macro load_z n, base; ldr z\\n, [\\base, #\\n, mul vl]\n"
    "  .if \\n < 16; ldr p\\n, [x3, #\\n, mul vl]; .endif; .endm\n"
    ".macro store_z n, base; str z\\n, [\\base, #\\n, mul vl]\n"
    "  .if \\n < 16; str p\\n, [x3, #\\n, mul vl]; .endif; .endm\n"
    ".macro keep op\n"
    "  \\op x19, x20, [sp, #16]; \\op x21, x22, [sp, #32]; \\op x23, x24, [sp, #48]\n"
    "  \\op x25, x26, [sp, #64]; \\op x27, x28, [sp, #80]; \\op d8, d9, [sp, #96]\n"
    "  \\op d10, d11, [sp, #112]; \\op d12, d13, [sp, #128]; \\op d14, d15, [sp, #144]\n"
    ".endm\n"
    ".macro with name, kind, work\n"
    "  .text; .globl \\name; .type \\name, %function\n"
    "\\name: .cfi_startproc; stp x29, x30, [sp, #-176]!\n"
    "  .cfi_def_cfa_offset 176; .cfi_offset 29, -176; .cfi_offset 30, -168\n"
    "  keep stp; str x1, [sp, #160]\n"
    "  add x2, x0, #272; add x3, x2, #8192; each load_\\kind, x2\n"
    "  ldp x2, x3, [x0, #248]; msr nzcv, x2; msr fpcr, x3\n"
    "  mov x30, x0; each load_x\n"
    "  \\work\n"
    "  str x30, [sp, #168]; ldr x30, [sp, #160]; each store_x\n"
    "  ldr x1, [sp, #168]; mrs x2, nzcv; mrs x3, fpcr; stp x1, x2, [x30, #240]; str x3, [x30, #256]\n"
    "  add x2, x30, #272; add x3, x2, #8192; each store_\\kind, x2\n"
    "  msr fpcr, xzr; keep ldp; ldp x29, x30, [sp], #176; .cfi_def_cfa_offset 0\n"
    "  .cfi_restore 29; .cfi_restore 30; ret; .cfi_endproc\n"
    ".endm\n"
    ".macro count_down; 1: sub x0, x0, #1; cbnz x0, 1b; .endm\n"
    ".macro enter_kernel; svc #0; .endm\n"
    "with spin_with, z, count_down\n"
    "with call_with, q, enter_kernel\n");
// clang-format on

static volatile sig_atomic_t ends;
static char bytes[1 << 20];

static void on_term(int number) {
    ends = number;
}

static int start_slow_reader(void) {
    int pair[2];
    CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
    if (!fork()) {
        CHECK(!close(pair[0]));
        while (read(pair[1], bytes, sizeof bytes / 16) > 0)
            nap(5 * MS);
        _exit(0);
    }
    return pair[0];
}

int main(int argc, char **argv) {
    static struct state before, after, expected;
    static const struct timespec time = {.tv_nsec = 200 * MS};
    CHECK(argc == 2 && signal(SIGTERM, on_term) != SIG_ERR);
    bool spins = !strcmp(argv[1], "spinning");
    size_t length = spins ? (size_t)prctl(PR_SVE_GET_VL) & 0xffff : 16;
    for (size_t i = 0; i < COUNT(before.general); i++)
        before.general[i] = (i + 1) * 0x0123456789abcdef;
    for (size_t i = 0; i < 32 * length; i++)
        before.vectors[i] = (uint8_t)(i % 251 + 1);
    for (size_t i = 0; spins && i < 2 * length; i++)
        before.predicates[i] = (uint8_t)(i + 1);
    before.flags = 0xa0000000;
    before.rounding = 1 << 22;
    uint64_t *x = before.general, result = 0;
    if (spins)
        x[0] = 10000000;
    else if (!strcmp(argv[1], "sleeping"))
        x[8] = SYS_nanosleep, x[0] = (uintptr_t)&time, x[1] = 0;
    else if (!strcmp(argv[1], "polling"))
        x[8] = SYS_epoll_pwait, x[0] = (uint64_t)epoll_create1(0), x[1] = (uintptr_t)bytes,
        x[2] = 1, x[3] = 200, x[4] = 0;
    else
        x[8] = SYS_write, x[0] = (uint64_t)start_slow_reader(), x[1] = (uintptr_t)bytes,
        x[2] = result = sizeof bytes;
    expected = before;
    expected.general[0] = result;
    CHECK(dprintf(STDOUT_FILENO, "ready\n") > 0);
    while (!ends) {
        (spins ? spin_with : call_with)(&before, &after);
        /* The kernel itself leaves this after any stop in a sleep. */
        if (x[8] == SYS_nanosleep && after.general[8] == SYS_restart_syscall)
            after.general[8] = x[8];
        for (size_t i = 0; !ends && i < COUNT(after.general); i++)
            if (after.general[i] != expected.general[i])
                fprintf(stderr, "x%zu is %#" PRIx64 "\n", i, after.general[i]);
        CHECK(!memcmp(&expected, &after, sizeof after) || ends);
        spin(20 * result); /* no thread is stopped while it sleeps in a write */
    }
    puts("ok");
}

#endif
