#include "cli/inject/stub.h"

#if WP_CAN_INJECT

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory_map.h"
#include "store/unfinished_call.h"

#define MARK UINT64_C(0x627574736b636977) /* "wickstub" */

enum { PAGE = 4096, GATE_SIZE = 12 };

_Static_assert(sizeof(struct wp_stub_data) == 120 && sizeof(struct wp_stub_frame) == 200 &&
                   sizeof(struct wp_stub_greeting) == 80 && WP_SOCKET_NAME_LENGTH == 25,
               "the code below knows these layouts");

extern const char wp_stub_start[] WP_HIDDEN, wp_stub_start_thread[] WP_HIDDEN,
    wp_stub_end[] WP_HIDDEN;
/* In heap/call_finisher.c. They follow the code below. */
extern const char wp_finish_call[] WP_HIDDEN, wp_finish_call_end[] WP_HIDDEN;

// clang-format off
__asm__(
    /* Offsets in wp_stub_data, wp_stub_frame and the gate; then the system calls. */
    ".set .LGATE, 8; .set .LERRNO, 16; .set .LCREATE, 24; .set .LDETACH, 32; .set .LATFORK, 40\n"
    ".set .LDLOPEN, 48; .set .LDLSYM, 56; .set .LDLERROR, 64; .set .LTOKEN, 72; .set .LDOOR, 88\n"
    ".set .LMASK, 0; .set .LMEANWHILE, 8; .set .LWAKERS, 16; .set .LUNLESS, 24; .set .LSCRATCH, 32\n"
    ".set .LREGISTERS, 64; .set .LRAX, 144; .set .LPC, 192\n"
    ".set .LIS_CLOSED, 0; .set .LFORKS, 4; .set .LIS_KNOWN, 8\n"
    ".set .Lmmap, 9; .set .Lmunmap, 11; .set .Lsigaction, 13; .set .Lsigprocmask, 14\n"
    ".set .Lnanosleep, 35; .set .Lsocket, 41; .set .Lconnect, 42; .set .Lsendto, 44\n"
    ".set .Lrecvmsg, 47; .set .Lsigpending, 127; .set .Lppoll, 271; .set .Lclose_range, 436\n"
    /* The stack that is borrowed, and every register but AMX's, which the C library leaves alone. */
    ".set .LROOM, 0x40000; .set .LXSAVE_SIZE, 0x4000; .set .LXSAVE_PARTS, 0x800ff\n"
    ".macro wp_call number; mov $.L\\number, %eax; syscall; .endm\n"
    ".macro wp_set value, register; push $(\\value); pop %\\register; .endm\n"
    ".pushsection .rodata\n"
    "wp_stub_start: .Ldata: .zero 120\n"

    /* Starts a thread, and goes back. %rbx is the frame. */
    "wp_stub_start_thread:\n"
    "  xor %edi, %edi; lea .LMEANWHILE(%rbx), %rsi; call .Lchange_mask\n"
    "  xor %edi, %edi; mov $.LROOM, %esi; wp_set 3, rdx; wp_set 0x22, r10; wp_set -1, r8\n"
    "  xor %r9d, %r9d; wp_call mmap\n"
    "  test %rax, %rax; js .Lwait\n"
    "  mov %rax, %rbp; lea .LROOM - .LXSAVE_SIZE(%rbp), %rsp\n"
    "  mov $.LXSAVE_PARTS, %eax; xor %edx, %edx; xsave64 (%rsp)\n"
    "  call *.Ldata + .LERRNO(%rip); mov %rax, %r12; mov (%rax), %r13d\n"
    "  mov %rbp, %rdi; xor %esi, %esi; lea .Lload(%rip), %rdx; call *.Ldata + .LCREATE(%rip)\n"
    "  mov %r13d, (%r12)\n"
    "  mov $.LXSAVE_PARTS, %eax; xor %edx, %edx; xrstor64 (%rsp)\n"
    "  mov %rbx, %rsp\n"
    "  mov %rbp, %rdi; mov $.LROOM, %esi; wp_call munmap\n"
    /* Waits for the tracer to put it back into its call: see wp_stopped_thread_bring_back. */
    ".Lwait:\n"
    "  xor %edi, %edi; xor %esi, %esi; lea .LSCRATCH(%rbx), %rdx; xor %r10d, %r10d; wp_call ppoll\n"
    /* Without one, a signal that has come meanwhile must still end the interrupted call. */
    "  lea .LSCRATCH(%rbx), %rdi; wp_set 8, rsi; wp_call sigpending\n"
    "  mov .LSCRATCH(%rbx), %rbp; and .LWAKERS(%rbx), %rbp\n"
    "1: bsf %rbp, %rdi; jz 2f\n"
    "  btr %rdi, %rbp; inc %edi\n"
    "  xor %esi, %esi; lea .LSCRATCH(%rbx), %rdx; wp_set 8, r10; wp_call sigaction\n"
    "  cmpq $1, (%rdx); jbe 1b\n"
    "  mov 8(%rdx), %eax; test %eax, .LUNLESS(%rbx); jnz 1b\n"
    "  movq $-4, .LRAX(%rbx); addq $2, .LPC(%rbx)\n"
    "2: wp_set 2, rdi; lea .LMASK(%rbx), %rsi; call .Lchange_mask\n"
    "  add $.LREGISTERS, %rsp\n"
    "  .irp name, r15, r14, r13, r12, rbp, rbx, r11, r10, r9, r8, rax, rcx, rdx, rsi, rdi\n"
    "  pop %\\name\n"
    "  .endr\n"
    "  popfq; ret $128\n"
    ".Lchange_mask:\n"
    "  xor %edx, %edx; wp_set 8, r10; wp_call sigprocmask; ret\n"

    /* The new thread. With no descriptors but its own, the socket is 0 and the library is 1. */
    ".Lload:\n"
    "  push %rbx; add $-128, %rsp; mov %rsp, %rbx\n"
    "  mov %fs:0x10, %rdi; call *.Ldata + .LDETACH(%rip)\n"
    "  xor %edi, %edi; or $-1, %esi; wp_set 2, rdx; wp_call close_range\n"
    "  test %eax, %eax; jnz .Lgive_up\n"
    "  wp_set 1, rdi; wp_set 5, rsi; xor %edx, %edx; wp_call socket\n"
    "  mov %eax, %edi; lea .Ldata + .LDOOR(%rip), %rsi; wp_set 28, rdx; wp_call connect\n"
    /* An iovec and a msghdr, for the greeting at %rbx and one descriptor after it. */
    "  push $80; push %rbx; mov %rsp, %rcx; lea 80(%rbx), %rax\n"
    "  push $0; push $24; push %rax; push $1; push %rcx; push $0; push $0\n"
    "  mov %rsp, %rsi; xor %edx, %edx; wp_call recvmsg\n"
    "  mov %rbx, %rsp\n"
    "  cmp $80, %eax; jne .Lgive_up\n"
    "  mov %rbx, %rdi; lea .Ldata + .LTOKEN(%rip), %rsi; wp_set 16, rcx; repe cmpsb; jne .Lgive_up\n"
    "  mov .Ldata + .LGATE(%rip), %rax; btsl $0, .LIS_KNOWN(%rax); jc 1f\n"
    "  lea .Lbefore_fork(%rip), %rdi; lea .Lin_parent(%rip), %rsi; lea .Lin_child(%rip), %rdx\n"
    "  xor %ecx, %ecx; call *.Ldata + .LATFORK(%rip)\n"
    "1: call .Lclose_gate\n"
    "  lea 16(%rbx), %rdi; wp_set 2, rsi; call *.Ldata + .LDLOPEN(%rip)\n"
    "  test %rax, %rax; jz 2f\n"
    "  mov %rax, %rdi; lea 48(%rbx), %rsi; call *.Ldata + .LDLSYM(%rip)\n"
    "2: call .Lopen_gate\n"
    "  test %rax, %rax; jz 3f\n"
    "  xor %edi, %edi; lea .Lclose_gate(%rip), %rsi; lea .Lopen_gate(%rip), %rdx; call *%rax\n"
    ".Lgive_up:\n"
    "  sub $-128, %rsp; pop %rbx; ret\n"
    /* The answer is the loader's complaint. */
    "3: call *.Ldata + .LDLERROR(%rip)\n"
    "  test %rax, %rax; jz .Lgive_up\n"
    "  mov %rax, %rsi; xor %edx, %edx\n"
    "4: inc %edx; cmpb $0, (%rsi, %rdx); jne 4b\n"
    "  xor %edi, %edi; mov $0x4000, %r10d; xor %r8d, %r8d; wp_call sendto\n"
    "  jmp .Lgive_up\n"

    /* The gate of store/visit.h. Either side waits for a thousand naps at most. */
    ".Lnap:\n"
    "  push $1000000; push $0; mov %rsp, %rdi; xor %esi, %esi; wp_call nanosleep\n"
    "  pop %rax; pop %rax; dec %edx; ret\n"
    ".Lclose_gate:\n"
    "  mov .Ldata + .LGATE(%rip), %r8; mov $1000, %edx; lock orl $1, .LIS_CLOSED(%r8)\n"
    "1: call .Lnap; jz 2f\n"
    "  cmpl $0, .LFORKS(%r8); jg 1b\n"
    "2: ret\n"
    ".Lbefore_fork:\n"
    "  mov .Ldata + .LGATE(%rip), %r8; mov $1000, %edx\n"
    "1: lock incl .LFORKS(%r8); cmpl $0, .LIS_CLOSED(%r8); je 2b\n"
    "  lock decl .LFORKS(%r8); call .Lnap; jnz 1b\n"
    "  call .Lopen_gate; jmp 1b\n"
    ".Lin_parent:\n"
    "  mov .Ldata + .LGATE(%rip), %r8; lock decl .LFORKS(%r8); ret\n"
    ".Lin_child:\n"
    "  mov .Ldata + .LGATE(%rip), %r8; andl $0, .LFORKS(%r8)\n"
    ".Lopen_gate:\n"
    "  mov .Ldata + .LGATE(%rip), %r8; andl $0, .LIS_CLOSED(%r8); ret\n"
    "wp_stub_end:\n"
    ".popsection\n");
