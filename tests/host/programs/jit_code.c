/* Runs generated code that has no unwind table, with all sorts of values in the frame register. */
#include "generated_code.h"

static void callback(void) {
    host_allocate(20000);
}

int main(void) {
    char *reserved = map_memory(65536, PROT_NONE);
    long loop[2] = {(long)loop, (long)main};
    const long values[] = {0, 42, -1, (long)reserved + 64, (long)loop, 0x7000deadb000};
    FOR_A_WHILE {
        generated_fn *function = generate();
        for (size_t i = 0; i < COUNT(values); i++)
            CHECK(function(values[i], callback, 100000) == values[i]);
        munmap(function, sizeof code);
    }
    return ok();
}
