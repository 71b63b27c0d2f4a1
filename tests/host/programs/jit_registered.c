/* Registers and withdraws unwind tables for generated code, and unwinds through it. libgcc
 * allocates while it holds the lock on those tables. */
#include <unwind.h>

#include "generated_code.h"

void __register_frame(void *table);
void __deregister_frame(void *table);

struct __attribute__((packed, aligned(8))) table {
    uint32_t cie_length, cie_id;
    uint8_t cie[16];
    uint32_t fde_length, cie_distance;
    uint64_t start, size;
    uint32_t end;
};

/* The rules that hold at the generated code's call. */
#if defined(__x86_64__)
#define RULES 16, 0x0c, 7, 32, 0x90, 1, 0x86, 2 /* CFA = rsp + 32; rip at -8; rbp at -16 */
#else
#define RULES 30, 0x0c, 31, 16, 0x9e, 1, 0x9d, 2 /* CFA = sp + 16; x30 at -8; x29 at -16 */
#endif

static _Unwind_Reason_Code count_frame(struct _Unwind_Context *context, void *count) {
    *(int *)count += context != NULL;
    return _URC_NO_REASON;
}

static void callback(void) {
    int frames = 0;
    _Unwind_Backtrace(count_frame, &frames);
    CHECK(frames >= 4);
    host_allocate(20000);
}

static void *run(void *unused) {
    FOR_A_WHILE {
        generated_fn *function = generate();
        struct table table = {20,          0, {1, 0, 1, 0x78, RULES}, 20, 28, (uint64_t)function,
                              sizeof code, 0};
        __register_frame(&table);
        CHECK(function(42, callback, 100000) == 42);
        __deregister_frame(&table);
        munmap(function, sizeof code);
    }
    return unused;
}

int main(void) {
    run_threads(1, run);
    return ok();
}
