/* C++ for a C host: operator new, a new_handler, bad_alloc and an exception. */
#include <new>
#include <stdexcept>
#include <vector>

#include "support/program.h"

static int handler_calls;

static void give_up_on_third_call() {
    if (++handler_calls == 3)
        std::set_new_handler(nullptr);
}

static bool refuses(size_t size) {
    handler_calls = 0;
    std::set_new_handler(give_up_on_third_call);
    try {
        operator delete(used(operator new(size)));
    } catch (const std::bad_alloc &) {
        return handler_calls == 3 && !used(operator new[](size, std::nothrow));
    }
    return false;
}

extern "C" void plugin_run(int64_t nanos) {
    for (int64_t end = thread_cpu() + nanos; thread_cpu() < end;) {
        CHECK(refuses((size_t)used((void *)(SIZE_MAX - (1 << 20)))));
        try {
            std::vector<char> text(50000);
            used(&text.at(text.size()));
        } catch (const std::out_of_range &) {
            continue;
        }
        CHECK(!"thrown");
    }
}
