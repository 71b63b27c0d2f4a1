#include "unwind/expression.h"

#include "unwind/bytes.h"

enum {
    OP_DEREF = 0x06,
    OP_CONST1U = 0x08, /* then 1s, 2u, 2s, 4u, 4s, 8u */
    OP_CONST8S = 0x0f,
    OP_CONSTU = 0x10,
    OP_CONSTS = 0x11,
    OP_DUP = 0x12,
    OP_DROP = 0x13,
    OP_AND = 0x1a,
    OP_MINUS = 0x1c,
    OP_MUL = 0x1e,
    OP_OR = 0x21,
    OP_PLUS = 0x22,
    OP_PLUS_UCONST = 0x23,
    OP_SHL = 0x24,
    OP_SHR = 0x25,
    OP_GE = 0x2a,
    OP_LIT0 = 0x30,
    OP_BREG0 = 0x70,
    OP_NUMBERED = 32, /* how many follow LIT0 and BREG0 */
};

struct stack {
    uintptr_t items[8];
    unsigned count;
    bool failed;
};

static void push(struct stack *stack, uintptr_t value) {
    if (stack->count < WP_COUNT(stack->items))
        stack->items[stack->count++] = value;
    else
        stack->failed = true;
}

static uintptr_t pop(struct stack *stack) {
    if (stack->count)
        return stack->items[--stack->count];
    stack->failed = true;
    return 0;
}

static uintptr_t combine(uint8_t op, struct stack *stack) {
    uintptr_t right = pop(stack), left = pop(stack);
    switch (op) {
    case OP_AND:
        return left & right;
    case OP_MINUS:
        return left - right;
    case OP_MUL:
        return left * right;
    case OP_OR:
        return left | right;
    case OP_PLUS:
        return left + right;
    case OP_SHL:
        return left << (right % (8 * sizeof left));
    case OP_SHR:
        return left >> (right % (8 * sizeof left));
    case OP_GE:
        return (intptr_t)left >= (intptr_t)right;
    default:
        stack->failed = true;
        return 0;
    }
}

bool wp_expression_run(const uint8_t *expression, const struct wp_regs *regs,
                       struct wp_memory *memory, const uintptr_t *first, uintptr_t *result) {
    struct wp_bytes bytes = {expression, expression + 10, false};
    uint64_t length = wp_bytes_uleb(&bytes);
    bytes.end = bytes.at + length;
    struct stack stack = {0};
    if (first)
        push(&stack, *first);
    while (bytes.at < bytes.end && !stack.failed) {
        uint8_t op = wp_bytes_byte(&bytes);
        uintptr_t value = 0;
        if (op >= OP_LIT0 && op < OP_LIT0 + OP_NUMBERED) {
            value = op - OP_LIT0;
        } else if (op >= OP_BREG0 && op < OP_BREG0 + OP_NUMBERED) {
            if (!(regs->known & WP_REG_BIT(op - OP_BREG0)))
                return false;
            value = regs->value[op - OP_BREG0] + (uintptr_t)wp_bytes_sleb(&bytes);
        } else if (op >= OP_CONST1U && op <= OP_CONST8S) {
            size_t size = (size_t)1 << ((op - OP_CONST1U) / 2);
            value = op % 2 ? (uintptr_t)wp_bytes_signed(&bytes, size)
                           : (uintptr_t)wp_bytes_unsigned(&bytes, size);
        } else if (op == OP_CONSTU || op == OP_CONSTS) {
            value = (uintptr_t)wp_bytes_leb(&bytes, op == OP_CONSTS);
        } else if (op == OP_PLUS_UCONST) {
            value = pop(&stack) + (uintptr_t)wp_bytes_uleb(&bytes);
        } else if (op == OP_DEREF) {
            if (!wp_memory_read(memory, pop(&stack), &value))
                return false;
        } else if (op == OP_DUP) {
            push(&stack, value = pop(&stack));
        } else if (op == OP_DROP) {
            pop(&stack);
            continue;
        } else {
            value = combine(op, &stack);
        }
        push(&stack, value);
    }
    *result = pop(&stack);
    return !stack.failed && !bytes.failed;
}
