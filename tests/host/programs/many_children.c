/* Has 300 children alive at once, each with one block that `marker` made. */
#include "host.h"

enum { CHILDREN = 300 };

SITE void marker(void) {
    used(malloc(8 << 20));
}

int main(void) {
    int ready[2], gate[2];
    char byte = 0;
    CHECK(!pipe(ready) && !pipe(gate));
    for (int i = 0; i < CHILDREN; i++) {
        if (!fork()) {
            marker();
            _exit(close(gate[1]) || write(ready[1], &byte, 1) != 1 || read(gate[0], &byte, 1));
        }
    }
    for (int i = 0; i < CHILDREN; i++)
        CHECK(read(ready[0], &byte, 1) == 1);
    CHECK(!close(gate[1]));
    for (int i = 0, status; i < CHILDREN; i++)
        CHECK(wait(&status) > 0 && !status);
    return ok();
}
