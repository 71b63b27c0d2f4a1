#include "base/sandbox.h"

#include <link.h>
#include <string.h>
#include <sys/syscall.h>

enum {
    MOST_STEPS = 8000, /* as text, they must fit in one variable */
    MOST_FORBIDDEN = 64,
};

/* The parts of a step's code, and the verdicts. */
// clang-format off
enum {
    CLASS = 0x07, LOAD = 0, LOAD_X, SAVE, SAVE_X, COMPUTE, JUMP, RETURN, MOVE,
    MODE = 0xe0, IMMEDIATE = 0, ABSOLUTE = 0x20, SCRATCH = 0x60,
    OPERATION = 0xf0, ALWAYS = 0, IF_EQUAL = 0x10, IF_GREATER = 0x20, IF_AT_LEAST = 0x30,
    FROM_X = 0x08, RETURN_A = 0x10, X_TO_A = 0x80,

    KILL = 0, FAIL = 0x00050000, LOG = 0x7ffc0000, ALLOW = 0x7fff0000,
};
// clang-format on

/* What a filter looks at: the kernel's seccomp_data. */
union call {
    struct {
        uint32_t number, architecture;
        uint64_t address, arguments[6];
    };
    uint32_t words[16];
};

extern const ElfW(Ehdr) __ehdr_start WP_HIDDEN; /* our own ELF header, by the linker */

_Atomic uint32_t wp_sandbox_size;
/* Each filter follows a step whose operand is its length. A length of 0 forbids everything. */
static struct wp_filter_step kept[MOST_STEPS + 1];

static bool is_harmless(uint32_t verdict) {
    verdict &= 0xffff0000;
    return verdict == ALLOW || verdict == LOG || verdict == FAIL;
}

static void keep(const struct wp_filter_step *steps, size_t count) {
    uint32_t size = wp_sandbox_size;
    if (size > MOST_STEPS)
        return;
    if (size + 1 + count > MOST_STEPS)
        count = 0;
    kept[size] = (struct wp_filter_step){.operand = (uint32_t)count};
    for (size_t i = 0; i < count; i++)
        kept[size + 1 + i] = steps[i];
    wp_sandbox_size = size + 1 + (uint32_t)count;
}

void wp_sandbox_add(const struct wp_filter_step *steps, size_t count) {
    for (size_t i = 0; i < count; i++)
        if ((steps[i].code & CLASS) == RETURN &&
            ((steps[i].code & RETURN_A) || !is_harmless(steps[i].operand)))
            return keep(steps, count);
}

void wp_sandbox_forbid(const long *numbers, size_t count) {
    struct wp_filter_step steps[MOST_FORBIDDEN + 3] = {{.code = LOAD | ABSOLUTE}};
    if (!numbers || count > MOST_FORBIDDEN)
        return keep(NULL, 0);
    for (size_t i = 0; i < count; i++)
        steps[1 + i] =
            (struct wp_filter_step){JUMP | IF_EQUAL, (uint8_t)(count - i), 0, (uint32_t)numbers[i]};
    steps[count + 1] = (struct wp_filter_step){.code = RETURN, .operand = ALLOW};
    steps[count + 2] = (struct wp_filter_step){.code = RETURN, .operand = KILL};
    keep(steps, count + 3);
}

static uint32_t compute(unsigned operation, uint32_t a, uint32_t b) {
    const uint32_t results[16] = {a + b,       a - b,       a * b, b ? a / b : 0, a | b, a & b,
                                  a << b % 32, a >> b % 32, -a,    b ? a % b : 0, a ^ b};
    return results[operation >> 4];
}

static uint32_t jump_length(struct wp_filter_step step, uint32_t a, uint32_t b) {
    unsigned test = step.code & OPERATION;
    bool holds = test == IF_EQUAL      ? a == b
                 : test == IF_GREATER  ? a > b
                 : test == IF_AT_LEAST ? a >= b
                                       : (a & b) != 0;
    return test == ALWAYS ? step.operand : holds ? step.if_true : step.if_false;
}

