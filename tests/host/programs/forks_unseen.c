/* Makes a child with clone(), which no hook sees. The pages that it maps first must stay its own.
 */
#include <sched.h>

#include "host.h"

static int child_main(void *unused) {
    static char *pages[2000];
    for (size_t i = 0; i < COUNT(pages); i++)
        *(pages[i] = map_memory(1, PROT_READ | PROT_WRITE)) = 1;
    host_allocate(16 << 20);
    work(30 * MS);
    for (size_t i = 0; i < COUNT(pages); i++)
        CHECK(*pages[i] == 1);
    return unused != NULL;
}

int main(void) {
    enum { STACK_SIZE = 1 << 20 };
    char *stack = map_memory(STACK_SIZE, PROT_READ | PROT_WRITE);
    CHECK(!wait_status(clone(child_main, stack + STACK_SIZE, SIGCHLD, NULL)));
    return ok();
}
