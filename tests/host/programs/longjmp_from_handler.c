/* A fast timer's handler jumps out of computing and out of waits, as a shell's or an interpreter's
 * does. Whatever it interrupts is never resumed. */
#include <semaphore.h>
#include <setjmp.h>
#include <sys/time.h>

#include "host.h"

static sigjmp_buf top;

static void jump(int number) {
    siglongjmp(top, number);
}

int main(void) {
    static sem_t never;
    static volatile int jumps;
    CHECK(!sem_init(&never, 0, 0));
    handle(SIGALRM, jump, 0);
    change_mask(SIG_BLOCK, SIGALRM);
    CHECK(!setitimer(ITIMER_REAL, &(struct itimerval){{0, 137}, {0, 137}}, NULL));
    sigsetjmp(top, 1);
    if (++jumps < 2000) {
        change_mask(SIG_UNBLOCK, SIGALRM);
        CHECK(jumps % 8 || !sem_wait(&never));
        spin(INT64_MAX);
    }
    work(300 * MS);
    return ok();
}
