#include "cli/inject/target.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory_map.h"
#include "base/syscall.h"
#include "cli/common/processes.h"
#include "cli/inject/host_filters.h"
#include "cli/inject/safe_point.h"
#include "store/layout.h"
#include "store/visit.h"

#define USE_RUN "start it under `wickprof run`"

void wp_list_pids(const char *folder, wp_pids *pids) {
    DIR *all = opendir(folder);
    for (const struct dirent *entry; all && (entry = readdir(all));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && !wp_vec_push(pids, pid))
            break;
    }
    if (all)
        closedir(all);
}

void wp_list_threads(pid_t pid, wp_pids *tids) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task", (int)pid);
    wp_list_pids(path, tids);
}

/* NULL if there is no such line. */
static const char *status_line(pid_t pid, pid_t tid, const char *key, struct wp_buffer *text) {
    char path[64], start[40];
    snprintf(path, sizeof path, "/proc/%d/task/%d/status", (int)pid, (int)tid);
    snprintf(start, sizeof start, "\n%s:", key);
    wp_file_read(path, 1 << 20, text, NULL);
    char *line = text->size ? strstr(text->data, start) : NULL;
    if (line)
        *strchrnul(++line, '\n') = '\0';
    return line;
}

long wp_thread_status(pid_t pid, pid_t tid, const char *key) {
    struct wp_buffer text = {0};
    const char *line = status_line(pid, tid, key, &text), *last = line ? strrchr(line, '\t') : NULL;
    long number = last ? strtol(last, NULL, 10) : -1;
    wp_buffer_free(&text);
    return number;
}

#if WP_CAN_INJECT

#include "cli/inject/processor.h"

static int check_machine(struct wp_error *error) {
    const char *lack = wp_processor_lack();
    if (lack)
        return wp_fail(error, ENOTSUP, "attaching needs a processor with %s; " USE_RUN, lack);
    if (wp_syscall(SYS_close_range, ~0u, ~0u, 0))
        return wp_fail(error, ENOTSUP, "attaching needs close_range, from Linux 5.9; " USE_RUN);
    return wp_safe_points_load(error);
}

static int check_state(pid_t pid, struct wp_error *error) {
    struct wp_task_facts facts;
    long leader = wp_thread_status(pid, pid, "Tgid"),
         tracer = wp_thread_status(pid, pid, "TracerPid");
    if (!wp_process_facts(pid, &facts) || wp_process_has_ended(pid))
        return wp_fail(error, ESRCH, "there is no such process");
    if (leader != pid)
        return wp_fail(error, EINVAL, "that is a thread; give its process, %ld", leader);
    if (pid == getpid())
        return wp_fail(error, EINVAL, "that is this command");
    /* The child of a command that was killed is about to let go. */
    struct wp_task_facts other;
    if (tracer > 0 && (!wp_process_facts((pid_t)tracer, &other) || !strcmp(other.name, "wickprof")))
        return 0;
    if (tracer > 0)
        return wp_fail(error, EPERM, "process %ld is tracing it; end that debugger or tracer first",
                       tracer);
    if (facts.state == 'T' || facts.state == 't')
        return wp_fail(error, EAGAIN, "it is stopped; continue it first, with `kill -CONT %d`",
                       (int)pid);
    return 0;
}

static int explain_permission(pid_t pid, struct wp_error *error) {
    char path[64];
    struct stat status;
    struct wp_buffer scope = {0};
    wp_file_read("/proc/sys/kernel/yama/ptrace_scope", 16, &scope, NULL);
    int level = scope.size ? scope.data[0] - '0' : 0;
    wp_buffer_free(&scope);
    snprintf(path, sizeof path, "/proc/%d", (int)pid);
    if (level >= 3)
        return wp_fail(
            error, EPERM,
            "kernel.yama.ptrace_scope is 3, which forbids ptrace until a reboot; " USE_RUN);
    if (!geteuid())
        return wp_fail(error, EPERM,
                       "ptrace is not permitted, even to root; in a container, add "
                       "CAP_SYS_PTRACE or attach from outside it");
    if (!stat(path, &status) && status.st_uid != geteuid())
        return wp_fail(error, EPERM,
                       "ptrace is not permitted, since it belongs to another user; use sudo");
    if (level)
        return wp_fail(error, EPERM,
                       "ptrace is not permitted, since kernel.yama.ptrace_scope is %d; "
                       "use sudo, or set that to 0",
                       level);
    return wp_fail(error, EPERM,
                   "ptrace is not permitted, since it is not dumpable or has "
                   "capabilities that we lack; use sudo");
}

