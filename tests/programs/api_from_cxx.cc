/* Uses the header from C++, with a scoped label that an exception leaves. */
#include <stdexcept>
#include <wickprof.h>

#include "support/program.h"

SITE void allocate(size_t size) {
    used(new char[size]);
}

int main() {
    CHECK(!wick_set("heap_rate", "1") && !wick_start(WICK_CPU | WICK_HEAP));
    try {
        WICK_LABEL_SCOPE("stage", "trying");
        allocate(1000);
        throw std::runtime_error("leave");
    } catch (const std::runtime_error &) {
        allocate(10);
    }
    CHECK(!wick_stop(WICK_ALL) && !wick_dump("cxx.pb.gz"));
}
