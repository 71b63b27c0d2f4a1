#include "unwind/lookahead.h"

#include "unwind/x86_decode.h"

#ifdef __x86_64__

enum { WORD = 8, STACK_ALIGNMENT = 16, PAGE = 4096 };

enum {
    OP_PUSH = 0x50, /* and seven more, for the registers */
    OP_POP = 0x58,
    OP_PUSH_LONG = 0x68,
    OP_PUSH_BYTE = 0x6a,
    OP_BRANCH = 0x70, /* and fifteen more, for the conditions */
    OP_WITH_LONG = 0x81,
    OP_WITH_BYTE = 0x83,
    OP_STORE = 0x89,
    OP_LOAD = 0x8b,
    OP_LEA = 0x8d,
    OP_POP_OPERAND = 0x8f,
    OP_PUSH_FLAGS = 0x9c,
    OP_POP_FLAGS = 0x9d,
    OP_RETURN_POPPING = 0xc2,
    OP_RETURN = 0xc3,
    OP_LEAVE = 0xc9,
    OP_LOOP = 0xe0, /* and three more */
    OP_CALL = 0xe8,
    OP_JUMP_LONG = 0xe9,
    OP_JUMP = 0xeb,
    OP_INDIRECT = 0xff,
    OP_BRANCH_LONG = 0x180,
};

/* The operations of OP_WITH_*, and of OP_INDIRECT. */
enum { ADD = 0, SUBTRACT = 5 };
enum { CALL = 2, FAR_CALL, JUMP, FAR_JUMP, PUSH };

enum progress { GOES_ON, RETURNS, DEAD_END };

static const struct wp_maybe unknown;

/* The code from this address on, or nothing. */
static struct wp_bytes code_at(struct wp_lookahead *lookahead, uintptr_t address) {
    uintptr_t offset = address - lookahead->code_start;
    if (offset >= lookahead->code_size || lookahead->code_size - offset < WP_X86_LONGEST) {
        size_t size = sizeof lookahead->code, in_page = PAGE - address % PAGE;
        if (!wp_memory_copy(lookahead->code, address, size, lookahead->foreign))
            size = in_page < size &&
                           wp_memory_copy(lookahead->code, address, in_page, lookahead->foreign)
                       ? in_page
                       : 0;
        lookahead->code_start = address;
        lookahead->code_size = size;
        offset = 0;
    }
    return (struct wp_bytes){lookahead->code + offset, lookahead->code + lookahead->code_size,
                             false};
}

static struct wp_maybe plus(struct wp_maybe base, int64_t offset) {
    return (struct wp_maybe){base.value + (uintptr_t)offset, base.known};
}

static struct wp_maybe value_of(const struct wp_code_path *path, unsigned reg) {
    return reg == WP_X86_SP ? path->sp : reg == WP_X86_FP ? path->fp : unknown;
}

static void assign(struct wp_code_path *path, unsigned reg, struct wp_maybe value) {
    if (reg == WP_X86_SP)
        path->sp = value;
    else if (reg == WP_X86_FP)
        path->fp = value;
}

static struct wp_maybe load(const struct wp_code_path *path, struct wp_memory *stack,
                            struct wp_maybe address) {
    if (address.known && address.value == path->saved_at)
        return path->saved;
    struct wp_maybe word = unknown;
    word.known = address.known && address.value >= path->stale_below &&
                 wp_memory_read(stack, address.value, &word.value);
    return word;
}

/* The first save of the frame pointer is the one that holds the caller's. */
static void store(struct wp_code_path *path, struct wp_maybe address, unsigned reg) {
    if (!address.known)
        return;
    if (address.value == path->saved_at || (reg == WP_X86_FP && !path->saved_at)) {
        path->saved_at = address.value;
        path->saved = value_of(path, reg);
    } else if (reg == WP_X86_FP || reg == WP_X86_SP) {
        path->stale_below = WP_MAX(path->stale_below, address.value + WORD);
    }
}

static void push(struct wp_code_path *path, unsigned reg) {
    if (path->sp.known)
        path->stale_below = WP_MAX(path->stale_below, path->sp.value);
    store(path, plus(path->sp, -WORD), reg);
    path->sp = plus(path->sp, -WORD);
}

