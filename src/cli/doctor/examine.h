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
    WP_ALLOCATOR_SNMALLOC,
    WP_ALLOCATOR_RPMALLOC,
    WP_ALLOCATOR_TBB,
    WP_ALLOCATOR_BOEHM,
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
    bool is_stripped, has_dwarf, is_jvm;
    unsigned undescribed_percent; /* of its code, which has no unwind table that we can use */
    bool has_debug_file;          /* installed on this machine */

    enum wp_allocator allocator;
    bool allocator_is_inside; /* the executable, where no preloaded library can come before it */
    bool defines_malloc, exports_mallctl;
    bool notes_blocks; /* through our API, or libwickprof-wrap.a */
    /* A function of the allocator's own that it calls, which no hook stands in for; or NULL. */
    const char *unhooked_call;
};

/* Finds `name` as execvp would, and follows #! lines, through env too. */
void wp_examine_program(const char *name, struct wp_program_facts *facts);

/* Says whether the program cannot take libwickprof.so by LD_PRELOAD. A `problem` is left for exec
 * to report. */
bool wp_program_refuses_preload(const struct wp_program_facts *facts,
                                struct wp_error *why_and_what_to_do);

/* Says whether the hooks miss some of the program's heap, in words that can follow "PROGRAM ". */
bool wp_program_hides_heap(const struct wp_program_facts *facts,
                           struct wp_error *why_and_what_to_do);

const char *wp_allocator_name(enum wp_allocator allocator);
