#include "known.h"

void *volatile kept;

static APART void helper(void) {
    take(1);
}

static INLINED void step(void) {
    take(2);
}

void first(void) {
    helper();
    step();
}

/* For --gc-sections: it is so long that, at address 0, it reaches over the live code. */
#define FOUR(code) code code code code
void discarded(void) {
    FOUR(FOUR(FOUR(FOUR(FOUR(take(9);)))))
}
