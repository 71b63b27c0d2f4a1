/* For programs that try each way to allocate: a site makes five blocks, and two are released. */
#pragma once

#include "support/program.h"

enum { SIZE = 8192, MADE = 5, RELEASED = 2 };

/* Defines the site `name`, and `try_name`, which uses it. `release` frees `block`. */
#define ALLOCATION(name, allocate, release)                                                        \
    SITE void *name(void) {                                                                        \
        return used(allocate);                                                                     \
    }                                                                                              \
    static void try_##name(void) {                                                                 \
        for (int i = 0; i < MADE; i++) {                                                           \
            void *block = name();                                                                  \
            CHECK(block);                                                                          \
            if (i < RELEASED)                                                                      \
                release;                                                                           \
        }                                                                                          \
        heap_truth(#name, SIZE, MADE, MADE - RELEASED);                                            \
    }
