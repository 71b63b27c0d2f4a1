#include "cli/inject/safe_point.h"

#include "cli/inject/stub.h"

#if WP_CAN_INJECT

#include <elfutils/libdwfl.h>
#include <errno.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/library.h"
#include "base/pages.h"
#include "cli/inject/processor.h"

/* On AArch64 no table describes the code that a signal handler returns to. */
#ifdef __aarch64__
#define HANDLER_FUNCTIONS(X) X(dwfl_frame_reg)
#else
#define HANDLER_FUNCTIONS(X)
#endif

// clang-format off
#define DWFL_FUNCTIONS(X) \
    X(elf_version) X(elf_memory) X(dwfl_begin) X(dwfl_end) X(dwfl_report_module) X(dwfl_report_end) \
    X(dwfl_module_info) X(dwfl_module_eh_cfi) X(dwfl_attach_state) X(dwfl_getthread_frames) \
    X(dwfl_thread_state_registers) X(dwfl_thread_state_register_pc) X(dwfl_frame_pc) \
    HANDLER_FUNCTIONS(X)
// clang-format on

static struct { DWFL_FUNCTIONS(WP_LIBRARY_POINTER) } dw;

enum { MOST_FRAMES = 1024, MOST_ROOT_FRAMES = 2, START_CODE_SIZE = 64 };

/* These hold no lock of the C library's while they are in the kernel. */
static const char *const plain_calls[] = {"read",
                                          "write",
                                          "readv",
                                          "writev",
                                          "recv",
                                          "send",
                                          "recvfrom",
                                          "sendto",
                                          "recvmsg",
                                          "sendmsg",
                                          "pread64",
                                          "pwrite64",
                                          "poll",
                                          "ppoll",
                                          "select",
                                          "pselect",
                                          "sigprocmask",
                                          "pthread_sigmask",
                                          "epoll_wait",
                                          "epoll_pwait",
                                          "accept4",
                                          "pthread_mutex_lock",
                                          "pthread_cond_wait",
                                          "pthread_cond_timedwait",
                                          "pthread_barrier_wait"};

enum role { PROGRAM, C_LIBRARY, FORBIDDEN };

struct module {
    enum role role;
    Dwfl_Module *known;
    char *copy; /* of the parts of its file that unwinding needs */
    size_t size;
    bool is_wanted, is_ready;
};

struct wp_safe_points {
    const struct wp_process_image *image;
    Dwfl *dwfl;
    bool has_allocator_inside;
    struct wp_extent plain_calls[WP_COUNT(plain_calls)], raw_call;

    const struct wp_registers *registers;
    pid_t tid;
    uint64_t start[WP_DWARF_REGISTERS], start_pc; /* of libdw's next walk */
    bool has_left_handler;                        /* so there is to be one */
    struct frame {
        uint64_t pc;
        enum role role;
        bool is_by_signal; /* a handler returns to it, or a signal has interrupted it */
    } frames[MOST_FRAMES];
    size_t depth;
    bool needs_tables;

    struct module modules[];
};

int wp_safe_points_load(struct wp_error *error) {
    static const char *const names[] = {DWFL_FUNCTIONS(WP_LIBRARY_NAME) NULL};
    static bool is_loaded;
    int result = is_loaded ? 0 : wp_library_load("libdw.so.1", "libdw1", names, &dw, error);
    if ((is_loaded = !result))
        dw.elf_version(EV_CURRENT);
    return result;
}

/* From the tables' header, or the tables if they come first, to the end of their segment. */
static void copy_tables(const struct wp_process_image *image, const struct wp_loaded_module *loaded,
                        char *copy) {
    enum { RELATIVE_32_BITS = 0x1b };
    const Elf64_Phdr *header = wp_loaded_module_segment(loaded, PT_GNU_EH_FRAME);
    struct {
        uint8_t version, encoding, others[2];
        int32_t tables;
    } head;
    if (!header ||
        !wp_process_image_read(image, loaded->bias + header->p_vaddr, &head, sizeof head))
        return;
    uint64_t first = header->p_vaddr;
    if (head.encoding == RELATIVE_32_BITS && head.tables < -4)
        first += (uint64_t)(int64_t)head.tables + 4;
    for (size_t i = 0; i < loaded->segment_count; i++) {
        const Elf64_Phdr *segment = &loaded->segments[i];
        uint64_t skipped = first - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && skipped < segment->p_filesz)
            wp_process_image_read(image, loaded->bias + first, copy + segment->p_offset + skipped,
                                  segment->p_filesz - skipped);
    }
}

