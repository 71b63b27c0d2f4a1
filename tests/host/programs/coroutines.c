/* Runs on small stacks of its own between guard pages, moves them from thread to thread, and
 * unmaps them. */
#include <ucontext.h>

#include "host.h"

enum { COROUTINES = 4, STACK = 16384, GUARD = 65536 };

static ucontext_t scheduler, coroutines[COROUTINES];

static void coroutine(int number) {
    for (;;) {
        work(2 * MS);
        CHECK(!swapcontext(&coroutines[number], &scheduler));
    }
}

static void *schedule(void *unused) {
    for (int i = 0; i < 3 * COROUTINES; i++)
        CHECK(!swapcontext(&scheduler, &coroutines[i % COROUTINES]));
    return unused;
}

static void create(int number, char *stack) {
    ucontext_t *context = &coroutines[number];
    CHECK(!mprotect(stack, STACK, PROT_READ | PROT_WRITE) && !getcontext(context));
    memset(stack, 0xa5, STACK);
    context->uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK};
    makecontext(context, (void (*)(void))coroutine, 1, number);
}

int main(void) {
    work(MS);
    for (int round = 0; round < 8; round++) {
        char *memory = map_memory((COROUTINES + 2) * GUARD, PROT_NONE);
        for (int i = 0; i < COROUTINES; i++)
            create(i, memory + (i + 1) * GUARD);
        schedule(NULL);
        run_threads(1, schedule);
        munmap(memory, (COROUTINES + 2) * GUARD);
    }
    return ok();
}
