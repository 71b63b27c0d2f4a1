/* Makes as many different call stacks as are wanted, out of sixteen functions. */
#pragma once

#include "support/program.h"

typedef void step_fn(uint64_t path, int depth, void (*leaf)(void));
static step_fn *const steps[16];

/* Calls `leaf` under `depth` frames, each chosen by the next four bits of `path`. */
__attribute__((always_inline)) static inline void descend(uint64_t path, int depth,
                                                          void (*leaf)(void)) {
    if (depth)
        steps[path % 16](path >> 4 | path << 60, depth - 1, leaf);
    else
        leaf();
}

// clang-format off
#define EACH_STEP(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(a) X(b) X(c) X(d) X(e) X(f)
// clang-format on
#define DEFINE_STEP(digit)                                                                         \
    SITE void step_##digit(uint64_t path, int depth, void (*leaf)(void)) {                         \
        descend(path, depth, leaf);                                                                \
    }
#define NAME_STEP(digit) step_##digit,

EACH_STEP(DEFINE_STEP)
static step_fn *const steps[16] = {EACH_STEP(NAME_STEP)};