static void copy_file(const struct wp_process_image *image, const struct wp_loaded_module *loaded,
                      struct module *module) {
    const uint64_t largest = UINT64_C(1) << 36;
    Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = WP_ELF_MACHINE,
        .e_version = EV_CURRENT,
        .e_phoff = sizeof header,
        .e_ehsize = sizeof header,
        .e_phentsize = sizeof(Elf64_Phdr),
        .e_phnum = (uint16_t)loaded->segment_count};
    module->size = sizeof header + sizeof loaded->segments;
    for (size_t i = 0; i < loaded->segment_count; i++) {
        const Elf64_Phdr *segment = &loaded->segments[i];
        if (segment->p_offset > largest || segment->p_filesz > largest)
            return;
        module->size = WP_MAX(module->size, segment->p_offset + segment->p_filesz);
    }
    if (!(module->copy = wp_pages_unlisted(module->size)))
        return;
    memcpy(module->copy, &header, sizeof header);
    memcpy(module->copy + sizeof header, loaded->segments,
           loaded->segment_count * sizeof(Elf64_Phdr));
    copy_tables(image, loaded, module->copy);
}

static int give_file(Dwfl_Module *known, void **context, const char *name, Dwarf_Addr base,
                     char **path, Elf **elf) {
    const struct module *module = *context;
    (void)known, (void)name, (void)base, (void)path;
    *elf = module->copy ? dw.elf_memory(module->copy, module->size) : NULL;
    return -1;
}

static int give_no_debug_file(Dwfl_Module *known, void **context, const char *name, Dwarf_Addr base,
                              const char *path, const char *link, GElf_Word sum, char **found) {
    (void)known, (void)context, (void)name, (void)base, (void)path, (void)link, (void)sum,
        (void)found;
    return -1;
}

static pid_t list_no_threads(Dwfl *dwfl, void *points, void **thread) {
    (void)dwfl, (void)points, (void)thread;
    return 0;
}

static bool give_thread(Dwfl *dwfl, pid_t tid, void *points, void **thread) {
    (void)dwfl, (void)tid;
    return (*thread = points);
}

static bool read_word(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *points) {
    (void)dwfl;
    if (!wp_process_image_read(((struct wp_safe_points *)points)->image, address, word,
                               sizeof *word))
        return false;
    *word = wp_processor_unsigned(*word); /* libdw would take a signed return address as it is */
    return true;
}

static bool give_registers(Dwfl_Thread *thread, void *context) {
    struct wp_safe_points *points = context;
    for (size_t i = 0; i < WP_COUNT(points->start); i++)
        points->start[i] = wp_processor_unsigned(points->start[i]);
    dw.dwfl_thread_state_register_pc(thread, points->start_pc);
    return dw.dwfl_thread_state_registers(thread, 0, WP_COUNT(points->start), points->start);
}

void wp_safe_points_catch_up(struct wp_safe_points *points) {
    for (size_t i = 0; i < points->image->modules.count; i++) {
        struct module *module = &points->modules[i];
        if (!module->is_wanted || module->is_ready)
            continue;
        module->is_ready = true;
        copy_file(points->image, &points->image->modules.items[i], module);
        dw.dwfl_module_eh_cfi(module->known, &(Dwarf_Addr){0});
    }
}

static enum role role_of(const struct wp_process_image *image,
                         const struct wp_loaded_module *loaded) {
    if (loaded == image->modules.items)
        return PROGRAM;
    /* The second is libpthread, which was apart before glibc 2.34. */
    if (wp_process_image_symbol(image, loaded, "gnu_get_libc_version").start ||
        wp_process_image_symbol(image, loaded, "__pthread_unwind_next").start)
        return C_LIBRARY;
    if (wp_process_image_symbol(image, loaded, "wick_last_error").start)
        return PROGRAM;
    return loaded == image->loader || wp_process_image_symbol(image, loaded, "malloc").start
               ? FORBIDDEN
               : PROGRAM;
}

