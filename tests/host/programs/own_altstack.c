/* Has no alternate signal stack until it sets one; works on it, survives a stack overflow with it,
 * and takes it away again. */
#include <setjmp.h>

#include "host.h"

enum { SIZE = 65536 };

static _Thread_local char *handler_frame;
static _Thread_local sigjmp_buf recovery;

static void work_in_handler(int number) {
    (void)number;
    handler_frame = __builtin_frame_address(0);
    work(50 * MS);
}

static void recover(int number) {
    siglongjmp(recovery, number);
}

SITE void overflow(size_t depth) {
    char frame[256];
    if (used((void *)depth))
        overflow(depth + 1);
    used(frame);
}

static void expect_no_altstack(void) {
    stack_t stack;
    CHECK(!sigaltstack(NULL, &stack) && stack.ss_flags == SS_DISABLE);
    /* So even an SA_ONSTACK handler runs on the thread's stack, and may use all of it. */
    raise(SIGUSR1);
    CHECK((size_t)((char *)__builtin_frame_address(0) - handler_frame) < SIZE);
}

static void *run(void *unused) {
    expect_no_altstack();
    stack_t own = {.ss_sp = map_memory(SIZE, PROT_READ | PROT_WRITE), .ss_size = SIZE}, seen;
    CHECK(!sigaltstack(&own, &seen) && seen.ss_flags == SS_DISABLE);
    CHECK(!sigaltstack(NULL, &seen) && seen.ss_sp == own.ss_sp && seen.ss_size == SIZE);
    raise(SIGUSR1);
    CHECK((size_t)(handler_frame - (char *)own.ss_sp) < SIZE);
    if (!sigsetjmp(recovery, 1))
        overflow(1);
    CHECK(!sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL));
    munmap(own.ss_sp, SIZE);
    expect_no_altstack();
    work(50 * MS);
    return unused;
}

int main(void) {
    handle(SIGUSR1, work_in_handler, SA_ONSTACK);
    handle(SIGSEGV, recover, SA_ONSTACK);
    run_threads(2, run);
    return ok();
}
