/* Throws through shallow and deep stacks in four threads, calls backtrace, counts destructors. */
#include <atomic>
#include <execinfo.h>
#include <stdexcept>
#include <string>

#include "host.h"

static std::atomic<long> alive;

struct Guard {
    Guard() {
        ++alive;
    }
    Guard(const Guard &) {
        ++alive;
    }
    ~Guard() {
        --alive;
    }
};

struct Error : std::runtime_error {
    using std::runtime_error::runtime_error;
    Guard guard;
};

SITE void descend(int depth) {
    Guard guard;
    void *frames[8];
    if (depth > 0) {
        descend(depth - 1);
    } else if (backtrace(frames, 8) >= 3) {
        host_allocate(20000);
        throw Error(std::string(300, 'x'));
    }
}

static void *run(void *number) {
    static const int depths[] = {1, 8, 40, 5000};
    FOR_A_WHILE {
        try {
            descend(depths[reinterpret_cast<size_t>(number)]);
            CHECK(!"thrown");
        } catch (const Error &error) {
            CHECK(strlen(error.what()) == 300);
        }
    }
    return nullptr;
}

int main() {
    run_threads(4, run);
    CHECK(!alive);
    return ok();
}
