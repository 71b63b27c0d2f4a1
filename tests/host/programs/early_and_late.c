/* Allocates, locks and starts a thread before any library's constructor has run, and does it all
 * again in exit handlers and destructors. */
#include "host.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *early_block;
static pthread_t early_thread;
static atomic_bool in_main;

static void *run(void *unused) {
    CHECK(!pthread_mutex_lock(&lock));
    work(10 * MS);
    CHECK(!pthread_mutex_unlock(&lock));
    return unused;
}

static void *work_once_in_main(void *unused) {
    AWAIT(in_main);
    work(300 * MS);
    return unused;
}

static void before_constructors(void) {
    early_block = realloc(used(calloc(1, 100)), 1 << 20);
    handle(SIGPROF, SIG_IGN, 0);
    early_thread = start_thread(work_once_in_main, NULL);
    run(NULL);
}
__attribute__((section(".preinit_array"), used)) static void (*early)(void) = before_constructors;

static void during_exit(void) {
    run_threads(2, run);
}

__attribute__((destructor)) static void last(void) {
    during_exit();
    free(early_block);
    ok();
}

int main(void) {
    CHECK(early_block && handler_of(SIGPROF) == SIG_IGN && !atexit(during_exit));
    in_main = true;
    work(100 * MS);
    join_thread(early_thread);
}