/* A filter that looks beyond the `known` words of the call is taken to kill. */
static uint32_t verdict_of(const struct wp_filter_step *steps, uint64_t count,
                           const union call *call, uint32_t known) {
    uint32_t a = 0, x = 0, scratch[16] = {0};
    for (uint64_t at = 0; at < count; at++) {
        struct wp_filter_step step = steps[at];
        uint32_t k = step.operand, mode = step.code & MODE, other = step.code & FROM_X ? x : k;
        switch (step.code & CLASS) {
        case LOAD:
        case LOAD_X:
            if (mode == ABSOLUTE && k / 4 >= known)
                return KILL;
            *(step.code & LOAD_X ? &x : &a) = mode == ABSOLUTE    ? call->words[k / 4]
                                              : mode == SCRATCH   ? scratch[k % 16]
                                              : mode == IMMEDIATE ? k
                                                                  : sizeof *call;
            break;
        case SAVE:
        case SAVE_X:
            scratch[k % 16] = (step.code & CLASS) == SAVE ? a : x;
            break;
        case COMPUTE:
            a = compute(step.code & OPERATION, a, other);
            break;
        case JUMP:
            at += jump_length(step, a, other);
            break;
        case RETURN:
            return step.code & RETURN_A ? a : k;
        default:
            a = x = step.code & X_TO_A ? x : a;
        }
    }
    return KILL;
}

bool wp_sandbox_allows(long number, const long arguments[6]) {
    const uint32_t little_endian = 0x40000000, wide = sizeof(long) == 8 ? 0x80000000 : 0;
    union call call = {.number = (uint32_t)number,
                       .architecture = __ehdr_start.e_machine | little_endian | wide,
                       .address = (uintptr_t)wp_sandbox_allows};
    for (size_t i = 0; arguments && i < WP_COUNT(call.arguments); i++)
        call.arguments[i] = (unsigned long)arguments[i];
    for (uint32_t at = 0, size = wp_sandbox_size; at < size; at += 1 + kept[at].operand)
        if (kept[at].operand >= size - at ||
            !is_harmless(verdict_of(kept + at + 1, kept[at].operand, &call,
                                    arguments ? WP_COUNT(call.words) : 2)))
            return false;
    return true;
}

bool wp_sandbox_allows_any(long number) {
    return wp_sandbox_allows(number, NULL);
}

bool wp_sandbox_allows_ordinary_code(void) {
    enum { CLONE3 = 435 };
    // clang-format off
    static const long calls[] = {
#ifdef SYS_mmap2
        SYS_mmap2, SYS_fstat64, SYS_fstatat64, SYS_fcntl64, SYS__llseek,
#else
        SYS_mmap, SYS_fcntl, SYS_lseek,
#endif
#ifdef SYS_newfstatat
        SYS_newfstatat, SYS_fstat,
#endif
#ifdef SYS_poll
        SYS_poll, SYS_rename, SYS_unlink, SYS_readlink, SYS_access,
#endif
#ifdef SYS_rseq
        SYS_rseq,
#endif
        SYS_brk, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_openat, SYS_read,
        SYS_pread64, SYS_write, SYS_close, SYS_getdents64, SYS_readlinkat, SYS_getcwd, SYS_getxattr,
        SYS_fchmod, SYS_fchown, SYS_prlimit64, SYS_getpid, SYS_clone, CLONE3, SYS_exit, SYS_futex,
        SYS_prctl, SYS_set_robust_list, SYS_rt_sigprocmask, SYS_rt_sigaction, SYS_linkat,
        SYS_unlinkat, SYS_flock, SYS_utimensat};
    // clang-format on
    for (size_t i = 0; wp_sandbox_size && i < WP_COUNT(calls); i++)
        if (!wp_sandbox_allows_any(calls[i]))
            return false;
    return true;
}

_Static_assert(2 * sizeof kept < WP_SANDBOX_TEXT_MAX, "the text fits");

/* Each half of a byte is a letter from a to p. */
void wp_sandbox_write(char *text) {
    const uint8_t *bytes = (const uint8_t *)kept;
    for (size_t i = 0; i < sizeof *kept * wp_sandbox_size; i++) {
        *text++ = (char)('a' + (bytes[i] >> 4));
        *text++ = (char)('a' + (bytes[i] & 15));
    }
    *text = '\0';
}

void wp_sandbox_read(const char *text) {
    uint8_t *bytes = (uint8_t *)kept;
    size_t size = strnlen(text, 2 * sizeof kept) / 2;
    for (size_t i = 0; i < size; i++)
        bytes[i] =
            (uint8_t)((unsigned)(text[2 * i] - 'a') << 4 | (unsigned)(text[2 * i + 1] - 'a'));
    wp_sandbox_size = (uint32_t)(size / sizeof *kept);
}
