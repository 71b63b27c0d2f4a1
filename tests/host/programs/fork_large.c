/* Forks with gigabytes of page tables to copy. That takes longer than a sampling period, and the
 * kernel starts a fork again when a signal comes. */
#include "host.h"

int main(void) {
    size_t size = (size_t)4 << 30;
    volatile char *memory = map_memory(size, PROT_READ | PROT_WRITE);
    madvise((void *)memory, size, MADV_NOHUGEPAGE);
    memory[0] = 1;
    /* Reading maps the zero page everywhere, which takes no memory. */
    if (madvise((void *)memory, size, MADV_POPULATE_READ))
        for (size_t i = 0; i < size; i += 4096)
            (void)memory[i];
    alarm(60);
    for (int i = 0; i < 3; i++) {
        pid_t child = fork();
        if (!child)
            _exit(0);
        CHECK(!wait_status(child));
        work(200 * MS);
    }
    return ok();
}
