/* The walk for stacks that the cached rules cannot follow: signal frames, PLT stubs, realigned
 * stacks, coroutines, and code that is generated or has no tables. */
#include <stddef.h>
#include <string.h>

#include "unwind/expression.h"
#include "unwind/frame_pointer.h"
#include "unwind/rules.h"
#include "unwind/tables.h"
#include "unwind/walkers.h"

enum { LARGEST_FRAME = 1 << 20 };

enum step {
    STEP_CALLED,
    STEP_PUSHED, /* to a return address that follows no call, as interpreters make them */
    STEP_INTERRUPTED,
    STEP_LAST,
    STEP_NO_RULE,
    STEP_FAILED,
};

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
    uint8_t code[sizeof wp_sigreturn_code];
    return pc && wp_memory_copy(code, pc, sizeof code, false) &&
           !memcmp(code, wp_sigreturn_code, sizeof code);
}

/* The caller keeps the code mapped between the probe and the read. */
static bool is_return_address(uintptr_t pc) {
    uint8_t before[WP_CALL_BYTES];
    return pc > WP_CALL_BYTES && wp_memory_copy(before, pc - WP_CALL_BYTES, sizeof before, false) &&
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
        !wp_memory_copy(&word, regs->pc, sizeof word, false))
        return STEP_NO_RULE;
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

/* A sleeper's link register is unknown. Beneath a hook the leaf's caller is the C library's or
 * ours, and would not be shown, so its frame record will do. gcc puts that at the stack pointer. */
static enum step step_out_of_leaf(struct wp_walk *walk) {
    if (!walk->is_in_hook || !WP_RECORDS_FLOAT || walk->machine.row.cfa_offset)
        return wp_find_caller_of_leaf(walk) ? STEP_CALLED : STEP_FAILED;
    walk->regs.value[WP_REG_FP] = walk->regs.value[WP_REG_SP];
    walk->regs.known |= WP_REG_BIT(WP_REG_FP);
    return STEP_NO_RULE;
}

/* The caller keeps walk->module, or the table that is registered for generated code, in place. */
static enum step step_by_entry(struct wp_walk *walk, bool described, uintptr_t address,
                               bool knows_sp) {
    if ((!described || walk->fde.signal_frame) && at_sigreturn(walk->regs.pc))
        return knows_sp ? step_out_of_handler(walk) : STEP_NO_RULE; /* the kernel left a record */
    if (!described)
        return step_out_of_stub(&walk->regs);
    if (!wp_cfi_run(&walk->fde, address, &walk->machine))
        return STEP_FAILED;
    const struct wp_cfi_row *row = &walk->machine.row;
    if (WP_REG_LINK >= 0 && walk->foreign && address == walk->start.pc &&
        row->how[walk->fde.return_column] == WP_CFI_SAME &&
        !(walk->regs.known & WP_REG_BIT(walk->fde.return_column)))
        return step_out_of_leaf(walk);
    if (walk->foreign && !row->cfa_expression && row->cfa_register == WP_REG_FP &&
        !(walk->regs.known & WP_REG_BIT(WP_REG_FP)) && !wp_find_frame_pointer(walk))
        return STEP_FAILED;
    return knows_sp ? step_by_row(walk) : step_by_row_without_sp(walk);
}

static enum step step_by_rule(struct wp_walk *walk, uintptr_t address, bool trusted,
                              bool knows_sp) {
    if (!trusted && !wp_modules_pin())
        return STEP_FAILED;
    enum step step;
    if (wp_module_find(address, &walk->module)) {
        bool described = wp_module_entry(&walk->module, address, &walk->fde);
        step = step_by_entry(walk, described, address, knows_sp);
    } else if (wp_modules_pin()) {
        step = step_by_entry(walk, wp_registered_entry(address, &walk->fde), address, knows_sp);
        wp_modules_unpin();
    } else {
        step = STEP_FAILED;
    }
    if (!trusted)
        wp_modules_unpin();
    return step;
}

