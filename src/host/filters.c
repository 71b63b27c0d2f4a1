#include "host/filters.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/syscall.h"
#include "hook/hook.h"
#include "host/process.h"
#include "host/thread_name.h"
#include "host/variables.h"
#include "unwind/memory.h"

enum { LONGEST_FILTER = 4096 };

/* The kernel's sock_fprog. */
struct program {
    uint16_t count;
    const struct wp_filter_step *steps;
};

char *_Atomic wp_filters_entry;

void wp_filters_publish(void) {
    static const char name[] = WP_FILTERS_VARIABLE "=";
    /* Not in mapped memory, since the filter may forbid mapping. Pages cost only when used. */
    static char entry[sizeof name + WP_SANDBOX_TEXT_MAX];
    if (!wp_sandbox_size)
        return;
    memcpy(entry, name, sizeof name);
    wp_sandbox_write(entry + sizeof name - 1);
    wp_filters_entry = entry;
    wp_variable_put(entry);
}

void wp_filters_inherit(void) {
    const char *text = getauxval(AT_SECURE) ? NULL : wp_variable_in(environ, WP_FILTERS_VARIABLE);
    if (text && !wp_sandbox_size) {
        wp_sandbox_read(text);
        wp_filters_publish();
    }
}

static void add_program(const struct program *program) {
    if (wp_memory_readable((uintptr_t)program, sizeof *program) &&
        program->count <= LONGEST_FILTER &&
        wp_memory_readable((uintptr_t)program->steps, program->count * sizeof *program->steps))
        wp_sandbox_add(program->steps, program->count);
}

struct wp_filtering wp_filtering_begin(long number, long a, long b, long c) {
    enum { STRICT = 1, FILTER = 2 }; /* prctl's modes; those of seccomp are one less */
    struct wp_filtering filtering = {.size_before = wp_sandbox_size};
    long mode = number == SYS_seccomp ? (long)((uint32_t)a + 1) : (int)a == PR_SET_SECCOMP ? b : 0;
    /* libseccomp asks what the kernel can do with calls that are sure to fail. */
    if (mode == STRICT && !(number == SYS_seccomp && (b || c)))
        wp_sandbox_forbid(NULL, 0);
    else if (mode == FILTER && c && wp_sandbox_allows_any(SYS_rt_sigprocmask))
        add_program((const struct program *)c);
    else if (mode == FILTER && c) /* no way is left to ask about memory, so trust the host */
        wp_sandbox_add(((const struct program *)c)->steps, ((const struct program *)c)->count);
    uint32_t size = wp_sandbox_size;
    if (!(filtering.installs = size != filtering.size_before))
        return filtering;

    /* What cannot go on under the filter must be ended now, while the calls for that still work. */
    struct wp_sandbox_effects effects = {
        .ends_threads = !wp_sandbox_allows_ordinary_code(),
        .ends_sampling = !wp_sandbox_allows_any(SYS_rt_sigreturn),
    };
    wp_sandbox_size = filtering.size_before;
    if (wp_process_events.entering_sandbox && !wp_process_borrowed())
        wp_process_events.entering_sandbox(effects);
    if (!filtering.size_before) { /* making room in the environment takes a system call */
        static char empty[] = WP_FILTERS_VARIABLE "=";
        wp_variable_put(empty);
    }
    wp_sandbox_size = size;
    wp_filters_publish();
    return filtering;
}

void wp_filtering_end(struct wp_filtering filtering, long result) {
    if (filtering.installs && result < 0) {
        wp_sandbox_size = filtering.size_before;
        wp_sandbox_write(wp_filters_entry + sizeof WP_FILTERS_VARIABLE);
    }
}

/* It is variadic, but on Linux's ABIs that passes integers just as this does. */
WP_HOOK(WP_HOOKS_ALWAYS, int, prctl, (int option, long b, long c, long d, long e),
        (option, b, c, d, e)) {
    if (option == PR_SET_NAME) {
        int result = WP_REAL(prctl)(option, b, c, d, e);
        wp_thread_names_forget();
        return result;
    }
    if (option != PR_SET_SECCOMP)
        return WP_REAL(prctl)(option, b, c, d, e);
    struct wp_filtering filtering = wp_filtering_begin(SYS_prctl, option, b, c);
    int result = WP_REAL(prctl)(option, b, c, d, e);
    wp_filtering_end(filtering, result);
    return result;
}
