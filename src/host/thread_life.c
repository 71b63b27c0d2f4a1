/* How threads get a record, and give it back. */
#include <limits.h>
#include <sys/auxv.h>
#include <threads.h>

#include "hook/hook.h"
#include "host/process.h"
#include "host/signals/masks.h"
#include "host/signals/signal_stack.h"
#include "host/thread.h"

/* Beyond this, glibc's pthread_setspecific allocates. */
enum { KEYS_WITHOUT_MALLOC = 32 };

extern const char __libc_single_threaded __attribute__((weak)); /* from glibc 2.32 */
const char *wp_single_threaded = "";

static pthread_key_t exit_key;
static bool has_exit_key;
static uintptr_t main_stack_top;
_Atomic uint32_t wp_host_threads;

/* Returns the record that the thread had until now, if any. */
static struct wp_thread *own(struct wp_thread *thread) {
    /* Both C libraries keep a thread's descriptor at the top of its stack. */
    uintptr_t top = thread->tid == wp_process->pid ? main_stack_top : (uintptr_t)pthread_self();
    thread->stack = (struct wp_stack_bounds){.low = top, .high = top};
    wp_tls.tid = thread->tid;
    return __atomic_exchange_n(&wp_tls.thread, thread, __ATOMIC_ACQ_REL);
}

static void arm(struct wp_thread *thread) {
    const struct wp_sampler *sampler = wp_sampler;
    if (sampler)
        sampler->arm(thread);
}

static void retire(struct wp_thread *thread) {
    uint64_t timer = atomic_exchange(&thread->timer, 0);
    const struct wp_sampler *sampler = wp_sampler;
    if (sampler)
        sampler->retire(thread, timer);
}

static void begin(struct wp_thread *thread) {
    int32_t tid = wp_gettid();
    thread->tid = tid;
    /* A signal that came before this, a sample or the host's, may have adopted the thread. */
    struct wp_thread *stopgap = own(thread);
    if (stopgap) {
        retire(stopgap);
        wp_thread_release(stopgap);
    }
    wp_tls.inside += thread->ours;
    thread->lends_tls = has_exit_key && !pthread_setspecific(exit_key, thread);
    thread->tls = thread->lends_tls ? &wp_tls : NULL;
    if (!thread->ours) {
        wp_signal_stack_install(thread);
        wp_mask_take_over(thread);
    }
    wp_thread_publish(thread, tid, WP_THREAD_LIVE);
    arm(thread);
}

void wp_thread_begin_foreign(void) {
    struct wp_thread *thread = wp_process_store() ? wp_thread_reserve() : NULL;
    if (thread)
        begin(thread);
}

static void count_out(void) {
    /* Or threads of ours would keep the process alive. */
    if (!--wp_host_threads && wp_process_events.stop_threads)
        wp_process_events.stop_threads();
}

/* The key's destructor. It asks to run again, so as to come after the host's. */
static void end(void *record) {
    struct wp_thread *thread = record;
    wp_process_store();
    if (++thread->exit_passes < PTHREAD_DESTRUCTOR_ITERATIONS) {
        pthread_setspecific(exit_key, thread);
        return;
    }
    bool counted = thread->counted;
    if (thread->wait.sequence & 1)
        thread->wait.abandon(thread);
    retire(thread);
    wp_signal_stack_remove(thread);
    while (thread->lends_tls && !atomic_exchange(&thread->tls, NULL))
        wp_syscall(SYS_sched_yield);
    wp_tls.retired = true;
    wp_tls.thread = NULL;
    atomic_signal_fence(memory_order_seq_cst);
    wp_thread_release(thread);
    if (counted)
        count_out();
}

static struct wp_thread *found_for(int32_t tid) {
    WP_EACH_THREAD (thread)
        if (thread->state == WP_THREAD_FOUND && thread->tid == tid)
            return thread;
    return NULL;
}

static struct wp_thread *make_record(int32_t tid, wp_sigmask mask) {
    struct wp_thread *thread = wp_thread_reserve();
    if (thread && wp_process_is_visited)
        thread->signal = wp_mask_open_signal(mask);
    if (thread)
        wp_thread_publish(thread, tid, WP_THREAD_LIVE);
    return thread;
}

struct wp_thread *wp_thread_adopt(struct wp_thread *found) {
    if (wp_tls.retired || wp_process->pid <= 0 || wp_process_borrowed())
        return NULL;
    wp_sigmask mask = wp_change_sigmask(SIG_BLOCK, ~(wp_sigmask)0);
    struct wp_thread *thread = wp_tls.thread;
    if (!thread) {
        int32_t tid = wp_gettid();
        uint32_t unclaimed = WP_THREAD_FOUND;
        if (!found && wp_process_is_visited)
            found = found_for(tid);
        if (found && found->tid == tid &&
            atomic_compare_exchange_strong(&found->state, &unclaimed, WP_THREAD_LIVE))
            thread = found;
        else
            thread = make_record(tid, mask);
        if (thread) {
            own(thread);
            /* Destructors may be running already, so take the first chance to leave. */
            thread->exit_passes = PTHREAD_DESTRUCTOR_ITERATIONS;
            if (has_exit_key && exit_key < KEYS_WITHOUT_MALLOC)
                pthread_setspecific(exit_key, thread);
            arm(thread);
        }
    }
    wp_change_sigmask(SIG_SETMASK, mask);
    return thread;
}