// clang-format on

static size_t finisher_offset(void) {
    return (size_t)(wp_stub_end - wp_stub_start);
}

static size_t stub_size(void) {
    return finisher_offset() + (size_t)(wp_finish_call_end - wp_finish_call);
}

static void assemble(const struct wp_stub *stub, char bytes[static PAGE]) {
    memcpy(bytes, wp_stub_start, finisher_offset());
    memcpy(bytes, &stub->data, sizeof stub->data);
    memcpy(bytes + finisher_offset(), wp_finish_call, stub_size() - finisher_offset());
}

static bool is_in_segment(const struct wp_loaded_module *module, uint64_t start, size_t size) {
    for (size_t i = 0; i < module->segment_count; i++) {
        const Elf64_Phdr *segment = &module->segments[i];
        uint64_t first = module->bias + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && first < start + size && start < first + segment->p_memsz)
            return true;
    }
    return false;
}

static bool is_mapped_as(const struct wp_memory_map *map, uint64_t address, uint32_t flag) {
    for (size_t i = 0; i < map->areas.count; i++) {
        const struct wp_area *area = &map->areas.items[i];
        if (address >= area->start && address < area->end)
            return !area->is_shared && area->is_readable && strcmp(area->name, "[vdso]") != 0 &&
                   (flag == PF_X ? area->is_executable : area->is_writable);
    }
    return false;
}