static void pop(struct wp_code_path *path, struct wp_memory *stack, unsigned reg) {
    struct wp_maybe word = reg == WP_X86_FP ? load(path, stack, path->sp) : unknown;
    path->sp = plus(path->sp, WORD);
    assign(path, reg, word);
}

/* False if the instruction is none of those that move the stack pointer without naming it. */
static bool run_stack_operation(struct wp_code_path *path, struct wp_memory *stack,
                                const struct wp_x86_instruction *op) {
    unsigned opcode = op->opcode;
    if ((opcode & ~7U) == OP_PUSH) {
        push(path, op->reg);
    } else if (opcode == OP_PUSH_LONG || opcode == OP_PUSH_BYTE || opcode == OP_PUSH_FLAGS ||
               (opcode == OP_INDIRECT && (op->reg & 7) == PUSH)) {
        push(path, op->rm);
    } else if ((opcode & ~7U) == OP_POP) {
        pop(path, stack, op->reg);
    } else if (opcode == OP_POP_OPERAND || opcode == OP_POP_FLAGS) {
        pop(path, stack, op->rm);
    } else if (opcode == OP_LEAVE) {
        path->sp = path->fp;
        pop(path, stack, WP_X86_FP);
    } else {
        return false;
    }
    path->sp.known &= !op->is_narrow;
    return true;
}

/* What a whole-word instruction leaves in the stack or frame pointer. */
static struct wp_maybe value_after(const struct wp_code_path *path, struct wp_memory *stack,
                                   const struct wp_x86_instruction *op) {
    struct wp_maybe address = plus(value_of(path, op->base), op->displacement);
    unsigned operation = op->reg & 7;
    switch (op->opcode) {
    case OP_WITH_LONG:
    case OP_WITH_BYTE:
        return operation == ADD        ? plus(value_of(path, op->rm), op->immediate)
               : operation == SUBTRACT ? plus(value_of(path, op->rm), -op->immediate)
                                       : unknown;
    case OP_STORE:
        return value_of(path, op->reg);
    case OP_LOAD:
        if (op->rm != WP_X86_NONE)
            return value_of(path, op->rm);
        return op->reg == WP_X86_FP && op->base == WP_X86_SP ? load(path, stack, address) : unknown;
    case OP_LEA:
        return address;
    default:
        return unknown;
    }
}

static void run_plain(struct wp_code_path *path, struct wp_memory *stack,
                      const struct wp_x86_instruction *op) {
    if (run_stack_operation(path, stack, op))
        return;
    if (op->opcode == OP_STORE && op->is_wide && op->base == WP_X86_SP)
        store(path, plus(path->sp, op->displacement), op->reg);
    for (unsigned reg = WP_X86_SP; reg <= WP_X86_FP; reg++)
        if (op->written >> reg & 1)
            assign(path, reg, op->is_wide ? value_after(path, stack, op) : unknown);
}

/* A call that never returns may be its function's last instruction. What follows is then another
 * function, which gives itself away by returning with the stack aligned as for that call. */
static void note_call(struct wp_code_path *path) {
    if (path->sp.known && path->sp.value % STACK_ALIGNMENT == 0)
        path->call_sp = WP_MAX(path->call_sp, path->sp.value);
}

static bool is_new_target(struct wp_lookahead *lookahead, uintptr_t target) {
    for (unsigned i = 0; i < lookahead->seen_count; i++)
        if (lookahead->seen[i] == target)
            return false;
    if (lookahead->seen_count == WP_COUNT(lookahead->seen))
        return false;
    lookahead->seen[lookahead->seen_count++] = target;
    return true;
}

/* The head of a PLT pushes one word of the GOT and jumps through the next, to the loader. That
 * takes two words off the stack before it goes on to the function. */
static bool jumps_to_loader(struct wp_lookahead *lookahead, uintptr_t jump, uintptr_t slot) {
    enum { PUSH_LENGTH = 6 };
    struct wp_x86_instruction op;
    return wp_x86_decode(code_at(lookahead, jump - PUSH_LENGTH), &op) && op.opcode == OP_INDIRECT &&
           op.reg == PUSH && op.base == WP_X86_PC &&
           jump + (uintptr_t)op.displacement == slot - WORD;
}

