/* loads_wickprof LIBRARY: gets wickprof through dlopen, which is too late for its hooks. */
#include <dlfcn.h>
#include <wickprof.h>

#include "support/program.h"

#define CALL(name) ((__typeof__(name) *)dlsym(library, #name))

SITE void hot_loop(void) {
    burn(200 * MS);
}

int main(int argc, char **argv) {
    void *library = dlopen(argv[argc - 1], RTLD_NOW);
    CHECK(library);
    const uint32_t hooked[] = {WICK_HEAP, WICK_MUTEX, WICK_BLOCK, WICK_DEFAULT};
    for (size_t i = 0; i < COUNT(hooked); i++) {
        CHECK(CALL(wick_start)(hooked[i]) == -ENOTSUP && !CALL(wick_running)());
        puts(CALL(wick_last_error)());
    }
    CHECK(!CALL(wick_start)(WICK_CPU));
    hot_loop();
    CHECK(!CALL(wick_dump)("cpu.pb.gz"));
    CHECK(!dlclose(library)); /* with its timer still running */
    hot_loop();
}
