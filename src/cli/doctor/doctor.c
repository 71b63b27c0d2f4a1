/* wickprof doctor: what will and will not work, here and for a program, and why. */
#include <stdio.h>
#include <string.h>

#include "cli/common/command.h"
#include "cli/doctor/doctor_machine.h"
#include "cli/doctor/examine.h"
#include "cli/doctor/findings.h"

static void check_heap(const struct wp_program_facts *facts) {
    const char *allocator = wp_allocator_name(facts->allocator);
    if (!facts->allocator_is_inside)
        wp_print_finding(WP_WORKS, "heap", "it uses %s", allocator);
    else if (facts->allocator != WP_ALLOCATOR_JEMALLOC)
        wp_print_finding(WP_DOES_NOT_WORK, "heap",
                         "%s is inside the executable, out of the hooks' reach; link the allocator "
                         "as a shared library, or build without it",
                         allocator);
    else
        wp_print_finding(WP_WORKS_IN_PART, "heap",
                         "jemalloc is inside the executable, so samples must come from its own "
                         "profiler: build it with --enable-prof%s and set MALLOC_CONF=prof:true",
                         facts->exports_mallctl ? ""
                                                : ", export its mallctl or pass that to "
                                                  "wick_set_mallctl,");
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
    else if (facts->has_unwind_tables)
        wp_print_finding(WP_WORKS, "stacks", "it has unwind tables");
    else
        wp_print_finding(WP_WORKS_IN_PART, "stacks",
                         "it has no unwind tables, so stacks will be cut short; build it with "
                         "-fasynchronous-unwind-tables, or with frame pointers for --unwind fp");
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