static bool is_for_this_processor(pid_t pid) {
    char path[64];
    Elf64_Ehdr header;
    wp_process_memory_file(pid, "exe", path);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool is_known = fd >= 0 && read(fd, &header, sizeof header) == sizeof header;
    if (fd >= 0)
        close(fd);
    return !is_known ||
           (header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_machine == WP_ELF_MACHINE);
}

static int read_program(struct wp_target *target, struct wp_error *error) {
    const struct wp_process_image *image = &target->image;
    int result = wp_process_image_open(&target->image, target->pid);
    if (result == -EACCES || result == -EPERM)
        return explain_permission(target->pid, error);
    if (result && result != -ENOEXEC)
        return wp_fail(error, -result, "its memory cannot be read: %s", strerror(-result));
    if (!is_for_this_processor(target->pid))
        return wp_fail(error, ENOTSUP,
                       "it is not an " WP_PROCESSOR_NAME
                       " program; start it under a wickprof that is built for it");
    if (!result && !image->loader)
        return wp_fail(error, ENOTSUP,
                       "it is statically linked, or was started by naming the loader; "
                       "link it dynamically, and start it directly");
    if (result || !wp_process_image_definer(image, "gnu_get_libc_version"))
        return wp_fail(error, ENOTSUP,
                       "it uses another C library than glibc; start it under `wickprof run` from "
                       "the archive, which has a recorder for musl, or add --driver perf");
    if (wp_process_image_definer(image, "__sanitizer_set_report_path") ||
        wp_process_image_definer(image, "_vgnU_freeres"))
        return wp_fail(error, ENOTSUP, "it runs under a sanitizer or Valgrind; " USE_RUN);
    return 0;
}

static int check_library(struct wp_target *target, struct wp_error *error) {
    struct wp_memory_map map = {0};
    bool has_store = false;
    wp_memory_map_read(target->pid, &map);
    for (size_t i = 0; i < map.areas.count; i++)
        has_store |= strstr(map.areas.items[i].name, "/memfd:" WP_STORE_NAME) != NULL;
    wp_memory_map_free(&map);
    if (has_store)
        return wp_fail(error, EBUSY, "wickprof is recording in it already");
    target->has_library = wp_process_image_definer(&target->image, "wick_last_error");
    if (target->has_library && !wp_process_image_definer(&target->image, WP_VISIT_ENTRY))
        return wp_fail(error, EPROTO,
                       "it has the library of an older wickprof, whose store is of "
                       "another version; restart the program with this one");
    return 0;
}

static int check_surroundings(const struct wp_target *target, struct wp_error *error) {
    char path[64];
    struct stat status;
    struct wp_buffer text = {0};
    const char *features = status_line(target->pid, target->pid, "x86_Thread_features", &text);
    bool has_shadow_stack = features && strstr(features, "shstk");
    wp_buffer_free(&text);
    if (has_shadow_stack)
        return wp_fail(error, ENOTSUP, "it has a shadow stack; " USE_RUN);
    wp_process_memory_file(target->pid, "root/proc/thread-self", path);
    if (lstat(path, &status))
        return wp_fail(
            error, ENOENT,
            "it has no /proc, through which the library is loaded; mount that in its root");
    return 0;
}

int wp_target_open(struct wp_target *target, pid_t pid, struct wp_error *error) {
    *target = (struct wp_target){.pid = pid, .image.memory = -1};
    int result = check_state(pid, error) ?: check_machine(error) ?: read_program(target, error)
                 ?: check_library(target, error) ?: check_surroundings(target, error)
                 ?: wp_host_filters_find(pid, &target->has_filters, error)
                 ?: wp_stub_plan(&target->stub, &target->image, pid, error);
    return result && wp_process_has_ended(pid) ? wp_fail(error, ESRCH, "there is no such process")
                                               : result;
}

#else

int wp_target_open(struct wp_target *target, pid_t pid, struct wp_error *error) {
    *target = (struct wp_target){.pid = pid, .image.memory = -1};
    return wp_fail(error, ENOTSUP,
                   "attaching works only on x86-64 and AArch64 with glibc, in a wickprof that "
                   "is built with libdw; " USE_RUN);
}

#endif

void wp_target_close(struct wp_target *target) {
    wp_process_image_close(&target->image);
}

bool wp_target_explain(pid_t pid, int result, struct wp_error *error) {
    bool is_there = result != -ESRCH && result != -EINVAL && result != -EINTR;
    wp_fail(error, 0, "cannot attach to %d: %s", (int)pid, error->text);
    if (is_there)
        wp_fail(error, 0, "%s. `wickprof attach --driver perf %d` samples its CPU from outside",
                error->text, (int)pid);
    return is_there;
}
