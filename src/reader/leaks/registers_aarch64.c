#include "reader/leaks/registers_aarch64.h"

#if defined WP_FINISHES_CALLS && defined __aarch64__

#include <string.h>
#include <sys/ptrace.h>

enum { SCALABLE_SET = 0x405, STREAMING_SET = 0x40b, MATRIX_SET = 0x40c, GUARDED_STACK_SET = 0x410 };

_Static_assert(offsetof(struct wp_return_frame, general) == 312 &&
                   offsetof(struct wp_return_frame, vectors_magic) == 592 &&
                   WP_UNFINISHED_CALL_WAY_BACK + WP_RETURN_FRAME_LEAST <= WP_UNFINISHED_CALL_ROOM &&
                   sizeof(struct wp_unfinished_call) <= WP_UNFINISHED_CALL_WAY_BACK,
               "it is the kernel's, and fits into the finisher's room");

bool wp_register_set_get(pid_t tid, uintptr_t set, void *bytes, size_t size) {
    return !ptrace(PTRACE_GETREGSET, tid, (void *)set, &(struct iovec){bytes, size});
}

bool wp_register_set_put(pid_t tid, uintptr_t set, const void *bytes, size_t size) {
    return !ptrace(PTRACE_SETREGSET, tid, (void *)set, &(struct iovec){(void *)bytes, size});
}

bool wp_is_call_instruction(pid_t tid, uint64_t address) {
    uint32_t word;
    return wp_thread_fetch(tid, address, &word, sizeof word) && word == 0xd4000001;
}

bool wp_registers_get(pid_t tid, struct wp_registers *registers) {
    struct user_regs_struct r;
    int number;
    if (!wp_register_set_get(tid, NT_PRSTATUS, &r, sizeof r) ||
        !wp_register_set_get(tid, NT_ARM_SYSTEM_CALL, &number, sizeof number))
        return false;
    *registers = (struct wp_registers){
        .call = {.number = -1, .stack = r.sp, .pc = r.pc}, .result = (int64_t)r.regs[0], .all = r};
    memcpy(registers->call.arguments, r.regs, sizeof registers->call.arguments);
    wp_register_set_get(tid, NT_ARM_TLS, &registers->thread_pointer, sizeof(uint64_t));
    /* The result has replaced the first argument, which only /proc still shows. */
    return number < 0 || wp_call_read(tid, tid, &registers->call);
}

/* The kernel would make the call again with the first argument that it remembers. */
static bool must_rewind(pid_t tid, const struct wp_registers *registers) {
    struct wp_registers now;
    return registers->result == -WP_AGAIN_UNLESS_HANDLED && wp_registers_get(tid, &now) &&
           (now.call.number < 0 || now.call.arguments[0] != registers->call.arguments[0]);
}

bool wp_registers_set(pid_t tid, const struct wp_registers *registers) {
    bool rewinds = must_rewind(tid, registers);
    struct user_regs_struct r = registers->all;
    memcpy(r.regs, registers->call.arguments, sizeof registers->call.arguments);
    r.regs[0] = rewinds ? r.regs[0] : (uint64_t)registers->result;
    r.sp = registers->call.stack;
    r.pc = registers->call.pc - (rewinds ? WP_CALL_INSTRUCTION_SIZE : 0);
    return wp_register_set_put(tid, NT_PRSTATUS, &r, sizeof r) &&
           (!rewinds || wp_register_set_put(tid, NT_ARM_SYSTEM_CALL, &(int){-1}, sizeof(int)));
}

/* The start of the three scalable sets. Their registers follow, laid out as in a signal's frame. */
struct scalable_header {
    uint32_t size, largest_size;
    uint16_t length, largest_length, flags, unused;
};

enum { HOLDS_WHOLE_VECTORS = 1 };

static bool has_other_state(pid_t tid) {
    struct scalable_header streaming = {0}, matrix = {0};
    uint64_t guarded_stack[3] = {0};
    wp_register_set_get(tid, STREAMING_SET, &streaming, sizeof streaming);
    wp_register_set_get(tid, MATRIX_SET, &matrix, sizeof matrix);
    wp_register_set_get(tid, GUARDED_STACK_SET, guarded_stack, sizeof guarded_stack);
    return (streaming.flags & HOLDS_WHOLE_VECTORS) || matrix.size > sizeof matrix ||
           guarded_stack[0];
}

static size_t add_scalable_vectors(struct wp_return_frame *frame, pid_t tid) {
    struct scalable_header header = {0};
    wp_register_set_get(tid, SCALABLE_SET, &header, sizeof header);
    if (!(header.flags & HOLDS_WHOLE_VECTORS))
        return WP_RETURN_FRAME_LEAST;
    /* 32 vectors, and 17 predicates with a bit for each byte. */
    uint32_t size = (sizeof header + 32u * header.length + 17u * header.length / 8 + 15) / 16 * 16;
    const uint32_t record[] = {0x53564501, size, header.length, 0};
    if (size + sizeof record > sizeof frame->more ||
        !wp_register_set_get(tid, SCALABLE_SET, frame->more, size))
        return 0;
    memcpy(frame->more, record, sizeof record);
    return WP_RETURN_FRAME_LEAST + size;
}

size_t wp_return_frame_fill(struct wp_return_frame *frame, pid_t tid,
                            const struct user_regs_struct *general) {
    enum { REFUSED_FLAGS = 4 }; /* so that the signal stack stays as it is */
    struct user_fpsimd_struct vectors;
    *frame = (struct wp_return_frame){.signal_stack.flags = REFUSED_FLAGS,
                                      .general = *general,
                                      .vectors_magic = 0x46508001,
                                      .vectors_size = sizeof vectors};
    if (has_other_state(tid) || !wp_register_set_get(tid, NT_FPREGSET, &vectors, sizeof vectors) ||
        ptrace(PTRACE_GETSIGMASK, tid, sizeof frame->mask, &frame->mask))
        return 0;
    frame->status = vectors.fpsr;
    frame->control = vectors.fpcr;
    memcpy(frame->vectors, vectors.vregs, sizeof frame->vectors);
    return add_scalable_vectors(frame, tid);
}

/* After a system call, only the low part of a scalable vector has a value. */
bool wp_registers_leave_way_back(pid_t tid, const struct wp_registers *registers, uint64_t stack) {
    struct wp_return_frame frame;
    if (!wp_return_frame_fill(&frame, tid, &registers->all))
        return false;
    memset(frame.more, 0, sizeof frame.more);
    return wp_thread_put(tid, stack + WP_UNFINISHED_CALL_WAY_BACK, &frame, WP_RETURN_FRAME_LEAST);
}

#endif
