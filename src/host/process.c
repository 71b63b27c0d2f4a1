#include "host/process.h"

#include <errno.h>
#include <pthread.h>
#ifdef __GLIBC__
/* glibc links pthread_atfork into its caller, with a reference to this that would not be weak. */
int __register_atfork(void (*before)(void), void (*parent)(void), void (*child)(void),
                      void *module);
#define pthread_atfork(...) __register_atfork(__VA_ARGS__, NULL)
#endif

#include "base/clock.h"
#include "base/pages.h"
#include "base/random.h"
#include "base/syscall.h"
#include "base/usage.h"
#include "hook/dynamic.h"
#include "hook/got.h"
#include "hook/hook.h"
#include "hook/late.h"
#include "host/command.h"
#include "host/credentials.h"
#include "host/filters.h"
#include "host/modules.h"
#include "host/signals/dispositions.h"
#include "host/signals/signal_stack.h"
#include "host/thread.h"
#include "store/bequest.h"

__thread struct wp_tls wp_tls __attribute__((tls_model("initial-exec")));
struct wp_process_events wp_process_events;
_Atomic bool wp_process_is_visited;
static __thread bool is_in_fork __attribute__((tls_model("initial-exec")));

static struct wp_process before_init = {.pid = -1};
struct wp_process *wp_process = &before_init;

static _Atomic uint64_t next_seed;
static _Atomic uint32_t forks_under_way, holds_on_forks;
static int32_t forker;
static bool is_under_valgrind;

static void reseed(void) {
    uint64_t seed = next_seed ^ (uintptr_t)&seed;
    wp_syscall(SYS_getrandom, &seed, sizeof seed, 1 /* GRND_NONBLOCK */);
    next_seed = wp_hash_word(seed, (uint64_t)wp_getpid());
    wp_tls.random = 0;
}

uint64_t *wp_thread_random(void) {
    if (WP_UNLIKELY(!wp_tls.random)) {
        uint64_t seed = next_seed++;
        wp_tls.random = wp_random(&seed);
    }
    return &wp_tls.random;
}

void wp_process_notice_fork(void) {
    wp_sigmask mask = wp_change_sigmask(SIG_BLOCK, ~(wp_sigmask)0);
    int32_t unnoticed = 0;
    if (atomic_compare_exchange_strong(&wp_process->pid, &unnoticed, wp_getpid())) {
        forks_under_way = holds_on_forks = 0;
        forker = wp_tls.tid;
        reseed();
        wp_modules_forked();
        wp_dispositions_forked();
        wp_threads_forked();
        wp_credentials_forked();
        wp_pages_are_locked = false;
        if (wp_process_events.forked)
            wp_process_events.forked();
    }
    wp_change_sigmask(SIG_SETMASK, mask);
}

void wp_process_check_fork(void) {
    if (wp_process != &before_init && wp_process->pid != wp_getpid()) {
        wp_process->store = NULL;
        wp_process->pid = 0;
        wp_process_notice_fork();
    }
}

bool wp_process_borrowed(void) {
    wp_process_store();
    return wp_process != &before_init && wp_process->pid != wp_getpid();
}

bool wp_process_adopt_store(struct wp_store *store) {
    if (!wp_unwind_reset(wp_module_in_store))
        return false;
    wp_process->store = store;
    return true;
}

static uint64_t nanoseconds_in(const long time[2]) {
    return (uint64_t)time[0] * WP_SECOND + (uint64_t)time[1] * 1000;
}

/* Returns the largest resident size so far, also that of the program before an exec. */
static uint64_t read_usage(uint64_t used[WP_USAGES]) {
    enum { SECTOR = 512 };
    struct wp_kernel_usage usage = wp_kernel_usage(RUSAGE_SELF);
    used[WP_USED_USER] = nanoseconds_in(usage.user_time);
    used[WP_USED_KERNEL] = nanoseconds_in(usage.system_time);
    used[WP_USED_MINOR_FAULTS] = (uint64_t)usage.minor_faults;
    used[WP_USED_MAJOR_FAULTS] = (uint64_t)usage.major_faults;
    used[WP_USED_READ_BYTES] = (uint64_t)usage.sectors_read * SECTOR;
    used[WP_USED_WRITTEN_BYTES] = (uint64_t)usage.sectors_written * SECTOR;
    return (uint64_t)usage.largest_resident_kib << 10;
}

void wp_process_note_beginning(struct wp_store *store) {
    store->peak_before = read_usage(store->used_before);
    store->own_code = (uintptr_t)wp_process_note_beginning;
    store->machine = is_under_valgrind ? 0 : WP_MACHINE;
    store->forker = forker;
}

void wp_process_note_ending(struct wp_store *store, enum wp_ending ending) {
    if (!store)
        return;
    store->cpu_at_end = ending == WP_RUNNING ? 0 : wp_cpu_clock(CLOCK_PROCESS_CPUTIME_ID);
    uint64_t used[WP_USAGES];
    store->peak_at_end = read_usage(used);
    for (size_t i = 0; i < WP_USAGES; i++)
        store->used_at_end[i] = used[i];
    store->ending = ending;
}

