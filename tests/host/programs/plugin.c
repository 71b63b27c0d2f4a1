/* Built twice, as first.so and second.so: the same layout with other names and other frame sizes,
 * so that what a profiler remembers of one is wrong for the other. */
#include "support/program.h"

#ifndef PLUGIN
#define PLUGIN first
#define FRAME 512
#endif

#define JOIN(a, b) a##b
#define NAMED(name) JOIN(name, _work)

static _Thread_local char dynamic_tls[4096];

SITE void NAMED(PLUGIN)(int64_t nanos) {
    char frame[FRAME] = {0};
    used(frame);
    used(dynamic_tls);
    for (int i = 0; i < 100; i++)
        free(used(malloc(100000)));
    burn(nanos);
}

void plugin_run(int64_t nanos) {
    NAMED(PLUGIN)(nanos);
}
