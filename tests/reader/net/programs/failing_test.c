/* A Criterion test that fails, and one that is not profiled. */
#include <criterion/criterion.h>
#include <wickprof_region.h>

#include "support/program.h"

Test(suite, fails, WICK_PROFILED) {
    free(used(malloc(64 << 20)));
    cr_assert(false);
}

Test(suite, plain) {
    cr_assert(!wick_running());
}
