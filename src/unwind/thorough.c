/* The walk for stacks that the cached rules cannot follow: signal frames, PLT stubs, realigned
 * stacks and generated code. */
#include <stddef.h>
#include <string.h>

#include "unwind/expression.h"
#include "unwind/rules.h"
#include "unwind/walkers.h"

enum { LARGEST_FRAME = 1 << 20 };

enum step { STEP_CALLED, STEP_INTERRUPTED, STEP_LAST, STEP_NO_RULE, STEP_FAILED };

static bool read_register(const struct wp_regs *regs, uint64_t reg, uintptr_t *value) {
    if (reg >= WP_REG_COUNT || !(regs->known & WP_REG_BIT(reg)))
        return false;
    *value = regs->value[reg];
    return true;
}

static bool recover(struct wp_walk *walk, unsigned reg, uintptr_t cfa, uintptr_t *value) {
    const struct wp_cfi_row *row = &walk->machine.row;
    uintptr_t operand = (uintptr_t)row->value[reg];
    switch (row->how[reg]) {
    case WP_CFI_SAME:
        *value = cfa;
        return reg == WP_REG_SP || read_register(&walk->regs, reg, value);
    case WP_CFI_AT_OFFSET:
        return wp_memory_read(&walk->memory, cfa + operand, value);
    case WP_CFI_IS_OFFSET:
        *value = cfa + operand;
        return true;
    case WP_CFI_IN_REGISTER:
        return read_register(&walk->regs, operand, value);
    case WP_CFI_AT_EXPRESSION:
    case WP_CFI_IS_EXPRESSION:
        return wp_expression_run((const uint8_t *)operand, &walk->regs, &walk->memory, &cfa,
                                 value) &&
               (row->how[reg] == WP_CFI_IS_EXPRESSION ||
                wp_memory_read(&walk->memory, *value, value));
    default:
        return false;
    }
}

static enum step step_by_row(struct wp_walk *walk) {
    const struct wp_cfi_row *row = &walk->machine.row;
    struct wp_regs *caller = &walk->caller;
    uint64_t column = walk->fde.return_column;
    if (row->how[column] == WP_CFI_UNDEFINED)
        return STEP_LAST;
    uintptr_t cfa;
    if (row->cfa_expression) {
        if (!wp_expression_run(row->cfa_expression, &walk->regs, &walk->memory, NULL, &cfa))
            return STEP_FAILED;
    } else if (read_register(&walk->regs, row->cfa_register, &cfa)) {
        cfa += (uintptr_t)row->cfa_offset;
    } else {
        return STEP_FAILED;
    }
    caller->known = 0;
    for (unsigned reg = 0; reg < WP_REG_COUNT; reg++)
        if (recover(walk, reg, cfa, &caller->value[reg]))
            caller->known |= WP_REG_BIT(reg);
    if (!read_register(caller, column, &caller->pc) || !(caller->known & WP_REG_BIT(WP_REG_SP)) ||
        (caller->value[WP_REG_SP] < walk->regs.value[WP_REG_SP] && !walk->fde.signal_frame))
        return STEP_FAILED;
    caller->known &= ~WP_REG_BIT(column); /* the call overwrote it */
    caller->pc = wp_code_address(caller->pc);
    walk->regs = *caller;
    return !caller->pc ? STEP_LAST : walk->fde.signal_frame ? STEP_INTERRUPTED : STEP_CALLED;
}

static bool at_sigreturn(uintptr_t pc) {
    return pc && wp_memory_readable(pc, sizeof wp_sigreturn_code) &&
           !memcmp((const void *)pc, wp_sigreturn_code, sizeof wp_sigreturn_code);
}

/* The caller keeps the code mapped between the probe and the read. */
static bool is_return_address(uintptr_t pc) {
    const uint8_t *before = (const uint8_t *)(pc - WP_CALL_BYTES);
    return pc > WP_CALL_BYTES && wp_memory_readable((uintptr_t)before, WP_CALL_BYTES) &&
           (wp_ends_with_call(before) || at_sigreturn(pc));
}

/* Not every C library or kernel describes its trampoline, so go by the kernel's layout. */
static enum step step_out_of_handler(struct wp_walk *walk) {
    size_t needed = offsetof(ucontext_t, uc_mcontext) + (WP_REG_COUNT + 8) * sizeof(uintptr_t);
    const ucontext_t *context =
        wp_memory_probe(&walk->memory, walk->regs.value[WP_REG_SP] + WP_SIGNAL_CONTEXT, needed);
    if (!context || (uintptr_t)context % sizeof(uintptr_t))
        return STEP_FAILED;
    wp_regs_from_context(&walk->regs, context);
    return STEP_INTERRUPTED;
}

/* A PLT stub has touched neither the stack nor the link register. Its frame record would be its
 * caller's, and so skip a frame. */
