/* Allocates under x86-64 code of the kinds that language runtimes generate. */

#include <sys/mman.h>

#include "support/program.h"

void __register_frame(void *table);
void __deregister_frame(void *table);

typedef void generated_fn(void (*callback)(void));

/* It leaves by a jump, and has no frame record. Only its table leads out of it. */
static const uint8_t opaque[] = {
    0x55, 0xbd, 1,    0,    0,    0,    /* push rbp; mov $1, ebp */
    0xff, 0xd7, 0x5d, 0x58, 0xff, 0xe0, /* call rdi; pop rbp; pop rax; jmp rax */
};

/* As Python's, for -X perf. */
static const uint8_t trampoline[] = {0x48, 0x83, 0xec, 8, 0xff, 0xd7, 0x48, 0x83, 0xc4, 8, 0xc3};

/* As the JVM's interpreter, it pushes its own return address and jumps. */
static const uint8_t interpreter[] = {
    0x55, 0x48, 0x89, 0xe5,                /* push rbp; mov rsp, rbp */
    0x48, 0x8d, 0x05, 11,   0,    0,    0, /* lea 1f, rax */
    0x50, 0xeb, 12,                        /* push rax; jmp 2f */
    0xcc, 0xcc, 0xcc, 0xcc, 0xcc, 0xcc, 0xcc,
    0xcc, 0xc9, 0x58, 0xff, 0xe0,       /* 1: leave; pop rax; jmp rax */
    0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, /* 2: push rbp; mov rsp, rbp; call rdi */
    0xc9, 0x58, 0xff, 0xe0,             /* leave; pop rax; jmp rax */
};

/* As the JVM's compiled code: it has no record, and calls code that has one. */
static const uint8_t recordless[] = {
    0x48, 0x83, 0xec, 8,    0xe8, 5,    0, 0, 0, /* sub $8, rsp; call 1f */
    0x48, 0x83, 0xc4, 8,    0xc3,                /* add $8, rsp; ret */
    0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7,          /* 1: push rbp; mov rsp, rbp; call rdi */
    0xc9, 0x58, 0xff, 0xe0,                      /* leave; pop rax; jmp rax */
};

static generated_fn *generate(const uint8_t *code, size_t size) {
    char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED);
    memcpy(page + 64, code, size);
    CHECK(!mprotect(page, 4096, PROT_READ | PROT_EXEC));
    return (generated_fn *)(page + 64);
}

#define CALLBACK(name)                                                                             \
    SITE void name(void) {                                                                         \
        free(used(malloc(1000)));                                                                  \
    }

CALLBACK(registered)
CALLBACK(withdrawn)
CALLBACK(unmapped)
CALLBACK(bounced)
CALLBACK(interpreted)
CALLBACK(hidden)

/* Its array gives it a record, which the generated code must not be taken to own. */
SITE void run_recordless(size_t size) {
    char array[size];
    used(array);
    generate(recordless, sizeof recordless)(hidden);
}

struct __attribute__((packed)) table {
    uint32_t common_length, common_id;
    uint8_t common[16];
    uint32_t length, distance;
    uint64_t start, size;
    uint8_t rules[8];
    uint32_t end;
};

SITE void run_with_table(void) {
    generated_fn *function = generate(opaque, sizeof opaque);
    struct table *table =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *table = (struct table){20,
                            0,
                            {1, 0, 1, 0x78, 16, 0x0c, 7, 8, 0x90, 1},
                            28,
                            28,
                            (uint64_t)function,
                            sizeof opaque,
                            {0x41, 0x0e, 16, 0x86, 2},
                            0};
    __register_frame(table);
    function(registered);
    __deregister_frame(table);
    function(withdrawn);
    __register_frame(table);
    CHECK(!mprotect(table, 4096, PROT_NONE));
    function(unmapped);
}

int main(void) {
    generate(trampoline, sizeof trampoline)(bounced);
    generate(interpreter, sizeof interpreter)(interpreted);
    run_recordless(200);
    run_with_table();
}
