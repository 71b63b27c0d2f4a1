/* Allocates in steps that a test sets off by making the files go1 and go2.
 * Built with -DLINKED, it takes an option and its value, and starts the profiler itself. */
#include <wickprof.h>

#include "support/program.h"

enum { BLOCK_SIZE = 64 << 20 }; /* always sampled, and at its own size */

SITE void *first_step(void) {
    return used(malloc(BLOCK_SIZE));
}

SITE void *second_step(void) {
    burn(100 * MS);
    return used(malloc(2 * BLOCK_SIZE));
}

static void step(const char *done, const char *go) {
    FILE *file = fopen(done, "w");
    CHECK(file && !fclose(file));
    AWAIT(!access(go, F_OK));
}

int main(int argc, char **argv) {
#ifdef LINKED
    CHECK(argc == 3 && !wick_set(argv[1], argv[2]) && !wick_start(WICK_DEFAULT));
#endif
    (void)argc, (void)argv;
    free(first_step());
    step("done1", "go1");
#ifdef LINKED
    if (!strcmp(argv[1], "push")) /* what was pushed must not be pushed again */
        CHECK(!wick_stop(WICK_DEFAULT) && !wick_start(WICK_DEFAULT));
#endif
    free(second_step());
    step("done2", "go2");
}
