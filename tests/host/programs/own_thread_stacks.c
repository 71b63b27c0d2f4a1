/* Gives its threads stacks of its own, works near their ends, and unmaps them after each join. */
#include "host.h"

enum { SIZE = 256 << 10, GUARD = 65536, SPARE = 4096 };

static void *run(void *bottom) {
    char filler[(char *)__builtin_frame_address(0) - (char *)bottom - SPARE];
    used(filler);
    work(10 * MS);
    used(filler);
    return NULL;
}

int main(void) {
    work(MS);
    for (int round = 0; round < 40; round++) {
        char *memory = map_memory(GUARD + SIZE, PROT_NONE), *bottom = memory + GUARD;
        pthread_attr_t attributes;
        pthread_t thread;
        CHECK(!mprotect(bottom, SIZE, PROT_READ | PROT_WRITE));
        CHECK(!pthread_attr_init(&attributes) && !pthread_attr_setstack(&attributes, bottom, SIZE));
        CHECK(!pthread_create(&thread, &attributes, run, bottom));
        join_thread(thread);
        munmap(memory, GUARD + SIZE);
    }
    return ok();
}
