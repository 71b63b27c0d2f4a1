/* The `unwind=libunwind` back end. libunwind's local unwinder takes the loader's lock, so this
 * uses its remote one, with accessors that read through our own safe paths. */
#include <errno.h>

#include "unwind/walkers.h"

static __thread bool in_library __attribute__((tls_model("initial-exec")));

bool wp_unwind_is_in_library(void) {
    return in_library;
}

#ifdef HAVE_LIBUNWIND
#include <dlfcn.h>
#include <libunwind.h>
#include <stdatomic.h>

#include "base/library.h"
#include "base/syscall.h"
#include "unwind/rules.h"

/* Exported for libunwind-ptrace and perf, but in no header. */
#define unw_search_table UNW_OBJ(dwarf_search_unwind_table)
int unw_search_table(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table,
                     unw_proc_info_t *info, int need_unwind_info, void *argument);

#define FUNCTIONS(X)                                                                               \
    X(unw_create_addr_space)                                                                       \
    X(unw_set_caching_policy)                                                                      \
    X(unw_init_remote) X(unw_step) X(unw_get_reg) X(unw_search_table)

static struct { FUNCTIONS(WP_LIBRARY_POINTER) } library;
static unw_addr_space_t address_space;

static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info,
                          int need_unwind_info, void *argument) {
    struct wp_walk *walk = argument;
    struct wp_eh_table table;
    if (!wp_module_find(ip, &walk->module) || !wp_eh_table(&walk->module, &table))
        return -UNW_ENOINFO;
    unw_dyn_info_t remote = {
        .start_ip = ip,
        .end_ip = ip + 1,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = table.base,
                  .table_data = (unw_word_t)table.pairs,
                  .table_len = table.count * sizeof *table.pairs / sizeof(unw_word_t)},
    };
    return library.unw_search_table(space, ip, &remote, info, need_unwind_info, argument);
}

static void put_unwind_info(unw_addr_space_t space, unw_proc_info_t *info, void *argument) {
    (void)space, (void)info, (void)argument;
}

static int no_dynamic_info(unw_addr_space_t space, unw_word_t *list, void *argument) {
    (void)space, (void)list, (void)argument;
    return -UNW_ENOINFO;
}

static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                         void *argument) {
    (void)space;
    struct wp_walk *walk = argument;
    uintptr_t word;
    const ElfW(Phdr) *segment = wp_module_segment(&walk->module, address);
    if (!write && segment && (segment->p_flags & PF_R) && address % sizeof word == 0)
        word = *(const uintptr_t *)address;
    else if (write || !wp_memory_read(&walk->memory, address, &word))
        return -UNW_EINVAL;
    *value = word;
    return 0;
}

/* libunwind numbers the general registers as DWARF does. */
static int access_register(unw_addr_space_t space, unw_regnum_t reg, unw_word_t *value, int write,
                           void *argument) {
    (void)space;
    const struct wp_regs *regs = &((struct wp_walk *)argument)->start;
    if (write || reg < 0)
        return -UNW_EBADREG;
    if (reg >= WP_REG_COUNT || (WP_REG_LINK < 0 && reg == UNW_REG_IP))
        *value = regs->pc;
    else
        *value = regs->known & WP_REG_BIT(reg) ? regs->value[reg] : 0;
    return 0;
}

static int no_float_register(unw_addr_space_t space, unw_regnum_t reg, unw_fpreg_t *value,
                             int write, void *argument) {
    (void)space, (void)reg, (void)value, (void)write, (void)argument;
    return -UNW_EBADREG;
}

int wp_libunwind_load(struct wp_error *error) {
    static const char *const names[] = {FUNCTIONS(WP_LIBRARY_NAME) NULL};
    static unw_accessors_t accessors = {
        .find_proc_info = find_proc_info,
        .put_unwind_info = put_unwind_info,
        .get_dyn_info_list_addr = no_dynamic_info,
        .access_mem = access_memory,
        .access_reg = access_register,
        .access_fpreg = no_float_register,
    };
    if (address_space)
        return 0;
    void *shared = dlopen(WP_LIBUNWIND_SONAME, RTLD_LAZY | RTLD_NOLOAD);
    if (shared) { /* a sample could find its own thread holding the library's lock */
        dlclose(shared);
        return wp_fail(error, EBUSY,
                       "the program uses " WP_LIBUNWIND_SONAME " itself; use unwind=cfi");
    }
    int result = wp_library_load(WP_LIBUNWIND_SONAME, "libunwind8", names, &library, error);
    if (result)
        return result;
    if (!(address_space = library.unw_create_addr_space(&accessors, 0)))
        return wp_fail(error, ENOMEM, "libunwind could not start");
    /* Its cache takes a lock, and would outlive dlclose. The call also initializes the library,
     * which must not happen in a signal handler. */
    library.unw_set_caching_policy(address_space, UNW_CACHE_NONE);
    return 0;
}

enum outcome { WHOLE, CUT, NOT_FOR_LIBRARY };

static enum outcome walk_cursor(struct wp_walk *walk) {
    unw_cursor_t cursor;
    walk->module.header_count = 0;
    if (library.unw_init_remote(&cursor, address_space, walk))
        return CUT;
    bool interrupted = true;
    for (size_t steps = 0; steps < 2 * WP_MAX_DEPTH; steps++) {
        unw_word_t pc;
        if (library.unw_get_reg(&cursor, UNW_REG_IP, &pc))
            return CUT;
        uintptr_t address = wp_code_address(pc) - !interrupted;
        struct wp_unwind_site site = wp_site_at(walk, address, true);
        if (!wp_walk_add(walk, site))
            return CUT;
        /* It is shown only the tables that have a header. Without a rule it guesses. */
        if (!wp_module_find(address, &walk->module) ||
            !wp_eh_find(&walk->module, address, &walk->fde))
            return NOT_FOR_LIBRARY;
        interrupted = walk->fde.signal_frame;
        int result = library.unw_step(&cursor);
        if (result <= 0)
            return result ? CUT : WHOLE;
    }
    return CUT;
}

/* Its memory pools have locks, which we must never wait for. So one thread at a time goes in, and
 * cannot be interrupted. The others use our rules, as does a child that was forked meanwhile, and
 * a walk through code that the library has no table for. */
bool wp_walk_with_libunwind(struct wp_walk *walk) {
    static atomic_flag taken = ATOMIC_FLAG_INIT;
    int saved_errno = errno;
    wp_sigmask mask = wp_change_sigmask(SIG_BLOCK, ~WP_FAULT_SIGNALS);
    bool entered = !atomic_flag_test_and_set(&taken);
    enum outcome outcome = NOT_FOR_LIBRARY;
    if (entered) {
        in_library = true;
        outcome = walk_cursor(walk);
        in_library = false;
        atomic_flag_clear(&taken);
    }
    wp_change_sigmask(SIG_SETMASK, mask);
    errno = saved_errno;
    if (outcome != NOT_FOR_LIBRARY)
        return outcome == WHOLE;
    walk->depth = 0;
    return wp_walk_thoroughly(walk, false);
}

#else

int wp_libunwind_load(struct wp_error *error) {
    return wp_fail(error, ENOTSUP, "this wickprof was built without libunwind; use unwind=cfi");
}

bool wp_walk_with_libunwind(struct wp_walk *walk) {
    return wp_walk_thoroughly(walk, false);
}

#endif
