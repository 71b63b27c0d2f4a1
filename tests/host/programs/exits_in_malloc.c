/* Calls exit from a signal handler that has interrupted malloc with its lock held. */
#include <malloc.h>

#include "host.h"

static void leave(int number) {
    (void)number;
    exit(write(STDOUT_FILENO, "ok\n", 3) !=
         3); /* NOLINT(*signal-handler,*sig30-c): hosts do this */
}

static void *idle(void *unused) {
    pause();
    return unused;
}

/* malloc_stats prints while it holds the lock, and printing to this raises the signal. */
static ssize_t interrupt(void *cookie, const char *text, size_t size) {
    (void)cookie, (void)text;
    return raise(SIGUSR1) ?: (ssize_t)size;
}

int main(void) {
    start_thread(idle, NULL); /* with one thread, malloc takes no lock */
    work(20 * MS);
    handle(SIGUSR1, leave, 0);
    CHECK(stderr = fopencookie(NULL, "w", (cookie_io_functions_t){.write = interrupt}));
    CHECK(!setvbuf(stderr, NULL, _IONBF, 0));
    malloc_stats();
    return 1;
}
