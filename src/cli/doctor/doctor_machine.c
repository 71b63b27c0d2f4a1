#include "cli/doctor/doctor_machine.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/library.h"
#include "base/syscall.h"
#include "cli/common/programs.h"
#include "cli/doctor/findings.h"
#include "store/greeting.h"

enum { NO_SETTING = INT_MIN };

static int kernel_setting(const char *path) {
    struct wp_buffer text = {0};
    bool known = !wp_file_read(path, 64, &text, NULL) && text.size;
    int value = known ? (int)strtol(text.data, NULL, 10) : NO_SETTING;
    wp_buffer_free(&text);
    return value;
}

static bool check_library(void) {
    char path[PATH_MAX];
    struct wp_error error;
    bool found = !wp_find_our_library(path, &error);
    wp_print_finding(found ? WP_WORKS : WP_DOES_NOT_WORK, "library", "%s",
                     found ? path : error.text);
    if (!found)
        return false;
    size_t folder = (size_t)(strrchr(path, '/') + 1 - path);
    snprintf(path + folder, sizeof path - folder, WP_COLLECTOR_FILE);
    if (access(path, X_OK))
        wp_print_finding(
            WP_WORKS_IN_PART, "collector",
            "%s is missing, so a preloaded program writes its own profile; install it again", path);
    return true;
}

/* The coarse clock moves once a tick. */
static void check_tick(void) {
    struct timespec tick;
    if (clock_getres(CLOCK_MONOTONIC_COARSE, &tick) || !tick.tv_nsec)
        return;
    if (tick.tv_nsec == 1) {
        wp_print_finding(WP_WORKS_IN_PART, "tick",
                         "there is none, as under gVisor, so cpu is off until you name it");
        return;
    }
    long hz = (1000000000 + tick.tv_nsec / 2) / tick.tv_nsec;
    wp_print_finding(WP_WORKS, "tick", "%ld Hz, which is the most that --hz gets without perf", hz);
}

static int try_perf_event(bool with_kernel) {
    struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof event,
                                    .config = PERF_COUNT_SW_TASK_CLOCK,
                                    .disabled = 1,
                                    .exclude_kernel = !with_kernel,
                                    .exclude_hv = 1};
    long fd = syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return errno;
    close((int)fd);
    return 0;
}

#define WITHOUT_PERF "A timer takes the samples, and misreads a loop that keeps step with the tick."

static void check_perf(void) {
    int paranoid = kernel_setting("/proc/sys/kernel/perf_event_paranoid");
    if (prctl(PR_GET_SECCOMP) > 0) {
        wp_print_finding(WP_WORKS_IN_PART, "perf",
                         "it is not tried under this seccomp filter. " WITHOUT_PERF
                         " If the filter allows perf_event_open, add --clock perf.");
        return;
    }
    int problem = try_perf_event(false);
    if (!problem && !try_perf_event(true))
        wp_print_finding(WP_WORKS, "perf",
                         "its clock works, and --driver perf sees the kernel too");
    else if (!problem)
        wp_print_finding(WP_WORKS_IN_PART, "perf",
                         "its clock works; for --driver perf to see the kernel, run "
                         "`sysctl kernel.perf_event_paranoid=1`");
    else if (paranoid > 2)
        wp_print_finding(WP_DOES_NOT_WORK, "perf",
                         "kernel.perf_event_paranoid is %d; its clock and --driver perf need 2 or "
                         "less. " WITHOUT_PERF,
                         paranoid);
    else
        wp_print_finding(WP_DOES_NOT_WORK, "perf",
                         "perf_event_open fails (%s), as it does in many containers. " WITHOUT_PERF,
                         strerror(problem));
}

static void check_kernel(void) {
    if (wp_syscall(SYS_close_range, ~0u, ~0u, 0) == -ENOSYS)
        wp_print_finding(WP_WORKS_IN_PART, "kernel",
                         "it lacks close_range, from Linux 5.9, so `attach` needs --driver perf; "
                         "`run` and preload work");
}

static void check_attaching(void) {
    int scope = kernel_setting("/proc/sys/kernel/yama/ptrace_scope");
    if (scope <= 0 || (scope < 3 && !geteuid()))
        wp_print_finding(WP_WORKS, "dump, top", "for processes of yours that have the library");
    else
        wp_print_finding(WP_WORKS_IN_PART, "dump, top",
                         "for programs under `wickprof run`; others need ptrace rights, and "
                         "kernel.yama.ptrace_scope is %d",
                         scope);
}

struct feature {
    const char *subject, *purpose, *name, *soname, *package; /* no soname when it is left out */
};

static const struct feature features[] = {
    {"lines", "source lines and inline frames", "libdw",
#ifdef HAVE_LIBDW
     "libdw.so.1", "libdw1"
#else
     NULL, NULL
#endif
    },
    {"http", "the /debug/pprof/ endpoints", "libmicrohttpd",
#ifdef HAVE_LIBMICROHTTPD
     "libmicrohttpd.so.12", "libmicrohttpd12"
#else
     NULL, NULL
#endif
    },
    {"push", "pushing to Pyroscope", "libcurl",
#ifdef HAVE_LIBCURL
     "libcurl.so.4", "libcurl4"
#else
     NULL, NULL
#endif
    },
    {"libunwind", "--unwind libunwind", "libunwind",
#ifdef HAVE_LIBUNWIND
     WP_LIBUNWIND_SONAME, "libunwind8"
#else
     NULL, NULL
#endif
    },
};

static void check_feature(const struct feature *feature) {
    if (!feature->soname)
        wp_print_finding(WP_DOES_NOT_WORK, feature->subject,
                         "%s: this wickprof was configured --without-%s", feature->purpose,
                         feature->name);
    else if (!wp_library_open(feature->soname))
        wp_print_finding(WP_DOES_NOT_WORK, feature->subject, "%s: %s; install the package %s",
                         feature->purpose, dlerror(), feature->package);
    else
        wp_print_finding(WP_WORKS, feature->subject, "%s", feature->purpose);
}

bool wp_doctor_machine(void) {
    wp_print_heading(PACKAGE_STRING " on this machine");
    bool has_library = check_library();
    check_kernel();
    check_tick();
    check_perf();
    check_attaching();
    for (size_t i = 0; i < WP_COUNT(features); i++)
        check_feature(&features[i]);
    return has_library;
}
