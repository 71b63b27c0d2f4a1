/* wickprof doctor: what will and will not work, here and for a program, and why. */
#include <stdio.h>
#include <string.h>

#include "cli/common/command.h"
#include "cli/doctor/doctor_machine.h"
#include "cli/doctor/examine.h"
#include "cli/doctor/findings.h"

#ifdef __arm__
#define TABLES_FLAG "-funwind-tables"
#else
#define TABLES_FLAG "-fasynchronous-unwind-tables"
#endif

#if defined(__GLIBC__) && !defined(__riscv) && !defined(__arm__)
#define LIBC_HAS_TABLES 1
#else
#define LIBC_HAS_TABLES 0
#endif

static void check_heap(const struct wp_program_facts *facts) {
    struct wp_error why;
    bool has_profiler = facts->allocator_is_inside && facts->allocator == WP_ALLOCATOR_JEMALLOC;
    if (wp_program_hides_heap(facts, &why))
        wp_print_finding(facts->defines_malloc && !has_profiler ? WP_DOES_NOT_WORK
                                                                : WP_WORKS_IN_PART,
                         "heap", "it %s", why.text);
    else if (facts->is_go || facts->is_jvm)
        wp_print_finding(WP_WORKS_IN_PART, "heap", "%s's own heap is not seen, only that of C code",
                         facts->is_go ? "Go" : "Java");
    else /* only a symbol gives away an allocator inside that has names of its own */
        wp_print_finding(WP_WORKS, "heap", "it uses %s%s", wp_allocator_name(facts->allocator),
                         facts->is_stripped ? ", as far as a stripped file shows" : "");
}

static void check_symbols(const struct wp_program_facts *facts) {
    if (facts->has_dwarf)
        wp_print_finding(WP_WORKS, "symbols", "names and lines");
    else if (facts->has_debug_file)
        wp_print_finding(WP_WORKS, "symbols", "from its separate debug file");
    else if (!facts->is_stripped)
        wp_print_finding(WP_WORKS_IN_PART, "symbols", "names but no lines; build it with -g");
    else
        wp_print_finding(WP_WORKS_IN_PART, "symbols",
                         "it is stripped, so only exported functions have names; install its "
                         "debug package, set DEBUGINFOD_URLS or pass --debug-dir");
}

static void check_stacks(const struct wp_program_facts *facts) {
    if (facts->is_go)
        wp_print_finding(WP_WORKS_IN_PART, "stacks",
                         "it is a Go program: only its C code is seen well. Go's runtime/pprof "
                         "covers the rest, and `wickprof report` reads those files.");
    else if (facts->is_jvm)
        wp_print_finding(WP_WORKS_IN_PART, "stacks",
                         "Java code needs -XX:+PreserveFramePointer, and for its names "
                         "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit");
    else if (facts->undescribed_percent)
        wp_print_finding(WP_WORKS_IN_PART, "stacks",
                         "%u%% of its code has no unwind tables, so stacks may be cut short there; "
                         "C and C++ get them from " TABLES_FLAG,
                         facts->undescribed_percent);
    else if (!LIBC_HAS_TABLES)
        wp_print_finding(WP_WORKS_IN_PART, "stacks",
                         "it has unwind tables, but this C library has few, so stacks may be cut "
                         "short there");
    else
        wp_print_finding(WP_WORKS, "stacks", "its own code has unwind tables");
}

/* Says whether the program can be recorded. */
static bool check_program(const char *name) {
    struct wp_program_facts facts;
    struct wp_error why;
    wp_examine_program(name, &facts);
    putchar('\n');
    wp_print_heading(facts.is_script ? name : facts.path);
    if (facts.problem) {
        wp_print_finding(WP_DOES_NOT_WORK, "start", "cannot run %s: %s", facts.path,
                         strerror(facts.problem));
        return false;
    }
    if (facts.is_script)
        wp_print_finding(WP_WORKS, "script", "what follows is about its interpreter, %s",
                         facts.path);
    if (wp_program_refuses_preload(&facts, &why)) {
        wp_print_finding(WP_DOES_NOT_WORK, "preload", "%s", why.text);
        return false;
    }
    if (!facts.is_elf) {
        wp_print_finding(WP_WORKS_IN_PART, "preload",
                         "cannot tell: it is unreadable, or not an ELF file of this byte order");
        return true;
    }
    wp_print_finding(WP_WORKS, "preload", "it is dynamically linked and gains no privileges");
    check_stacks(&facts);
    check_heap(&facts);
    check_symbols(&facts);
    return true;
}

int wp_command_doctor(struct wp_invocation *invocation) {
    bool works = wp_doctor_machine();
    if (invocation->operand_count)
        works &= check_program(invocation->operands[0]);
    return works ? 0 : WP_EXIT_FAILURE;
}
