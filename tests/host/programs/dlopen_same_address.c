/* Loads two libraries in turn at one address. */
#include "plugins.h"

int main(void) {
    int reused = 0;
    work(20 * MS);
    for (int round = 0; round < 4; round++) {
        void *first = run_plugin("first.so", RTLD_NOW, 25 * MS);
        reused += run_plugin("second.so", RTLD_NOW, 75 * MS) == first;
    }
    CHECK(reused);
    return ok();
}
