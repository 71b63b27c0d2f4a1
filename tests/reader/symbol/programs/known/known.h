/* A program whose stacks are known. Each function that calls `take` allocates a size of its own. */
#pragma once

#include <stdlib.h>

#define INLINED inline __attribute__((always_inline))
#define APART __attribute__((noinline))

#ifdef __cplusplus
extern "C" {
#endif
extern void *volatile kept;
void first(void);
void second(void);
#ifdef __cplusplus
}
#endif

/* So large that it is always sampled, and counted exactly. */
static INLINED void take(size_t size) {
    kept = malloc(size << 26); /* mark: take */
    free(kept);
}