/* Under a pin. */
static bool may_be_generated(struct wp_walk *walk, uintptr_t pc) {
    return !wp_module_find(pc, &walk->module) &&
           (pc < walk->memory.low || pc >= walk->memory.high) && wp_memory_readable(pc, 1);
}

/* Moves on to walk->caller, which no table vouches for, if it is just after a call. Within
 * generated code, a frame pointer that leads on up the stack will do for now. */
static enum step step_if_plausible(struct wp_walk *walk) {
    const struct wp_regs *caller = &walk->caller;
    if (!wp_modules_pin())
        return STEP_FAILED;
    enum step step = STEP_FAILED;
    uintptr_t fp;
    if (is_return_address(caller->pc))
        step = STEP_CALLED;
    else if (read_register(caller, WP_REG_FP, &fp) &&
             fp - caller->value[WP_REG_SP] <= LARGEST_FRAME &&
             !wp_module_find(walk->regs.pc, &walk->module) && may_be_generated(walk, caller->pc))
        step = STEP_PUSHED;
    wp_modules_unpin();
    if (step != STEP_FAILED)
        walk->regs = *caller;
    return step;
}

/* The frame pointer may hold anything, so a record must lie a little further up the stack. */
static enum step step_by_record(struct wp_walk *walk, bool after_record) {
    struct wp_regs *caller = &walk->caller;
    uintptr_t fp;
    if (!read_register(&walk->regs, WP_REG_FP, &fp))
        return STEP_FAILED;
    if (!fp && after_record)
        return STEP_LAST;
    if (fp % sizeof fp || fp + WP_RECORD_FP - walk->regs.value[WP_REG_SP] > LARGEST_FRAME ||
        !wp_memory_read(&walk->memory, fp + WP_RECORD_RA, &caller->pc) ||
        !wp_memory_read(&walk->memory, fp + WP_RECORD_FP, &caller->value[WP_REG_FP]))
        return STEP_FAILED;
    caller->pc = wp_code_address(caller->pc);
    if (!caller->pc && !caller->value[WP_REG_FP] && after_record)
        return STEP_LAST;
    caller->value[WP_REG_SP] = fp + WP_RECORD_END;
    caller->known = WP_REG_BIT(WP_REG_SP) | WP_REG_BIT(WP_REG_FP);
    return step_if_plausible(walk);
}

/* Fills in walk->caller. */
static bool look_ahead(struct wp_walk *walk, bool after_call) {
    if (!wp_modules_pin())
        return false;
    bool found =
        wp_look_ahead(&walk->lookahead, &walk->regs, after_call, &walk->memory, &walk->caller) &&
        walk->caller.value[WP_REG_SP] - walk->regs.value[WP_REG_SP] <= LARGEST_FRAME;
    wp_modules_unpin();
    return found;
}

/* Whoever makes a coroutine plants a return address on its stack, for the day that its function
 * returns. No call comes before that address, so no caller lies above it. */
static bool is_planted(struct wp_walk *walk) {
    uintptr_t pc = walk->regs.pc;
    if (WP_CALLS_UNRECOGNISED || !wp_modules_pin())
        return false;
    const ElfW(Phdr) *segment =
        wp_module_find(pc, &walk->module) ? wp_module_segment(&walk->module, pc) : NULL;
    bool planted = segment && (segment->p_flags & PF_X) &&
                   !wp_module_entry(&walk->module, pc - 1, &walk->fde) &&
                   wp_memory_readable(pc - WP_CALL_BYTES, WP_CALL_BYTES) && !is_return_address(pc);
    wp_modules_unpin();
    return planted;
}

static bool is_loader(const struct wp_module *module) {
    const char *name = module->path;
    for (const char *slash; (slash = strchr(name, '/'));)
        name = slash + 1;
    return !strncmp(name, "ld-", strlen("ld-"));
}

