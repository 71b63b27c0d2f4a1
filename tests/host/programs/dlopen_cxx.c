/* A C program loads C++ into a scope of its own, as Python does. */
#include "plugins.h"

static void *run(void *unused) {
    run_plugin("cxx_plugin.so", RTLD_LAZY | RTLD_LOCAL, 100 * MS);
    work(50 * MS);
    return unused;
}

int main(void) {
    run(NULL);
    run_threads(1, run);
    return ok();
}
