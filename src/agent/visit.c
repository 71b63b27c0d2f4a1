#include "agent/visit.h"

#include <dlfcn.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "agent/agent.h"
#include "agent/call.h"
#include "agent/link.h"
#include "agent/recorders.h"
#include "agent/store_memory.h"
#include "base/futex.h"
#include "heap/heap.h"
#include "hook/dynamic.h"
#include "hook/late.h"
#include "host/own_thread.h"
#include "host/process.h"
#include "host/signals/dispositions.h"
#include "host/thread.h"
#include "store/visit.h"

#define WATCH_PERIOD (50 * WP_MILLISECOND)

static char door[WP_SOCKET_NAME_LENGTH];
static wp_gate_function *close_gate, *open_gate;
static struct wp_options options_before;

static struct wp_own_thread watcher;
static bool has_watcher; /* it may have ended, and is still to be joined */
static _Atomic uint32_t watcher_quits;
static _Atomic unsigned *c_library_threads; /* its count of them, or NULL */

bool wp_visit_is_cause_of_loading(void) {
    Dl_info self;
    if (!dladdr(door, &self) || strcmp(self.dli_fname, WP_VISIT_LIBRARY_PATH) != 0)
        return false;
    /* A debugger would open the path, and hang on a descriptor of its own. */
    memcpy((char *)self.dli_fname, "libwickprof.so", sizeof "libwickprof.so");
    return true;
}

/* Signal-safe. */
static void forget(void) {
    wp_store_memory_withdraw();
    wp_link = (struct wp_link){0};
    wp_agent.ever = wp_agent.running = 0;
    wp_agent.options = options_before;
    wp_process_is_visited = false;
}

static void undo(void) {
    wp_recorders_switch(0, NULL);
    wp_late_hooks_remove();
    if (wp_hooks_are_late)
        wp_release_sample_signals();
    forget();
}

void wp_visit_end(void) {
    if (!wp_process_is_visited)
        return;
    close_gate();
    undo();
    open_gate();
}

static bool is_open(int connection) {
    struct pollfd source = {.fd = connection, .events = POLLIN};
    return connection >= 0 && wp_syscall(SYS_ppoll, &source, 1, (long[2]){0}) <= 0;
}

/* Whoever has the lock may be waiting for this thread to end. */
static bool try_control_lock(void) {
    return atomic_compare_exchange_strong(&wp_agent.control_lock, &(uint32_t){0}, 1);
}

static void *watch(void *unused) {
    enum { FIRST_SEARCHES = 4, ROUNDS_A_SEARCH = 20 };
    /* The last thread to end calls exit, and that must be one with the host's descriptors. */
    if (c_library_threads)
        --*c_library_threads;
    int connection =
        wp_own_thread_isolate_files() ? wp_handover_connect(door, &(struct ucred){0}) : -1;
    for (uint32_t round = 0; wp_process_is_visited && !watcher_quits; round++) {
        bool ends = !is_open(connection);
        if ((ends || round < FIRST_SEARCHES || !(round % ROUNDS_A_SEARCH)) && try_control_lock()) {
            if (ends)
                wp_visit_end();
            else
                wp_recorders_search();
            wp_unlock(&wp_agent.control_lock);
        }
        if (wp_process_is_visited)
            wp_futex_wait(&watcher_quits, 0, WATCH_PERIOD);
    }
    if (c_library_threads)
        ++*c_library_threads;
    return unused;
}

void wp_visit_pause(void) {
    if (!has_watcher)
        return;
    watcher_quits = 1;
    wp_futex_wake(&watcher_quits);
    wp_own_thread_join(&watcher);
    has_watcher = false;
}

void wp_visit_resume(void) {
    if (!wp_process_is_visited || has_watcher)
        return;
    watcher_quits = 0;
    if (!(has_watcher = !wp_own_thread_start(&watcher, watch, NULL)))
        wp_visit_end();
}

void wp_visit_forked(void) {
    has_watcher = false;
    /* After a bare system call no thread can start, so nobody would end the recording. */
    if (wp_process_is_visited && !wp_process_is_in_fork()) {
        wp_hooks_enable(0);
        forget();
    }
}

/* The host may have called mlockall long ago. Only a locked page cannot be discarded. */
static void notice_locked_memory(void) {
    void *page = wp_pages_private(NULL, 1);
    wp_pages_are_locked = page && wp_syscall(SYS_madvise, page, 1, MADV_DONTNEED) == -EINVAL;
    if (page)
        wp_pages_free(page, 1);
}