/* The loader calls libraries' constructors from its first instructions, which have no table. */
static bool is_start_of_process(struct wp_walk *walk, uintptr_t address) {
    enum { LONGEST_START = 80 };
    if (!wp_modules_pin())
        return false;
    const ElfW(Phdr) *first = wp_module_find(address, &walk->module) && is_loader(&walk->module)
                                  ? wp_module_header(&walk->module, PT_LOAD)
                                  : NULL;
    uintptr_t entry = 0;
    bool is_read =
        first && !first->p_offset &&
        wp_memory_copy(&entry, walk->module.bias + first->p_vaddr + offsetof(ElfW(Ehdr), e_entry),
                       sizeof entry, false);
    wp_modules_unpin();
    return is_read && entry && address - walk->module.bias - entry < LONGEST_START;
}

/* How the walk came to the frame that it is at. */
enum way {
    BY_RULE,
    BY_CODE,
    BY_RECORD,
    BY_CHECKED_RECORD, /* in a chain that the code has borne out, so that we need not read more */
};

/* A record skips every frame that has none, so the code comes first. After a record, though, the
 * stack pointer may be too low by what the JVM puts between two frames for the arguments. Then the
 * code can only tell whether the next record is near enough to be this frame's. */
static enum step step_without_rule(struct wp_walk *walk, bool after_call, bool reads_code,
                                   enum way *way) {
    enum { LARGEST_GAP = 96 }; /* less than any frame of the JVM's interpreter */
    bool after_record = *way >= BY_RECORD;
    bool found = reads_code && *way != BY_CHECKED_RECORD && look_ahead(walk, after_call);
    enum step step = found && !after_record ? step_if_plausible(walk) : STEP_FAILED;
    if (step != STEP_FAILED) {
        *way = BY_CODE;
        return step;
    }
    uintptr_t frame_end = walk->caller.value[WP_REG_SP];
    step = step_by_record(walk, after_record);
    if (!found || !after_record) {
        *way = WP_MAX(*way, BY_RECORD);
        return step;
    }
    *way = BY_CHECKED_RECORD;
    return step == STEP_LAST || walk->regs.value[WP_REG_SP] <= frame_end + LARGEST_GAP
               ? step
               : STEP_FAILED;
}

bool wp_walk_thoroughly(struct wp_walk *walk, bool records_first) {
    walk->regs = walk->start;
    walk->vague_caller = 0;
    wp_lookahead_begin(&walk->lookahead, walk->foreign);
    bool trusted = !walk->foreign;
    enum way way = BY_RULE;
    enum step step = STEP_INTERRUPTED;
    size_t sure_depth = 0; /* pushed addresses count once they have led to a call */
    /* Our own frames are not counted in the depth, so the steps need a bound of their own. */
    for (size_t steps = 0; steps < 2 * WP_MAX_DEPTH && step != STEP_FAILED; steps++) {
        bool after_call = step != STEP_INTERRUPTED;
        uintptr_t address = walk->regs.pc - (step == STEP_CALLED);
        struct wp_unwind_site site = wp_site_at(walk, address, trusted);
        if (WP_REG_LINK >= 0 && walk->vague_caller)
            site.frame = wp_site_at(walk, walk->vague_caller, trusted).frame;
        walk->vague_caller = 0;
        bool unusual = site.rule.kind == WP_RULE_OTHER;
        if (unusual && after_call && way == BY_RULE && is_planted(walk))
            return true;
        if (!wp_walk_add(walk, site))
            return false;
        if (site.rule.kind == WP_RULE_LAST)
            return true;
        if (step != STEP_PUSHED)
            sure_depth = walk->depth;
        bool by_rule = !records_first || site.rule.ours || !after_call || unusual;
        bool knows_sp = !(WP_RECORDS_FLOAT && way >= BY_RECORD);
        step = by_rule ? step_by_rule(walk, address, trusted, knows_sp) : STEP_NO_RULE;
        if (step == STEP_NO_RULE) {
            step = step_without_rule(walk, after_call, by_rule, &way);
            if (step == STEP_FAILED && after_call && is_start_of_process(walk, address))
                step = STEP_LAST;
            trusted = false;
        } else {
            way = BY_RULE;
        }
        if (step == STEP_LAST && sure_depth == walk->depth)
            return true;
        if (step == STEP_LAST)
            break;
    }
    walk->depth = sure_depth;
    return false;
}
