/* Steps through real code, and at each instruction compares what reading ahead gives with what
 * libgcc makes of the unwind tables. */
#include <criterion/criterion.h>
#include <regex.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unwind.h>

#ifdef __x86_64__

// NOLINTBEGIN(bugprone-suspicious-include): the library does not export these
#include "unwind/lookahead.c"
#include "unwind/memory.c"
#include "unwind/x86_decode.c"
// NOLINTEND(bugprone-suspicious-include)

static size_t steps, found, wrong;
static uintptr_t first_wrong;

struct truth {
    uintptr_t leaf;
    bool is_next;
    struct wp_regs caller;
};

static _Unwind_Reason_Code find_caller(struct _Unwind_Context *context, void *data) {
    struct truth *truth = data;
    if (!truth->is_next) {
        truth->is_next = _Unwind_GetIP(context) == truth->leaf;
        return _URC_NO_REASON;
    }
    truth->caller.pc = _Unwind_GetIP(context);
    truth->caller.value[WP_REG_SP] = _Unwind_GetCFA(context);
    truth->caller.value[WP_REG_FP] = _Unwind_GetGR(context, WP_REG_FP);
    return _URC_NORMAL_STOP;
}

static void compare(int signal, siginfo_t *info, void *context) {
    static struct wp_lookahead lookahead;
    (void)signal, (void)info;
    struct wp_regs regs, caller;
    wp_regs_from_context(&regs, context);
    struct truth truth = {.leaf = regs.pc};
    _Unwind_Backtrace(find_caller, &truth);
    if (!truth.caller.pc)
        return;
    steps++;
    struct wp_memory stack = {.low = PAGE, .high = PAGE};
    wp_lookahead_begin(&lookahead, steps % 16 == 0);
    if (!wp_look_ahead(&lookahead, &regs, false, &stack, &caller))
        return;
    found++;
    if ((caller.pc != truth.caller.pc || caller.value[WP_REG_SP] != truth.caller.value[WP_REG_SP] ||
         ((caller.known & WP_REG_BIT(WP_REG_FP)) &&
          caller.value[WP_REG_FP] != truth.caller.value[WP_REG_FP])) &&
        !wrong++)
        first_wrong = regs.pc;
}

static int compare_texts(const void *a, const void *b) {
    return strcmp(a, b);
}

static WP_NOINLINE void work(void) {
    char texts[4][64];
    for (size_t i = 0; i < WP_COUNT(texts); i++)
        snprintf(texts[i], sizeof *texts, "%g %5s %zx", 1e3 / (double)(i + 7), "text", i);
    qsort(texts, WP_COUNT(texts), sizeof *texts, compare_texts);
    regex_t pattern;
    if (strtod(texts[0], NULL) > 0 && !regcomp(&pattern, "t(e|x)+t", REG_EXTENDED)) {
        texts[0][0] = (char)regexec(&pattern, texts[1], 0, NULL, 0);
        regfree(&pattern);
    }
}

static WP_NOINLINE void toggle_stepping(void) {
    __asm__ volatile("pushf; .cfi_adjust_cfa_offset 8; xorq $0x100, (%%rsp); popf;"
                     ".cfi_adjust_cfa_offset -8" ::
                         : "memory", "cc");
}

Test(lookahead, agrees_with_the_unwind_tables_at_every_instruction) {
    wp_memory_init(false);
    work(); /* so that the loader is not at work when the handler calls it */
    _Unwind_Backtrace(find_caller, &(struct truth){0});
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = compare, .sa_flags = SA_SIGINFO}, NULL);
    toggle_stepping();
    work();
    toggle_stepping();
    cr_assert_gt(steps, 10000);
    cr_assert_eq(wrong, 0, "%zu of %zu are wrong, first at printf%+td", wrong, found,
                 (ptrdiff_t)(first_wrong - (uintptr_t)printf));
    cr_assert_gt(found, steps * 9 / 10, "only %zu of %zu", found, steps);
}

static bool follows(const char *code, uintptr_t *top, struct wp_regs *caller) {
    static struct wp_lookahead lookahead;
    static char padded[512];
    memset(padded, 0xcc, sizeof padded);
    for (size_t i = 0; code[i]; i++)
        padded[16 + i] = code[i];
    struct wp_regs regs = {.pc = (uintptr_t)padded + 16, .known = WP_REG_BIT(WP_REG_SP)};
    regs.value[WP_REG_SP] = (uintptr_t)top;
    wp_lookahead_begin(&lookahead, false);
    return wp_look_ahead(&lookahead, &regs, false, &(struct wp_memory){.low = PAGE, .high = PAGE},
                         caller);
}

Test(lookahead, gives_up_rather_than_guess) {
    _Alignas(16) uintptr_t stack[] = {100, 101, 102, 103};
    struct wp_regs caller;
    cr_assert(follows("\xff\xd0\x58\xc3", stack, &caller)); /* call *rax; pop rax; ret */
    cr_assert_eq(caller.pc, 101);
    const char *hopeless[] = {
        "\xff\xd0\x55\x5d\xc3", /* a call that never returns, and then another function */
        "\x48\x89\xfc\xc3",     /* mov rdi, rsp; ret */
        "\x48\x83\xe4\xe0\xc3", /* and $-32, rsp; ret */
        "\xc9\xc3",             /* leave, with no known frame pointer; ret */
        "\x58\x53\xc3",         /* pop rax; push rbx; ret */
        "\xff\xe0",             /* jmp *rax */
        "\xeb\xfe",             /* an endless loop */
    };
    for (size_t i = 0; i < WP_COUNT(hopeless); i++)
        cr_assert(!follows(hopeless[i], stack, &caller), "number %zu", i);
}

#endif