/* The end of the last page of a segment that has this flag, or 0. It is the same at each visit. */
static uint64_t find_room(const struct wp_loaded_module *module, const struct wp_memory_map *map,
                          uint32_t flag, size_t size) {
    for (size_t i = module->segment_count; module->is_permanent && i--;) {
        const Elf64_Phdr *segment = &module->segments[i];
        uint64_t end =
            (module->bias + segment->p_vaddr + segment->p_memsz + PAGE - 1) & -(uint64_t)PAGE;
        if (segment->p_type == PT_LOAD && (segment->p_flags & flag) &&
            !is_in_segment(module, end - size, size) && is_mapped_as(map, end - size, flag))
            return end - size;
    }
    return 0;
}

static void find_places(struct wp_stub *stub, const struct wp_process_image *image, pid_t pid) {
    struct wp_memory_map map = {0};
    wp_memory_map_read(pid, &map);
    for (size_t i = 0; i < image->modules.count; i++) {
        const struct wp_loaded_module *module = &image->modules.items[i];
        stub->address = stub->address ?: find_room(module, &map, PF_X, stub_size());
        /* The heap may begin right after the executable's variables, and the loader's does. */
        if (i && module != image->loader)
            stub->data.gate = stub->data.gate ?: find_room(module, &map, PF_W, GATE_SIZE);
    }
    wp_memory_map_free(&map);
}

