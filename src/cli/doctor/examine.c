#include "cli/doctor/examine.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "cli/common/programs.h"
#include "cli/doctor/examine_elf.h"
#include "reader/symbol/image.h"

/* The kernel's limits. */
enum { SCRIPT_LINE = 256, MOST_INTERPRETERS = 5 };

/* Moves on to the interpreter in a #! line. */
static void follow(char *line, struct wp_program_facts *facts) {
    *strchrnul(line, '\n') = '\0';
    char *rest, *interpreter = strtok_r(line, " \t", &rest), *word;
    facts->is_script = true;
    facts->problem = wp_program_at(interpreter ? interpreter : "/bin/sh", facts->path);
    if (facts->problem || strcmp(basename(facts->path), "env") != 0)
        return;
    while ((word = strtok_r(NULL, " \t", &rest)) && (!strcmp(word, "-S") || strchr(word, '=')))
        continue;
    /* Other options of env's may change where it looks, and then we leave it at env. */
    char path[PATH_MAX];
    if (word && *word != '-' && !wp_program_find(word, path))
        memcpy(facts->path, path, sizeof path);
}

static void examine_privileges(struct wp_program_facts *facts) {
    struct stat status;
    struct statvfs mount;
    if (stat(facts->path, &status) || (!statvfs(facts->path, &mount) && mount.f_flag & ST_NOSUID))
        return;
    bool may_gain = prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1;
    facts->is_setuid = may_gain && status.st_mode & S_ISUID && status.st_uid != getuid();
    facts->is_setgid = may_gain && status.st_mode & S_ISGID && status.st_mode & S_IXGRP &&
                       status.st_gid != getgid();
    facts->has_capabilities = getuid() && getxattr(facts->path, "security.capability", NULL, 0) > 0;
}

void wp_examine_program(const char *name, struct wp_program_facts *facts) {
    *facts = (struct wp_program_facts){0};
    facts->problem = wp_program_find(name, facts->path);
    for (int depth = 0; !facts->problem; depth++) {
        struct stat status;
        char start[SCRIPT_LINE + 1] = "";
        int fd = wp_open_regular(facts->path, 0, &status);
        bool is_script = fd >= 0 && read(fd, start, SCRIPT_LINE) > 2 && !memcmp(start, "#!", 2);
        if (fd >= 0 && !is_script)
            wp_examine_elf(fd, (uint64_t)status.st_size, facts);
        if (fd >= 0)
            close(fd);
        if (!is_script) {
            examine_privileges(facts);
            return;
        }
        if (depth == MOST_INTERPRETERS)
            facts->problem = ELOOP;
        else
            follow(start + 2, facts);
    }
}

bool wp_program_refuses_preload(const struct wp_program_facts *facts, struct wp_error *why) {
    static const char use_perf[] = "`wickprof run --driver perf` can sample its CPU from outside";
    const char *path = facts->path;
    if (facts->other_architecture)
        return wp_fail(why, ENOTSUP,
                       "%s is for another architecture (%s); use a wickprof built for that", path,
                       facts->other_architecture);
    if (facts->is_static && facts->is_go)
        return wp_fail(why, ENOTSUP,
                       "%s is a static Go program, so no library can be preloaded into it; use "
                       "Go's runtime/pprof, whose files `wickprof report` reads",
                       path);
    if (facts->is_static)
        return wp_fail(why, ENOTSUP,
                       "%s is statically linked, so no library can be preloaded into it; link it "
                       "dynamically, or %s",
                       path, use_perf);
    if (facts->other_libc)
        return wp_fail(why, ENOTSUP,
                       "%s uses another C library (%s); use a wickprof built for that, or %s", path,
                       facts->other_libc, use_perf);
    if (facts->is_setuid || facts->is_setgid || facts->has_capabilities)
        return wp_fail(why, EPERM,
                       "%s %s, so the loader ignores LD_PRELOAD; profile a plain copy of it, or "
                       "run wickprof as %s",
                       path,
                       facts->is_setuid   ? "is setuid"
                       : facts->is_setgid ? "is setgid"
                                          : "has file capabilities",
                       facts->is_setuid   ? "its owner"
                       : facts->is_setgid ? "its group"
                                          : "root");
    return false;
}

bool wp_program_hides_heap(const struct wp_program_facts *facts, struct wp_error *why) {
    static const char note_them[] = "have it call wick_note_alloc and wick_note_free";
    if (facts->notes_blocks)
        return false;
    const char *name = wp_allocator_name(facts->allocator);
    if (facts->allocator_is_inside && facts->allocator == WP_ALLOCATOR_JEMALLOC)
        return wp_fail(
            why, ENOTSUP,
            "has jemalloc inside the executable, where no hook can reach it; %s, or use that one's "
            "own profiler: build it with --enable-prof%s and set MALLOC_CONF=prof:true",
            facts->defines_malloc ? "link it with `pkg-config --libs wickprof-wrap`" : note_them,
            facts->exports_mallctl ? "" : ", export its mallctl or pass that to wick_set_mallctl,");
    /* A shared allocator is of no use to a program that calls it by names of its own. */
    if (facts->allocator_is_inside)
        return wp_fail(why, ENOTSUP,
                       "has %s inside the executable, where no hook can reach it, so the heap "
                       "types miss what that allocates; %s",
                       name,
                       facts->defines_malloc ? "link it with `pkg-config --libs wickprof-wrap`"
                                             : note_them);
    if (facts->unhooked_call)
        return wp_fail(why, ENOTSUP,
                       "calls %s by its own names, such as %s, which no hook sees, so the heap "
                       "types miss what those allocate; %s",
                       name, facts->unhooked_call, note_them);
    return false;
}

const char *wp_allocator_name(enum wp_allocator allocator) {
    static const char *const names[] = {
        [WP_ALLOCATOR_LIBC] = "the C library's malloc",
        [WP_ALLOCATOR_JEMALLOC] = "jemalloc",
        [WP_ALLOCATOR_TCMALLOC] = "tcmalloc",
        [WP_ALLOCATOR_MIMALLOC] = "mimalloc",
        [WP_ALLOCATOR_SNMALLOC] = "snmalloc",
        [WP_ALLOCATOR_RPMALLOC] = "rpmalloc",
        [WP_ALLOCATOR_TBB] = "TBB's allocator",
        [WP_ALLOCATOR_BOEHM] = "the Boehm collector",
        [WP_ALLOCATOR_SANITIZER] = "a sanitizer's malloc",
        [WP_ALLOCATOR_OTHER] = "a malloc of its own",
    };
    return names[allocator];
}