static void add_module(struct wp_safe_points *points, size_t index) {
    const struct wp_process_image *image = points->image;
    const struct wp_loaded_module *loaded = &image->modules.items[index];
    struct module *module = &points->modules[index];
    void **context = NULL;
    module->known =
        dw.dwfl_report_module(points->dwfl, "", loaded->start & -(uint64_t)4096, loaded->end);
    dw.dwfl_module_info(module->known, &context, NULL, NULL, NULL, NULL, NULL, NULL);
    module->role = context ? role_of(image, loaded) : FORBIDDEN;
    module->is_wanted = !index || module->role == C_LIBRARY;
    if (context)
        *context = module;
    if (module->role != C_LIBRARY)
        return;
    for (size_t i = 0; i < WP_COUNT(plain_calls); i++) {
        struct wp_extent call = wp_process_image_symbol(image, loaded, plain_calls[i]);
        points->plain_calls[i] = points->plain_calls[i].start ? points->plain_calls[i] : call;
    }
    if (!points->raw_call.start)
        points->raw_call = wp_process_image_symbol(image, loaded, "syscall");
}

struct wp_safe_points *wp_safe_points_new(const struct wp_process_image *image, pid_t pid) {
    static const Dwfl_Callbacks files = {.find_elf = give_file,
                                         .find_debuginfo = give_no_debug_file};
    static const Dwfl_Thread_Callbacks threads = {.next_thread = list_no_threads,
                                                  .get_thread = give_thread,
                                                  .memory_read = read_word,
                                                  .set_initial_registers = give_registers};
    struct wp_safe_points *points =
        calloc(1, sizeof *points + image->modules.count * sizeof *points->modules);
    if (!points || !(points->dwfl = dw.dwfl_begin(&files))) {
        free(points);
        return NULL;
    }
    points->image = image;
    points->has_allocator_inside =
        wp_process_image_symbol(image, image->modules.items, "malloc").start;
    for (size_t i = 0; i < image->modules.count; i++)
        add_module(points, i);
    dw.dwfl_report_end(points->dwfl, NULL, NULL);
    wp_safe_points_catch_up(points);
    dw.dwfl_attach_state(points->dwfl, NULL, pid, &threads, points);
    return points;
}

void wp_safe_points_free(struct wp_safe_points *points) {
    if (!points)
        return;
    dw.dwfl_end(points->dwfl);
    for (size_t i = 0; i < points->image->modules.count; i++)
        if (points->modules[i].copy)
            wp_pages_free(points->modules[i].copy, points->modules[i].size);
    free(points);
}

/* If a handler returns to this frame, the walk must begin again from the signal's context. libdw
 * would follow the frame pointer, past the function that was interrupted. */
static bool leave_handler(struct wp_safe_points *points, Dwfl_Frame *state, uint64_t pc) {
#ifdef __aarch64__
    enum { SP = 31 };
    static const uint32_t returns[] = {0xd2801168, 0xd4000001}; /* mov x8, #139; svc #0 */
    uint32_t code[WP_COUNT(returns)];
    struct user_regs_struct saved;
    Dwarf_Word sp;
    if (!wp_process_image_read(points->image, pc, code, sizeof code) ||
        memcmp(code, returns, sizeof code) != 0)
        return false;
    points->has_left_handler =
        !dw.dwfl_frame_reg(state, SP, &sp) &&
        wp_process_image_read(points->image,
                              sp + sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs),
                              &saved, sizeof saved);
    if (points->has_left_handler) {
        points->frames[points->depth++] = (struct frame){pc - 1, C_LIBRARY, true};
        memcpy(points->start, &saved, sizeof points->start);
        points->start_pc = saved.pc;
    }
    return true;
#else
    return (void)points, (void)state, (void)pc, false;
#endif
}

