/* Takes thousands of SIGSEGVs on purpose, and must get no other. */
#include "host.h"

enum { SIZE = 65536 };

static char *volatile page;
static volatile long faults;

static void unprotect(int number, siginfo_t *info, void *context) {
    (void)number, (void)context;
    CHECK(info->si_addr == page && !mprotect(page, SIZE, PROT_READ | PROT_WRITE));
    spin(20000);
    faults++;
}

int main(void) {
    struct sigaction action = {.sa_sigaction = unprotect, .sa_flags = SA_SIGINFO}, old;
    CHECK(!sigaction(SIGSEGV, &action, &old) && old.sa_handler == SIG_DFL);
    page = map_memory(SIZE, PROT_NONE);
    long writes = 0;
    FOR_A_WHILE {
        CHECK(!mprotect(page, SIZE, PROT_NONE));
        *(volatile char *)page = 1;
        CHECK(faults == ++writes);
        host_allocate(5000);
    }
    return ok();
}