void wp_thread_forget(struct wp_thread *found) {
    uint32_t unclaimed = WP_THREAD_FOUND;
    if (atomic_compare_exchange_strong(&found->state, &unclaimed, WP_THREAD_RESERVED)) {
        retire(found);
        wp_thread_release(found);
    }
}

bool wp_thread_key_create(pthread_key_t *key, void (*destructor)(void *)) {
    if (pthread_key_create(key, destructor))
        return false;
    if (*key)
        return true;
    bool created = !pthread_key_create(key, destructor);
    pthread_key_delete(0);
    return created;
}

void wp_threads_init(void) {
    if (&__libc_single_threaded)
        wp_single_threaded = &__libc_single_threaded;
    main_stack_top = getauxval(AT_RANDOM);
    has_exit_key = wp_thread_key_create(&exit_key, end);
    wp_host_threads = 1;
    struct wp_thread *thread = wp_thread_reserve();
    if (thread) {
        thread->counted = wp_gettid() == wp_getpid();
        thread->ours = wp_tls.inside;
        begin(thread);
    }
}

void wp_threads_forked(void) {
    struct wp_thread *self = wp_tls.thread;
    for (uint32_t i = 0; i < WP_MIN(wp_thread_table_used, (uint32_t)WP_MAX_THREADS); i++) {
        struct wp_thread *thread = wp_thread_table[i];
        if (thread && thread != self && thread->state != WP_THREAD_FREE) {
            thread->timer = 0;
            wp_thread_release(thread);
        }
    }
    wp_host_threads = 1;
    if (self) {
        self->counted = true;
        self->tls = self->lends_tls ? &wp_tls : NULL;
        self->cpu.pattern = (struct wp_tick_pattern){0};
        self->cpu.choice = (struct wp_clock_choice){0};
        self->running_stack = 0;
        self->woken = (struct wp_wake_memory){0};
        wp_tls.tid = wp_gettid();
        wp_thread_publish(self, wp_tls.tid, WP_THREAD_LIVE);
    }
}

/* The record for a thread that the caller is about to start, or NULL to start it without. */
static struct wp_thread *prepare(void *(*start)(void *), void *argument) {
    if (!wp_host_init())
        return NULL;
    wp_process_store();
    struct wp_thread *thread = wp_thread_reserve(), *parent = wp_tls.thread;
    if (!thread)
        return NULL;
    thread->start = start;
    thread->argument = argument;
    thread->ours = wp_tls.inside;
    thread->counted = !thread->ours;
    wp_host_threads += thread->counted;
    if (parent) { /* it inherits the real mask, and so what that stands for */
        thread->signal = parent->signal;
        thread->hides_signal = parent->hides_signal;
    }
    return thread;
}

static void abandon(struct wp_thread *thread) {
    wp_host_threads -= thread->counted;
    wp_thread_release(thread);
}

/* If the record kept it, a scan for leaks would find a pointer there. */
static void *take_argument(struct wp_thread *thread) {
    void *argument = thread->argument;
    thread->argument = NULL;
    return argument;
}

static void *run_pthread(void *record) {
    struct wp_thread *thread = record;
    wp_unwind_ends_at(WP_ROOT_PTHREAD, __builtin_return_address(0));
    begin(thread);
    return thread->start(take_argument(thread));
}

WP_HOOK(WP_HOOKS_ALWAYS, int, pthread_create,
        (pthread_t * handle, const pthread_attr_t *attributes, void *(*start)(void *),
         void *argument),
        (handle, attributes, start, argument)) {
    struct wp_thread *thread = prepare(start, argument);
    if (!thread)
        return WP_REAL(pthread_create)(handle, attributes, start, argument);
    int result = WP_REAL(pthread_create)(handle, attributes, run_pthread, thread);
    if (result)
        abandon(thread);
    return result;
}

static int run_c11_thread(void *record) {
    struct wp_thread *thread = record;
    wp_unwind_ends_at(WP_ROOT_C11_THREAD, __builtin_return_address(0));
    begin(thread);
    return ((thrd_start_t)(wp_function *)thread->start)(take_argument(thread));
}

WP_HOOK(WP_HOOKS_ALWAYS, int, thrd_create, (thrd_t * handle, thrd_start_t start, void *argument),
        (handle, start, argument)) {
    struct wp_thread *thread = prepare((void *(*)(void *))(wp_function *)start, argument);
    if (!thread)
        return WP_REAL(thrd_create)(handle, start, argument);
    int result = WP_REAL(thrd_create)(handle, run_c11_thread, thread);
    if (result != thrd_success)
        abandon(thread);
    return result;
}
