/* main ends with pthread_exit. The process must end with its last thread, and flush its output. */
#include "host.h"

static void *run(void *main_thread) {
    join_thread(*(pthread_t *)main_thread);
    work(300 * MS);
    ok();
    return NULL;
}

int main(void) {
    static pthread_t self;
    self = pthread_self();
    work(100 * MS);
    CHECK(!pthread_detach(start_thread(run, &self)));
    pthread_exit(NULL);
}