void wp_process_count_child(int change) {
    struct wp_store *store = wp_process_store();
    if (store)
        store->children_started += (uint32_t)change;
}

bool wp_process_hold_forks(void) {
    holds_on_forks++;
    if (!forks_under_way)
        return true;
    holds_on_forks--;
    return false;
}

void wp_process_release_forks(void) {
    holds_on_forks--;
}

/* A holder that a signal handler has jumped out of never lets go, so we give up once for all. */
static void await_holders(void) {
    static _Atomic bool has_given_up;
    for (uint64_t limit = 0; holds_on_forks && !has_given_up; wp_syscall(SYS_sched_yield)) {
        limit = limit ?: wp_now() + 200 * WP_MILLISECOND;
        if (wp_now() > limit)
            has_given_up = true;
    }
}

void wp_process_begin_fork(void) {
    wp_process_count_child(1);
    wp_process_end_fork(); /* one that the host jumped out of, or that this one interrupts */
    struct wp_store *store = wp_process_store();
    wp_tls.bequest = store ? wp_bequest_make(store) : NULL;
}

void wp_process_end_fork(void) {
    struct wp_bequest *bequest = wp_tls.bequest;
    wp_tls.bequest = NULL;
    atomic_signal_fence(memory_order_seq_cst);
    wp_bequest_free(bequest);
}

/* A fork that finds a signal pending starts over. A large process takes longer to copy than the
 * time between samples, and on some kernels would never finish. */
static void before_fork(void) {
    is_in_fork = true;
    struct wp_thread *thread = wp_process_is_visited ? wp_thread_self() : wp_tls.thread;
    if (thread && thread->signal) {
        wp_sigmask bit = WP_SIGNAL_BIT(thread->signal);
        thread->blocked_for_fork = bit & ~wp_change_sigmask(SIG_BLOCK, bit);
    }
    forks_under_way++;
    await_holders();
    wp_process_begin_fork(); /* last, since other threads go on allocating */
}

static void after_fork(void) {
    wp_process_end_fork();
    is_in_fork = false;
    struct wp_thread *thread = wp_tls.thread;
    if (thread && thread->blocked_for_fork) {
        wp_change_sigmask(SIG_UNBLOCK, thread->blocked_for_fork);
        thread->blocked_for_fork = 0;
    }
}

static void after_fork_in_parent(void) {
    forks_under_way--;
    after_fork();
}

static void after_fork_in_child(void) {
    int saved_errno = errno;
    wp_process_check_fork();
    after_fork();
    /* The fork may have begun before its hook was there. A late handler follows the allocator's. */
    if (wp_process_is_visited && wp_hooks_are_late)
        wp_process_events.start_threads();
    errno = saved_errno;
}

bool wp_process_watch_forks(void) {
    static _Atomic bool is_watching;
    if (!is_watching)
        is_watching = !pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
    return is_watching;
}

bool wp_process_is_in_fork(void) {
    return is_in_fork;
}

/* The C library is known by a function that nobody stands in for. */
static void find_true_clock(void) {
    const struct link_map *link = wp_dynamic_definer(wp_modules_first(), "__libc_current_sigrtmin");
    const ElfW(Sym) *symbol = link ? wp_dynamic_symbol(link, "clock_gettime") : NULL;
    if (symbol && (symbol->st_info & 0xf) == STT_FUNC)
        wp_quick_clock = (__typeof__(wp_quick_clock))(link->l_addr + symbol->st_value);
}

static void initialize(void) {
    int saved_errno = errno;
    if (!wp_tls.inside) /* a thread of ours would race with the host for its environment */
        wp_filters_inherit();
    wp_hooks_resolve_all();
    struct wp_process *process =
        wp_dynamic_has_our_libc() ? wp_pages_unforked(NULL, sizeof *process) : NULL;
    if (process && wp_process_watch_forks()) {
        process->pid = wp_getpid();
        wp_process = process;
        reseed();
        wp_modules_init();
        wp_command_init();
        is_under_valgrind = wp_dynamic_is_under_valgrind();
        wp_memory_init(is_under_valgrind);
        wp_hooks_hide_absent();
        wp_hooks_find_interposers();
        if (wp_hooks_are_sanitized)
            wp_got_bypass_sanitizer();
        wp_late_hooks_find();
        find_true_clock();
        wp_signal_stacks_init();
        wp_threads_init();
    }
    errno = saved_errno;
}

bool wp_host_init(void) {
    /* No other thread can be here the first time: starting one calls this first. An allocator may
     * start one from inside it, though, so pthread_once would deadlock. */
    static atomic_flag begun = ATOMIC_FLAG_INIT;
    if (wp_process == &before_init && !atomic_flag_test_and_set(&begun))
        initialize();
    return wp_process != &before_init;
}