static int note_frame(Dwfl_Frame *state, void *context) {
    struct wp_safe_points *points = context;
    Dwarf_Addr pc;
    if (!dw.dwfl_frame_pc(state, &pc, NULL) || points->depth == MOST_FRAMES)
        return DWARF_CB_ABORT;
    if (leave_handler(points, state, pc))
        return DWARF_CB_ABORT;
    const struct wp_loaded_module *loaded = wp_process_image_module_at(points->image, pc - 1);
    struct module *module = loaded ? &points->modules[loaded - points->image->modules.items] : NULL;
    if (!module || module->role == FORBIDDEN)
        return DWARF_CB_ABORT;
    if (!module->is_ready) {
        points->needs_tables = module->is_wanted = true;
        return DWARF_CB_ABORT;
    }
    /* Only the leaf is exact, unless a signal has come. Asking unwinds, and so needs the tables. */
    bool is_exact;
    if (!dw.dwfl_frame_pc(state, &pc, &is_exact))
        return DWARF_CB_ABORT;
    points->frames[points->depth] = (struct frame){pc - 1, module->role, is_exact && points->depth};
    points->depth++;
    return DWARF_CB_OK;
}

static size_t skip(const struct wp_safe_points *points, size_t at, enum role role) {
    while (at < points->depth && points->frames[at].role == role)
        at++;
    return at;
}

/* The C library's own locks wait with a plain FUTEX_WAIT, as a mutex does. */
static bool is_plain_futex(const struct wp_registers *registers) {
    return registers->call.number == SYS_futex &&
           (registers->call.arguments[1] & FUTEX_CMD_MASK & 0xff) != FUTEX_WAIT_BITSET;
}

/* `entry` is in the function of the C library that the program has called. */
static bool is_plain_call(const struct wp_safe_points *points, uint64_t entry) {
    for (size_t i = 0; i < WP_COUNT(plain_calls); i++)
        if (entry - points->plain_calls[i].start < points->plain_calls[i].size)
            return true;
    return false;
}

static bool is_safe_call(const struct wp_safe_points *points, uint64_t entry, bool sleeps) {
    const struct wp_registers *registers = points->registers;
    if (sleeps && !is_plain_futex(registers))
        return true;
    if (!wp_processor_is_in_call(points->tid, registers))
        return false;
    return is_plain_call(points, entry) ||
           (sleeps && entry - points->raw_call.start < points->raw_call.size);
}

/* Whether these frames of the C library's are a signal that came in a plain call. A server that
 * forks in a handler, as postgres does, has children that never leave it. */
static bool is_harmless_signal(const struct wp_safe_points *points, size_t first, size_t end) {
    return end - first >= 2 && points->frames[first].is_by_signal &&
           points->frames[first + 1].is_by_signal && !points->has_allocator_inside &&
           is_plain_call(points, points->frames[end - 1].pc);
}

/* From the leaf: perhaps a call into the C library, then the program, then what started the thread.
 */
static bool is_safe(const struct wp_safe_points *points, bool sleeps) {
    size_t program = skip(points, 0, C_LIBRARY), root = skip(points, program, PROGRAM);
    size_t end = skip(points, root, C_LIBRARY), by_signals = 0;
    for (size_t i = 0; i < points->depth; i++)
        by_signals += points->frames[i].is_by_signal;
    for (; sleeps && is_harmless_signal(points, root, end); by_signals -= 2) {
        root = skip(points, end, PROGRAM);
        end = skip(points, root, C_LIBRARY);
    }
    bool is_main =
        end + 1 == points->depth && points->frames[end].pc - points->image->entry < START_CODE_SIZE;
    if (by_signals || end == root || end - root > MOST_ROOT_FRAMES ||
        (end != points->depth && !is_main))
        return false;
    /* Such an allocator's code cannot be told from the program's, but it does not sleep this way.
     */
    if (points->has_allocator_inside)
        return sleeps && !is_plain_futex(points->registers);
    return !program || is_safe_call(points, points->frames[program - 1].pc, sleeps);
}

enum wp_safety wp_safe_points_judge(struct wp_safe_points *points, pid_t tid,
                                    const struct wp_registers *registers, bool sleeps) {
    points->tid = tid;
    points->registers = registers;
    points->depth = 0;
    points->needs_tables = false;
    wp_processor_dwarf_registers(registers, points->start);
    points->start_pc = registers->call.pc;
    int failure;
    do {
        points->has_left_handler = false;
        failure = dw.dwfl_getthread_frames(points->dwfl, tid, note_frame, points);
    } while (points->has_left_handler);
    if (failure)
        return points->needs_tables ? WP_NEEDS_TABLES : WP_UNSAFE;
    return is_safe(points, sleeps) ? WP_SAFE : WP_UNSAFE;
}

#endif