/* The C library's own, past any that stands in for it. */
static uint64_t find_function(const struct wp_process_image *image, const char *name) {
    uint64_t found = 0;
    for (size_t i = 1; i < image->modules.count; i++)
        if (image->modules.items[i].is_permanent)
            found = wp_process_image_symbol(image, &image->modules.items[i], name).start ?: found;
    return found;
}

int wp_stub_plan(struct wp_stub *stub, const struct wp_process_image *image, pid_t pid,
                 struct wp_error *error) {
    static const char *const names[] = {
        "__errno_location", "pthread_create", "pthread_detach", "__register_atfork",
        "dlopen",           "dlsym",          "dlerror"};
    uint64_t functions[WP_COUNT(names)];
    for (size_t i = 0; i < WP_COUNT(names); i++)
        if (!(functions[i] = find_function(image, names[i])))
            return wp_fail(error, ENOTSUP,
                           "it has no %s, since its glibc is older than 2.34 and it "
                           "does not link libpthread and libdl; start it under `wickprof run`",
                           names[i]);
    *stub = (struct wp_stub){.data.mark = MARK};
    memcpy((char *)&stub->data + offsetof(struct wp_stub_data, errno_location), functions,
           sizeof functions);
    find_places(stub, image, pid);
    if (!stub->address || !stub->data.gate)
        return wp_fail(error, ENOSPC,
                       "none of its files leaves %zu bytes free after its code; start "
                       "it under `wickprof run`",
                       stub_size());
    stub->start_thread = stub->address + (uint64_t)(wp_stub_start_thread - wp_stub_start);
    stub->finisher =
        stub->address + finisher_offset() + (wp_call_finisher() - (uintptr_t)wp_finish_call);
    return 0;
}

enum earlier_stub { NO_STUB, SAME_STUB, OTHER_STUB };

/* The host's forks go through an earlier visit's code, so that must stay as it is. */
static enum earlier_stub find_earlier_stub(const struct wp_stub *stub,
                                           const struct wp_process_image *image) {
    const size_t data = sizeof stub->data;
    char page[PAGE], ours[PAGE];
    assemble(stub, ours);
    const char *place = page + stub->address % PAGE;
    if (!wp_process_image_read(image, stub->address & -(uint64_t)PAGE, page, sizeof page))
        return NO_STUB;
    const char *mark = memmem(page, sizeof page, &stub->data.mark, sizeof stub->data.mark);
    bool is_same = mark == place &&
                   !memcmp(place, &stub->data, offsetof(struct wp_stub_data, errno_location)) &&
                   !memcmp(place + data, ours + data, stub_size() - data);
    return is_same ? SAME_STUB : mark ? OTHER_STUB : NO_STUB;
}

/* The loader leaves there whatever follows the variables in the library's file. */
static bool clear_gate(const struct wp_stub *stub, const struct wp_process_image *image) {
    return pwrite(image->memory, (char[GATE_SIZE]){0}, GATE_SIZE, (off_t)stub->data.gate) ==
           GATE_SIZE;
}

int wp_stub_write(struct wp_stub *stub, const struct wp_process_image *image,
                  const struct wp_stub_door *door, struct wp_error *error) {
    enum earlier_stub earlier = find_earlier_stub(stub, image);
    if (earlier == OTHER_STUB)
        return wp_fail(error, EPROTO,
                       "another release of wickprof has been attached to it; use that "
                       "release, or restart the program");
    struct sockaddr_un address;
    wp_socket_address(door->name, WP_SOCKET_ABSTRACT, &address);
    memcpy(stub->data.door, &address, sizeof stub->data.door);
    memcpy(stub->data.token, door->token, sizeof stub->data.token);
    char bytes[PAGE];
    assemble(stub, bytes);
    if ((earlier == SAME_STUB || clear_gate(stub, image)) &&
        pwrite(image->memory, bytes, stub_size(), (off_t)stub->address) == (ssize_t)stub_size())
        return 0;
    return wp_fail(error, EPERM,
                   "the kernel does not let us write to its code: %s; start it under "
                   "`wickprof run`",
                   strerror(errno));
}

#endif
