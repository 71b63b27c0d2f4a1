/* What a program's file says about how it can be profiled. It is never run. Ordinary code. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "base/error.h"

enum wp_allocator {
    WP_ALLOCATOR_LIBC,
    WP_ALLOCATOR_JEMALLOC,
    WP_ALLOCATOR_TCMALLOC,
    WP_ALLOCATOR_MIMALLOC,
    WP_ALLOCATOR_SANITIZER,
    WP_ALLOCATOR_OTHER,
};

struct wp_program_facts {
    char path[PATH_MAX]; /* of the file that the kernel runs: for a script, its interpreter */
    bool is_script;
    int problem; /* the errno that exec would give, such as ENOENT, or 0 */

    /* Each only where it takes effect: root gains nothing from a setuid-root program. */
    bool is_setuid, is_setgid, has_capabilities;

    /* The rest is false or empty when the file is unreadable or not ELF. */
    bool is_elf, is_static, is_go;
    const char *other_architecture, *other_libc; /* in words; NULL when it is the same as ours */
    bool is_stripped, has_dwarf, has_unwind_tables;
    bool has_debug_file; /* installed on this machine */

    enum wp_allocator allocator;
    bool allocator_is_inside; /* the executable, where no preloaded library can come before it */
    bool exports_mallctl;
};

/* Finds `name` as execvp would, and follows #! lines, through env too. */
void wp_examine_program(const char *name, struct wp_program_facts *facts);

/* Says whether the program cannot take libwickprof.so by LD_PRELOAD. A `problem` is left for exec
 * to report. */
bool wp_program_refuses_preload(const struct wp_program_facts *facts,
                                struct wp_error *why_and_what_to_do);

const char *wp_allocator_name(enum wp_allocator allocator);
