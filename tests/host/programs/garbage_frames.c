/* Assembly whose unwind table lies: it says that the frame register leads to the caller, and keeps
 * anything there. On x86-64, more of it spins with garbage in the stack pointer. */
#include "host.h"

void lying_frame(long garbage, void (*callback)(void), long spins);
void stackless(long garbage, long spins);

#if defined(__x86_64__)
__asm__(".text\n"
        "lying_frame: .cfi_startproc\n"
        "  push %rbp; mov %rdi, %rbp\n"
        "  .cfi_def_cfa %rbp, 16; .cfi_offset %rbp, -16\n"
        "1: dec %rdx; jnz 1b\n"
        "  call *%rsi; pop %rbp; ret\n"
        "  .cfi_endproc\n"
        "stackless: .cfi_startproc\n"
        "  xchg %rdi, %rsp\n"
        "1: dec %rsi; jnz 1b\n"
        "  xchg %rdi, %rsp; ret\n"
        "  .cfi_endproc\n");
#else
__asm__(".text\n"
        "lying_frame: .cfi_startproc\n"
        "  stp x29, x30, [sp, -16]!; mov x29, x0\n"
        "  .cfi_def_cfa x29, 16; .cfi_offset x29, -16; .cfi_offset x30, -8\n"
        "1: subs x2, x2, 1; b.ne 1b\n"
        "  blr x1; ldp x29, x30, [sp], 16\n"
        "stackless: ret\n"
        "  .cfi_endproc\n");
#endif

static void callback(void) {
    host_allocate(20000);
}

/* Mapped and readable as far as /proc tells, but past the end of its file. */
static char *map_bus_error(void) {
    char *memory = mmap(NULL, 65536, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);
    CHECK(memory != MAP_FAILED);
    return memory;
}

static void *run(void *unused) {
    long loop[2] = {(long)loop, (long)lying_frame + 8};
    const long values[] = {0,
                           7,
                           -1,
                           -16,
                           INT64_MIN,
                           (long)loop,
                           (long)loop + 3,
                           (long)loop - (7 << 20),
                           (long)loop + (1 << 20),
                           (long)map_memory(65536, PROT_NONE) + 64,
                           (long)map_bus_error() + 64};
    FOR_A_WHILE {
        for (size_t i = 0; i < COUNT(values); i++) {
            lying_frame(values[i], callback, 100000);
            stackless(values[i], 100000);
        }
    }
    return unused;
}

int main(void) {
    pthread_t thread = start_thread(run, NULL);
    run(NULL);
    join_thread(thread);
    return ok();
}
