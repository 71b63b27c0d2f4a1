/* Marks regions with wickprof_region.h. It is valid C and C++. */
#include <wickprof_region.h>

#include "support/program.h"

#define ALLOCATOR(name)                                                                            \
    SITE void name(void) {                                                                         \
        free(used(malloc(64 << 20)));                                                              \
    }
ALLOCATOR(in_outer)
ALLOCATOR(in_inner)
ALLOCATOR(between)
ALLOCATOR(in_last)

int main(void) {
    {
        WICK_REGION("outer");
        in_outer();
        WICK_REGION("../inner %p");
        in_inner();
    }
    between();
    struct wick_region region;
    CHECK(!wick_region_begin(&region, "last"));
    in_last();
    CHECK(!wick_region_end(&region) && wick_region_end(&region) == -EINVAL);

    char long_name[300] = "";
    memset(long_name, 'a', sizeof long_name - 1);
    CHECK(wick_region_begin(&region, (const char *)used(long_name)) == -ENAMETOOLONG);
    CHECK(wick_region_begin(&region, "") == -EINVAL);
    CHECK(!chdir("/proc"));
    WICK_REGION("unwritable");
    return 0;
}
