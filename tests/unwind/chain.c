/* main calls outer, which calls inner. builds.c compiles it in many ways, and in two parts. */
#include <ucontext.h>

#include "support/program.h"

void outer(void);
int tiny(int value);

#ifdef CALLEES

int tiny(int value) {
    return value + 1;
}

/* Nothing returns, so only a table leads out of these. */
__attribute__((noreturn)) SITE void inner(void) {
    used(malloc(12345));
    exit(0);
}

void outer(void) {
    used((char[100]){0});
    inner();
}

#else

void spin_bare(long turns);

#ifdef __x86_64__
__asm__(".text; .globl spin_bare; spin_bare: push %rbx; mov %rdi, %rbx\n"
        "1: dec %rbx; jnz 1b; pop %rbx; ret");
#endif

SITE void call_assembly(void) {
#ifdef __x86_64__
    for (int64_t end = thread_cpu() + 100 * MS; thread_cpu() < end;)
        spin_bare(1000000);
#endif
}

SITE void call_through_plt(void) {
    for (int64_t end = thread_cpu() + 200 * MS; thread_cpu() < end;)
        for (int i = 0; i < 100000;)
            i = tiny(i);
}

SITE void task(void) {
    used(malloc(12345));
}

static void run_coroutine(void) {
    static ucontext_t home, fiber;
    static char stack[1 << 16];
    CHECK(!getcontext(&fiber));
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber.uc_link = &home;
    makecontext(&fiber, task, 0);
    CHECK(!swapcontext(&home, &fiber));
}

int main(int argc, char **argv) {
    const char *what = argc > 1 ? argv[1] : "";
    name_thread("working");
    if (!strcmp(what, "assembly"))
        call_assembly();
    else if (!strcmp(what, "plt"))
        call_through_plt();
    else if (!strcmp(what, "coroutine"))
        run_coroutine();
    else
        outer();
    name_thread("exiting");
}

#endif
