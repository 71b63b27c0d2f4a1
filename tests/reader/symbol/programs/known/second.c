#include "known.h"

static volatile int rounds = 1;

static APART void helper(void) {
    take(3);
}

static INLINED void step(void) {
    for (int i = 0; i < rounds; i++)
        take(4);
}

void second(void) {
    helper();
    step();
}