static enum step step_out_of_stub(struct wp_regs *regs) {
#ifdef WP_BARE_STUBS
    uint32_t word;
    uintptr_t link;
    if (!regs->pc || !read_register(regs, WP_REG_LINK, &link) ||
        !wp_memory_readable(regs->pc, sizeof word))
        return STEP_NO_RULE;
    memcpy(&word, (const void *)regs->pc, sizeof word);
    if (wp_is_stub_instruction(word)) {
        regs->pc = wp_code_address(link);
        regs->known &= ~WP_REG_BIT(WP_REG_LINK);
        return STEP_CALLED;
    }
#endif
    (void)regs;
    return STEP_NO_RULE;
}

/* For when the last record gave only a lower bound for the stack pointer. If this frame has a
 * record too, its rules tell the rest. If not, the bound is tried: it is right for generated code.
 */
static enum step step_by_row_without_sp(struct wp_walk *walk) {
    const struct wp_cfi_row *row = &walk->machine.row;
    struct wp_regs *regs = &walk->regs;
    uint64_t link = walk->fde.return_column;
    intptr_t record = row->value[WP_REG_FP] - WP_RECORD_FP;
    if (!row->cfa_expression && row->cfa_register == WP_REG_SP &&
        row->how[WP_REG_FP] == WP_CFI_AT_OFFSET && row->how[link] == WP_CFI_AT_OFFSET &&
        row->value[link] == record + WP_RECORD_RA) {
        uintptr_t sp = regs->value[WP_REG_FP] - (uintptr_t)(record + row->cfa_offset);
        if (sp - regs->value[WP_REG_SP] <= LARGEST_FRAME)
            regs->value[WP_REG_SP] = sp;
    }
    enum step step = step_by_row(walk);
    return row->how[link] == WP_CFI_UNDEFINED || is_return_address(regs->pc) ? step : STEP_FAILED;
}

static enum step step_by_rule(struct wp_walk *walk, uintptr_t address, bool trusted,
                              bool knows_sp) {
    if (!trusted && !wp_modules_pin())
        return STEP_FAILED;
    enum step step = STEP_FAILED;
    bool described =
        wp_module_find(address, &walk->module) && wp_eh_find(&walk->module, address, &walk->fde);
    if ((!described || walk->fde.signal_frame) && at_sigreturn(walk->regs.pc))
        step = knows_sp ? step_out_of_handler(walk) : STEP_NO_RULE; /* the kernel left a record */
    else if (!described)
        step = step_out_of_stub(&walk->regs);
    else if (wp_cfi_run(&walk->fde, address, &walk->machine))
        step = knows_sp ? step_by_row(walk) : step_by_row_without_sp(walk);
    if (!trusted)
        wp_modules_unpin();
    return step;
}

/* The frame pointer may hold anything, so a record is believed only if it lies a little further up
 * the stack and leads to just after a call. */
static enum step step_by_record(struct wp_walk *walk, bool after_record) {
    struct wp_regs *regs = &walk->regs;
    uintptr_t fp, pc, caller_fp;
    if (!read_register(regs, WP_REG_FP, &fp))
        return STEP_FAILED;
    if (!fp && after_record)
        return STEP_LAST;
    if (fp % sizeof fp || fp + WP_RECORD_FP - regs->value[WP_REG_SP] > LARGEST_FRAME ||
        !wp_memory_read(&walk->memory, fp + WP_RECORD_RA, &pc) ||
        !wp_memory_read(&walk->memory, fp + WP_RECORD_FP, &caller_fp))
        return STEP_FAILED;
    pc = wp_code_address(pc);
    if (!pc && !caller_fp && after_record)
        return STEP_LAST;
    if (!wp_modules_pin())
        return STEP_FAILED;
    bool plausible = is_return_address(pc);
    wp_modules_unpin();
    if (!plausible)
        return STEP_FAILED;
    regs->pc = pc;
    regs->value[WP_REG_FP] = caller_fp;
    regs->value[WP_REG_SP] = fp + WP_RECORD_END;
    regs->known = WP_REG_BIT(WP_REG_SP) | WP_REG_BIT(WP_REG_FP);
    return STEP_CALLED;
}

bool wp_walk_thoroughly(struct wp_walk *walk, bool records_first) {
    walk->regs = walk->start;
    bool trusted = !walk->foreign, after_record = false;
    enum step step = STEP_INTERRUPTED;
    /* Our own frames are not counted in the depth, so the steps need a bound of their own. */
    for (size_t steps = 0; steps < 2 * WP_MAX_DEPTH; steps++) {
        uintptr_t address = walk->regs.pc - (step == STEP_CALLED);
        struct wp_unwind_site site = wp_site_at(walk, address, trusted);
        if (!wp_walk_add(walk, site))
            return false;
        if (site.rule.kind == WP_RULE_LAST)
            return true;
        bool by_rule = !records_first || site.rule.ours || step == STEP_INTERRUPTED ||
                       site.rule.kind == WP_RULE_OTHER;
        bool knows_sp = !(WP_RECORDS_FLOAT && after_record);
        step = by_rule ? step_by_rule(walk, address, trusted, knows_sp) : STEP_NO_RULE;
        if (step == STEP_NO_RULE) {
            step = step_by_record(walk, after_record);
            trusted = false;
            after_record = true;
        } else {
            after_record = false;
        }
        if (step == STEP_LAST || step == STEP_FAILED)
            return step == STEP_LAST;
    }
    return false;
}
