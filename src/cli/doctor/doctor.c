/* wickprof doctor: what will and will not work, here and for a program, and why. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory_map.h"
#include "base/task_facts.h"
#include "cli/common/command.h"
#include "cli/common/programs.h"
#include "cli/doctor/doctor_machine.h"
#include "cli/doctor/examine.h"
#include "cli/doctor/findings.h"
#include "cli/inject/target.h"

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

/* Says whether `wickprof attach` would record it. The process is not touched. */
static bool check_process(pid_t pid) {
    struct wp_task_facts process;
    struct wp_target target;
    struct wp_error why;
    char text[64];
    wp_process_facts(pid, &process);
    snprintf(text, sizeof text, "%s %d", *process.name ? process.name : "process", (int)pid);
    wp_print_heading(text);
    int result = wp_target_open(&target, pid, &why);
    wp_target_close(&target);
    if (result == -EBUSY) {
        wp_print_finding(WP_WORKS, "attach", "%s, so attach would show what that records",
                         why.text);
    } else if (result) {
        wp_target_explain(pid, result, &why);
        wp_print_finding(WP_DOES_NOT_WORK, "attach", "%s", why.text);
        return false;
    } else if (target.has_filters) {
        wp_print_finding(WP_WORKS_IN_PART, "attach",
                         "it has a seccomp filter; attach reads that first, "
                         "and refuses if it could kill the process");
    } else {
        wp_print_finding(WP_WORKS, "attach", "one of its threads would be paused for a moment");
    }
    struct wp_program_facts facts;
    wp_process_memory_file(pid, "exe", text);
    wp_examine_program(text, &facts);
    if (facts.is_elf) {
        check_stacks(&facts);
        check_heap(&facts);
        check_symbols(&facts);
    }
    return true;
}

/* A program may have a number for its name. */
static pid_t pid_named(const char *name) {
    size_t digits = strspn(name, "0123456789");
    return digits && digits < 10 && !name[digits] && !wp_is_runnable(name)
               ? (pid_t)strtol(name, NULL, 10)
               : 0;
}

int wp_command_doctor(struct wp_invocation *invocation) {
    if (invocation->options.json)
        wp_keep_findings();
    bool works = wp_doctor_machine();
    const char *name = invocation->operands[0];
    if (name)
        works &= pid_named(name) ? check_process(pid_named(name)) : check_program(name);
    struct wp_error error;
    if (invocation->options.json && wp_print_json(works, &error))
        return wp_command_fail(WP_EXIT_FAILURE, &error);
    return works ? 0 : WP_EXIT_FAILURE;
}
