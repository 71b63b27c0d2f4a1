#include "host/thread.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "base/pages.h"

/* A record's mapping: guard | signal stack | record | sampler's page. */
enum {
    RECORD_OFFSET = WP_LARGEST_PAGE + WP_SIGNAL_STACK_SIZE,
    MAPPING_SIZE = RECORD_OFFSET + 2 * WP_LARGEST_PAGE,
};
_Static_assert(sizeof(struct wp_thread) <= WP_LARGEST_PAGE, "the record fits its place");

const struct wp_sampler *_Atomic wp_sampler;
struct wp_thread *_Atomic wp_thread_table[WP_MAX_THREADS];
_Atomic uint32_t wp_thread_table_used;

/* A stack of free records: an index plus 1, under a count of changes that defeats reuse races. */
static _Atomic uint64_t free_list;

static uint64_t with_top(uint64_t list, uint32_t top) {
    return ((list >> 32) + 1) << 32 | top;
}

static struct wp_thread *reuse(void) {
    for (uint64_t list = free_list; (uint32_t)list;) {
        struct wp_thread *thread = wp_thread_table[(uint32_t)list - 1];
        if (atomic_compare_exchange_weak(&free_list, &list, with_top(list, thread->next_free)))
            return thread;
    }
    return NULL;
}

static struct wp_thread *create(void) {
    char *mapping = wp_thread_table_used < WP_MAX_THREADS ? wp_pages_unlisted(MAPPING_SIZE) : 0;
    if (!mapping)
        return NULL;
    uint32_t index = wp_thread_table_used++;
    if (index >= WP_MAX_THREADS) {
        wp_pages_free(mapping, MAPPING_SIZE);
        return NULL;
    }
    wp_syscall(SYS_mprotect, mapping, WP_LARGEST_PAGE, PROT_NONE);
    struct wp_thread *thread = (struct wp_thread *)(mapping + RECORD_OFFSET);
    thread->index = index;
    wp_thread_table[index] = thread;
    return thread;
}

struct wp_thread *wp_thread_reserve(void) {
    struct wp_thread *thread = reuse() ?: create();
    if (thread) {
        size_t first = offsetof(struct wp_thread, tid);
        memset((char *)thread + first, 0, offsetof(struct wp_thread, label_values) - first);
        thread->signal = SIGPROF;
        thread->state = WP_THREAD_RESERVED;
    }
    return thread;
}

void wp_thread_publish(struct wp_thread *thread, int32_t tid, enum wp_thread_state state) {
    thread->tid = tid;
    thread->timer = (uint64_t)tid << 32;
    thread->state = state;
}

void wp_thread_release(struct wp_thread *thread) {
    thread->state = WP_THREAD_FREE;
    uint64_t list = free_list;
    do
        thread->next_free = (uint32_t)list;
    while (!atomic_compare_exchange_weak(&free_list, &list, with_top(list, thread->index + 1)));
}

struct wp_thread *wp_thread_next(uint32_t *index) {
    while (*index < WP_MIN(wp_thread_table_used, (uint32_t)WP_MAX_THREADS)) {
        struct wp_thread *thread = wp_thread_table[(*index)++];
        if (thread && thread->state >= WP_THREAD_FOUND)
            return thread;
    }
    return NULL;
}

struct wp_range wp_thread_mapping(const struct wp_thread *thread) {
    uintptr_t start = (uintptr_t)thread - RECORD_OFFSET;
    return (struct wp_range){start, start + MAPPING_SIZE};
}

void *wp_thread_signal_stack(struct wp_thread *thread) {
    return (char *)thread - WP_SIGNAL_STACK_SIZE;
}

void *wp_thread_sampler_page(struct wp_thread *thread) {
    return (char *)thread + WP_LARGEST_PAGE;
}

struct wp_tls *wp_thread_borrow_tls(struct wp_thread *thread) {
    struct wp_tls *tls = atomic_exchange(&thread->tls, NULL);
    /* A thread that made the exit system call itself ran no destructors. */
    if (!tls || wp_syscall(SYS_tgkill, wp_getpid(), thread->tid, 0) != -ESRCH)
        return tls;
    wp_thread_return_tls(thread, tls);
    return NULL;
}

void wp_thread_return_tls(struct wp_thread *thread, struct wp_tls *tls) {
    thread->tls = tls;
}
