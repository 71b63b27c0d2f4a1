#include "reader/leaks/leaks.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/pages.h"
#include "reader/leaks/allocators.h"
#include "reader/leaks/helper.h"
#include "reader/leaks/roots.h"

struct search {
    const struct wp_leak_request *request;
    struct wp_leaks *leaks;
    struct wp_error *error;
    int result;

    struct wp_leak_scan scan;
    struct wp_spans spans;
    struct wp_pause pause;
    uint64_t store_address;
    size_t store_size;
    struct wp_store *mirror; /* of the store's header and its live heap */
    bool lacks_sizes;
};

static int fetch(size_t offset, size_t size, void *context) {
    struct search *search = context;
    if (offset && offset < search->mirror->extents.live_map)
        return 0;
    if (!wp_leak_scan_spend(&search->scan, size))
        return -ENOMEM;
    return pread64(search->scan.memory, (char *)search->mirror + offset, size,
                   (int64_t)(search->store_address + offset)) == (ssize_t)size
               ? 0
               : -ESRCH;
}

/* Reads the map and the store's header. */
static int find_store(struct search *search) {
    struct wp_memory_map *map = &search->scan.map;
    wp_memory_map_free(map);
    int result = wp_memory_map_read(search->request->pid, map);
    for (size_t i = 0; !result && i < map->areas.count; i++) {
        const struct wp_area *area = &map->areas.items[i];
        if (!strstr(area->name, "/memfd:" WP_STORE_NAME) || area->offset)
            continue;
        search->store_address = area->start;
        if (!search->mirror) {
            search->store_size =
                (size_t)WP_MIN(area->end - area->start, (uint64_t)WP_STORE_MAX_SIZE);
            if (!(search->mirror = wp_pages_private(NULL, search->store_size)))
                return -ENOMEM;
        }
        if (!(result = fetch(0, sizeof *search->mirror, search)) &&
            search->mirror->start_time == search->request->start_time)
            return 0;
    }
    return result
               ?: wp_fail(search->error, ENODATA,
                          "it has become another program, or its samples are not in shared memory");
}

static void keep_sample(const struct wp_snapshot_block *block, void *context) {
    struct search *search = context;
    search->lacks_sizes |= !block->size && block->values[1] > 0;
    if (block->size && wp_leak_scan_area(&search->scan, block->address) &&
        block->size < UINT64_MAX >> 16)
        wp_leak_scan_push(&search->scan, &search->scan.samples, *block);
}

