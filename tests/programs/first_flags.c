/* first_flags: uses the API with the values that the first release's header gave its groups. */
#include <errno.h>
#include <wickprof.h>

#include "support/program.h"

enum { HEAP = 0x1e, DEFAULT = 0x1ff, ALL = 0x7ff };

static void start_and_stop(uint32_t asked, uint32_t expected) {
    CHECK(!wick_start(asked) && wick_running() == expected);
    CHECK(wick_stop(0) == -EALREADY);
    CHECK(!wick_stop(expected) && !wick_running());
    CHECK(wick_stop(ALL) == -EALREADY);
}

int main(void) {
    if (wick_running()) { /* by itself, with the newer types */
        CHECK(!wick_stop(DEFAULT) && !wick_running());
        CHECK(!wick_set("heap_rate", "4096") && !wick_set("max_depth", "32"));
    }
    if (wick_start(HEAP) == -ENOTSUP)
        return puts("no heap") < 0;
    CHECK(!wick_stop(HEAP));
    start_and_stop(0, DEFAULT);
    start_and_stop(DEFAULT, DEFAULT);
    start_and_stop(HEAP, HEAP);
    start_and_stop(ALL, ALL);
    CHECK(!wick_set("types", "heap"));
    start_and_stop(0, HEAP);
    CHECK(!wick_set("types", "all"));
    start_and_stop(0, ALL);
    return puts("ok") < 0;
}