static int apply_settings(const struct wp_visit_request *request, struct wp_error *error) {
    int result = 0;
    wp_options_init(&wp_agent.options);
    for (const char *at = request->settings; *at && !result; at += strlen(at) + 1) {
        const struct wp_option *option = wp_option_of_variable(at);
        result = option ? wp_option_apply(&wp_agent.options, option, strchr(at, '=') + 1, error)
                        : wp_fail(error, EPROTO, "its libwickprof.so does not know %s", at);
    }
    return result;
}

static int start_recording(struct wp_error *error) {
    uint32_t types;
    struct wp_error why;
    int result = wp_agent_usable_types(&types, &why, error);
    if (result || !types)
        return result ?: wp_fail(error, ENOTSUP, "%s", why.text);
    wp_late_hooks_install();
    wp_threads_review_masks();
    wp_heap_forked(); /* no block of an earlier visit is remembered */
    wp_agent.ever = types;
    if (!wp_store_memory_create())
        return wp_fail(error, ENOMEM, "there is no memory for the samples; lower --max-memory");
    if (why.text[0])
        wp_store_note(wp_process->store, why.text);
    if ((result = wp_recorders_switch(types, error)) || !wp_recorders_need_copying())
        return result;
    wp_store_note(wp_process->store,
                  "heap is off, because jemalloc is inside the executable; start "
                  "the program under `wickprof run` to use its own profiler.");
    result = wp_recorders_switch(types & ~WICK_HEAP, error);
    wp_process->store->types_ever = wp_agent.ever = wp_agent.running;
    return result;
}

static int begin(const struct wp_visit_request *request, struct wp_error *error) {
    wp_visit_pause();
    const struct link_map *c_library = wp_dynamic_definer(wp_modules_first(), "__nptl_nthreads");
    if (c_library)
        c_library_threads =
            (_Atomic unsigned *)(c_library->l_addr +
                                 wp_dynamic_symbol(c_library, "__nptl_nthreads")->st_value);
    memcpy(door, request->door, sizeof door);
    options_before = wp_agent.options;
    wp_link = (struct wp_link){.kind = WP_LINK_RUN, .address = request->collector};
    wp_process_is_visited = true;
    int result = apply_settings(request, error) ?: start_recording(error);
    if (result)
        undo();
    return result;
}

static int serve(const struct wp_visit_request *request, wp_gate_function *closing,
                 wp_gate_function *opening, struct wp_error *error) {
    if (strcmp(request->version, PACKAGE_VERSION) != 0 ||
        request->store_version != WP_STORE_VERSION)
        return wp_fail(error, EPROTO,
                       "it has the library of wickprof " PACKAGE_VERSION ", whose store is of "
                       "another version; use that release, or restart the program");
    if (request->filters[0] && !wp_agent.ever)
        wp_sandbox_read(request->filters);
    notice_locked_memory();
    wp_process_watch_forks(); /* a fork that waits at the gate may keep this waiting */
    closing();
    struct wp_call call;
    wp_call_begin(&call);
    int result = wp_agent_init(error);
    opening();
    wp_lock(&wp_agent.control_lock);
    if (!result && wp_agent.ever)
        result =
            wp_fail(error, EBUSY, "it is being recorded already; use `wickprof dump` or `top`");
    if (!result) {
        close_gate = closing;
        open_gate = opening;
        close_gate();
        result = begin(request, error);
        open_gate();
        wp_visit_resume();
    }
    if (!result && !wp_process_is_visited)
        result = wp_fail(error, EAGAIN, "it may start no more threads");
    wp_unlock(&wp_agent.control_lock);
    wp_call_end(&call, 0);
    return result;
}

WP_EXPORT void wick_private_visit(int socket, wp_gate_function *closing,
                                  wp_gate_function *opening) {
    /* For good: this thread is ours, and ends when we return. */
    wp_tls.inside++;
    struct wp_visit_request *request = wp_pages_unlisted(sizeof *request);
    struct wp_reply reply = {0};
    if (request && wp_syscall(SYS_read, socket, request, sizeof *request - 1) > 0) {
        reply.result = serve(request, closing, opening, &reply.error);
        wp_syscall(SYS_sendto, socket, &reply, sizeof reply, MSG_NOSIGNAL);
    }
    if (request)
        wp_pages_free(request, sizeof *request);
}
