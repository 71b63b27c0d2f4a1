/* Code to find names for. It is never run. Tests look for the marks in the comments. */
#include <stdio.h>
#include <stdlib.h>

#ifndef VARIANT
#define VARIANT 1
#endif

struct {
    long counts[5], lock;
} shared_state;

static inline __attribute__((always_inline)) int innermost(int n) {
    return printf("%d\n", n * VARIANT); /* mark: innermost */
}

static inline __attribute__((always_inline)) int middle(int n) {
    return innermost(n + 1) + 2; /* mark: middle */
}

static __attribute__((noinline, used)) int file_local(int n) {
    return middle(n) * 3; /* mark: file_local */
}

__attribute__((noinline)) int exported(int n) {
    for (int i = 0; i < n; i++)
        shared_state.lock += file_local(i) + rand();
    return n;
}

extern int __exported(int n) __attribute__((alias("exported")));
extern int exported_too(int n) __attribute__((alias("exported")));

/* A function with unwind rules but no size, then bytes that belong to no function. */
__asm__(".text\n"
        ".globl sizeless\n.type sizeless, %function\n"
        "sizeless: .cfi_startproc\n.fill 16\n.cfi_endproc\n"
        ".globl sized\n.type sized, %function\n"
        "sized: .fill 16\n.size sized, 16\n"
        ".fill 16\n");

int main(int argc, char **argv) {
    return exported(argc) + file_local(atoi(argv[0]));
}