static int by_address(const void *left, const void *right) {
    const struct wp_snapshot_block *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

static int read_samples(struct search *search) {
    struct wp_snapshot snapshot;
    int result =
        wp_snapshot_mirror(search->mirror, search->store_size, fetch, search, search->error)
            ?: wp_snapshot_open(&snapshot, search->mirror, search->store_size, search->error);
    if (result)
        return result;
    wp_snapshot_each_live(&snapshot, keep_sample, search);
    struct wp_leak_scan *scan = &search->scan;
    if (scan->samples.count)
        qsort(scan->samples.items, scan->samples.count, sizeof *scan->samples.items, by_address);
    else if (search->lacks_sizes)
        return wp_fail(search->error, ENOTSUP,
                       "its heap samples come from jemalloc's profiler, which gives no addresses");
    return -scan->problem;
}

/* Leaves only the samples to which no pointer is found. */
static int mark(struct search *search) {
    struct wp_leak_scan *scan = &search->scan;
    struct wp_marking marking = {.scan = scan, .spans = &search->spans};
    struct wp_leak_figures *figures = &search->leaks->figures;
    scan->deadline = search->pause.began + WP_LONGEST_PAUSE_SECONDS * WP_SECOND;
    if (sizeof(void *) == 8 && !wp_slab_heap_add(scan, &search->spans))
        wp_glibc_heap_add(scan, &search->spans);
    wp_roots_add_dead_stacks(scan, &search->pause, &search->spans);
    figures->alone = wp_spans_seal(&search->spans, scan);
    figures->samples = scan->samples.count;
    if (!scan->problem)
        wp_roots_mark(&marking, &search->pause);
    free(marking.pending.items);
    scan->samples.count = 0;
    for (size_t i = 0; !scan->problem && i < figures->samples; i++) {
        struct wp_snapshot_block sample = scan->samples.items[i];
        bool is_lacking = wp_marking_lacks(&marking, &sample);
        sample.address = 0;
        if (is_lacking)
            scan->samples.items[scan->samples.count++] = sample;
    }
    return -scan->problem;
}

static int scan_paused(struct search *search) {
    search->pause =
        (struct wp_pause){search->request->pid, .finisher = search->mirror->call_finisher};
    int result = wp_pause_begin(&search->pause, search->error) ?: find_store(search) ?: read_samples(search) ?: mark(search);
    bool is_alive = wp_pause_end(&search->pause);
    search->leaks->figures.pause = search->pause.began ? wp_now() - search->pause.began : 0;
    return result ?: is_alive ? 0 : -ESRCH;
}

static bool has_our_word_size(const struct wp_memory_map *map) {
    return (map->areas.items[map->areas.count - 1].start > UINT32_MAX) == (sizeof(void *) == 8);
}

static void *trace(void *context) {
    struct search *search = context;
    struct wp_leak_scan *scan = &search->scan;
    int result = wp_leak_scan_open(scan, search->request) ?: find_store(search);
    if (!result && !has_our_word_size(&scan->map))
        result =
            wp_fail(search->error, ENOTSUP, "its pointers are of another size than wickprof's");
    if (!result && search->mirror->live_count && !(result = scan_paused(search))) {
        search->leaks->blocks.items = scan->samples.items;
        search->leaks->blocks.count = search->leaks->blocks.capacity = scan->samples.count;
        scan->samples.items = NULL;
    }
    search->result = result;
    if (search->mirror)
        wp_pages_free(search->mirror, search->store_size);
    wp_spans_free(&search->spans);
    wp_leak_scan_close(scan);
    return NULL;
}

/* A filter, such as a service's, may kill for these calls. So a child that we can spare tries them.
 */
static bool is_killed_for_tracing(void) {
    if (prctl(PR_GET_SECCOMP) <= 0)
        return false;
    long child = wp_syscall(SYS_clone, 0);
    if (!child) {
        wp_syscall(SYS_prctl, PR_SET_DUMPABLE, 0);
        wp_syscall(SYS_ptrace, PTRACE_SEIZE, 0, 0, 0);
        wp_syscall(SYS_process_vm_readv, 0, 0, 0, 0, 0, 0);
        wp_syscall(SYS_process_vm_writev, 0, 0, 0, 0, 0, 0);
        wp_syscall(SYS_exit_group, 0);
    }
    int status = 0;
    return child < 0 || waitpid((pid_t)child, &status, (int)__WALL) < 0 || status;
}

static int run_tracer(struct search *search) {
    enum { STACK_SIZE = 512 << 10, REAP_EVERY_MS = 200 };
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    int code = pthread_create(&thread, &attributes, trace, search);
    pthread_attr_destroy(&attributes);
    if (code)
        return -code;
    for (;; wp_pause_reap(search->request->pid)) {
        struct timespec limit =
            wp_timespec(wp_clock(CLOCK_REALTIME) + REAP_EVERY_MS * WP_MILLISECOND);
        if (pthread_timedjoin_np(thread, NULL, &limit) != ETIMEDOUT)
            return search->result;
    }
}

static int explain_refusal(struct wp_error *error) {
    struct wp_buffer scope = {0};
    wp_file_read("/proc/sys/kernel/yama/ptrace_scope", 16, &scope, NULL);
    bool has_yama = scope.size && *scope.data != '0';
    wp_buffer_free(&scope);
    return wp_fail(error, EPERM,
                   "the kernel does not let wickprof trace it, because %sit is not dumpable, or a "
                   "container forbids ptrace; `sudo wickprof dump PID -t leaks` may",
                   has_yama ? "of kernel.yama.ptrace_scope, or " : "");
}

static int explain(int code, struct wp_error *error) {
    switch (code) {
    case EPERM:
    case EACCES:
        return explain_refusal(error);
    case ESRCH:
    case ENOENT:
        return wp_fail(error, ECHILD, "it has ended, or /proc does not show its memory");
    case ENOMEM:
        return wp_fail(error, code,
                       "the scan needs more memory than it may take; raise collector_memory");
    case ETIME:
        return wp_fail(error, code,
                       "its heap is too large for a pause of %d s, which is the longest",
                       WP_LONGEST_PAUSE_SECONDS);
    case EFBIG:
        return wp_fail(error, code,
                       "it has reserved more addresses than can be searched before Linux 6.7");
    default:
        return wp_fail(error, code, "%s", wp_error_text(code));
    }
}

int wp_leaks_find(const struct wp_leak_request *request, struct wp_leaks *leaks,
                  struct wp_error *error) {
    *leaks = (struct wp_leaks){0};
    if (request->pid == getpid())
        return wp_leaks_ask_helper(request, leaks, error);
    if (is_killed_for_tracing())
        return wp_fail(
            error, EPERM,
            "a seccomp filter forbids ptrace; `sudo wickprof dump PID -t leaks` is not under it");
    struct search *search = calloc(1, sizeof *search);
    if (!search)
        return explain(ENOMEM, error);
    search->request = request, search->leaks = leaks, search->error = error;
    error->text[0] = '\0';
    /* Neither Ctrl-C nor Ctrl-Z may come between stopping a thread and letting it go. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    int result = run_tracer(search);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    free(search);
    return result && !error->text[0] ? explain(-result, error) : result;
}