/* A jump through the GOT is a tail call, and as good as a return. Another may stay inside. */
static enum progress run_indirect_jump(struct wp_lookahead *lookahead, struct wp_code_path *path,
                                       const struct wp_x86_instruction *op) {
    if (op->base != WP_X86_PC)
        return DEAD_END;
    if (jumps_to_loader(lookahead, path->pc - op->length, path->pc + (uintptr_t)op->displacement))
        path->sp = plus(path->sp, (int64_t)2 * WORD);
    return RETURNS;
}

static enum progress run_one(struct wp_lookahead *lookahead, struct wp_code_path *path,
                             struct wp_memory *stack) {
    struct wp_x86_instruction op;
    if (!wp_x86_decode(code_at(lookahead, path->pc), &op))
        return DEAD_END;
    path->pc += op.length;
    uintptr_t target = path->pc + (uintptr_t)op.immediate;
    unsigned opcode = op.opcode, indirect = opcode == OP_INDIRECT ? op.reg & 7U : 0;
    if (opcode == OP_RETURN || opcode == OP_RETURN_POPPING)
        return RETURNS;
    if (indirect == FAR_CALL || indirect == FAR_JUMP)
        return DEAD_END;
    if (indirect == JUMP)
        return run_indirect_jump(lookahead, path, &op);
    if (opcode == OP_JUMP || opcode == OP_JUMP_LONG) {
        path->pc = target;
        return is_new_target(lookahead, target) ? GOES_ON : DEAD_END;
    }
    if ((opcode & ~15U) == OP_BRANCH || (opcode & ~15U) == OP_BRANCH_LONG ||
        (opcode & ~3U) == OP_LOOP) {
        if (lookahead->pending_count < WP_COUNT(lookahead->pending)) {
            lookahead->pending[lookahead->pending_count] = *path;
            lookahead->pending[lookahead->pending_count++].pc = target;
        }
    } else if (opcode == OP_CALL && !op.immediate) { /* only to push the pc */
        push(path, WP_X86_NONE);
    } else if (opcode == OP_CALL || indirect == CALL) {
        note_call(path);
    } else {
        run_plain(path, stack, &op);
    }
    return GOES_ON;
}

/* Takes up the latest branch that leads somewhere new. */
static bool next_path(struct wp_lookahead *lookahead, struct wp_code_path *path) {
    while (lookahead->pending_count) {
        *path = lookahead->pending[--lookahead->pending_count];
        if (is_new_target(lookahead, path->pc))
            return true;
    }
    return false;
}

bool wp_look_ahead(struct wp_lookahead *lookahead, const struct wp_regs *regs, bool after_call,
                   struct wp_memory *stack, struct wp_regs *caller) {
    struct wp_code_path path = {
        .pc = regs->pc,
        .sp = {regs->value[WP_REG_SP], true},
        .fp = {regs->value[WP_REG_FP], regs->known & WP_REG_BIT(WP_REG_FP)},
        .stale_below = regs->value[WP_REG_SP],
    };
    if (after_call)
        note_call(&path);
    lookahead->pending_count = lookahead->seen_count = 0;
    for (; lookahead->budget; lookahead->budget--) {
        enum progress progress = run_one(lookahead, &path, stack);
        if (progress == GOES_ON)
            continue;
        bool returns =
            progress == RETURNS && path.sp.value > path.call_sp && path.sp.value != path.saved_at;
        struct wp_maybe pc = returns ? load(&path, stack, path.sp) : unknown;
        if (pc.known) {
            caller->pc = pc.value;
            caller->value[WP_REG_SP] = path.sp.value + WORD;
            caller->value[WP_REG_FP] = path.fp.value;
            caller->known = WP_REG_BIT(WP_REG_SP) | (path.fp.known ? WP_REG_BIT(WP_REG_FP) : 0);
            return true;
        }
        if (!next_path(lookahead, &path))
            break;
    }
    return false;
}

#else

bool wp_look_ahead(struct wp_lookahead *lookahead, const struct wp_regs *regs, bool after_call,
                   struct wp_memory *stack, struct wp_regs *caller) {
    (void)lookahead, (void)regs, (void)after_call, (void)stack, (void)caller;
    return false;
}

#endif
