#include "reader/analysis/wrappers.h"

#include <stdbool.h>
#include <string.h>

#include "reader/analysis/names.h"
#include "reader/text/text.h"

/* Each list holds patterns with spaces between, matched against bare names in lower case.
 * A pattern's ? stands for a space. */

/* Standard libraries: the line to change is in whoever called them. */
static const char standard[] = "std::* __gnu_cxx::* core::* alloc::* hashbrown::* runtime.* "
                               "libstdc++.so*+0x* libc++.so*+0x* libc.so*+0x*";

/* But these call the user's code, and with no debug information hold it inlined. */
static const char starters[] =
    "std::thread::_state_impl::* std::*__thread_proxy std::_function_handler::* std::rt::* "
    "*::__rust_begin_short_backtrace core::ops::function::* std::panicking::* "
    "std::thread::builder::spawn*closure* std::sys::*::thread_start runtime.main runtime.goexit";

static const char allocators[] =
    "operator?new* *malloc *calloc *realloc *memalign *strdup *strndup *reallocarray valloc "
    "pvalloc *aligned_alloc *mallocx *rallocx *asprintf *asprintf_chk *vasprintf_internal "
    "*alloc_usable *alloc_usable_internal *alloc_no_tcache *malloc0 *malloc_n *malloc0_n "
    "*realloc_n xnrealloc x2nrealloc x*alloc xmemdup *xmalloc2 *xrealloc2 crypto_zalloc "
    "sqlite3*malloc* sqlite3*realloc* dbmallocrawfinish dbreallocfinish mallocwithalarm "
    "ngx_alloc ngx_palloc* ngx_pnalloc palloc palloc0 palloc_extended repalloc allocsetalloc* "
    "memorycontextalloc* lzma_alloc lzma_alloc_zero g_slice_alloc* "
    "tc_new* tcmalloc::* mi_new* __rust_alloc* __rdl_alloc* __rg_alloc* __rustc::* "
    "__cxa_allocate_exception *allocator::allocate *allocator_traits::allocate "
    "rocksdb::allocateblock "
    "mmap mmap64 xmmap *_mmap *_mmap64 *::mmap mremap *_mremap sbrk *_sbrk memmap2::* "
    "os::*commit_memory* os::*reserve_memory* v8::base::os::* v8::base::*pageallocator::*";

static const char lockers[] =
    "*pthread_mutex_* *pthread_rwlock_* *pthread_cond_* *pthread_barrier_wait *pthread_*join* "
    "__gthread_* __glibcxx_rwlock_* __libcpp_* mtx_* cnd_* thrd_join sem_*wait __new_sem_wait* "
    "do_futex_wait* syscall futex_wait* __futex_* __gi___futex_* *lll_lock_wait* lll_mutex_* "
    "*mutex::lock* *mutex::unlock* *mutex::*lock *mutex::trylock* *mutex::lockinternal "
    "*mutexlock::* *readlock::* *writelock::* *condvar::* *mutexwrapper::* *lock_guard::* "
    "*::pthreadcall *mutex_lock *mutex_unlock *mutex_enter *mutex_leave *mutexenter *mutexleave "
    "uv_cond_* uv_sem_wait uv_rwlock_* g_cond_* pgsemaphore*lock lwlock* pythread_acquire_lock* "
    "pythread_release_lock absl::* abslinternal* boost::*mutex* boost::*lock::* parking_lot* "
    "lock_api::* crossbeam* sync.* internal/sync.*";

static const char acquirers[] =
    "*::lock_contended *::read_contended *::write_contended *::lock_slow *::lock_*_slow "
    "*::lockslow* *mutex::lock *rwlock::read *rwlock::write *mutex).lock *mutex).rlock "
    "*mutex).lockslow pgsemaphorelock gomp_critical*start";

static const char releasers[] =
    "*unlock *unlockslow *::unlock_slow *::unlock_*_slow runtime._lostcontendedruntimelock";

static const char idlers[] =
    "*condvar::* *condition_variable* *::park *::park_* *parker::* *::mpsc::* *::mpmc::* "
    "crossbeam_channel::* *::join *barrier::* *latch::* *semaphore* *::future* *_futex_unsigned* "
    "runtime.selectgo runtime.chanrecv* runtime.chansend* sync.(*cond).wait "
    "sync.(*waitgroup).wait *epoll_*wait* *poll *ppoll *poll_chk *select *pselect *accept *accept4 "
    "*sigwait* *sigtimedwait *sigsuspend *pause *waitpid *wait4 *waitid __wait wait *wait3 "
    "gomp_*barrier* *pthread_cond_*wait* *sem_*wait* *pthread_*join* *pthread_barrier_wait";

static bool is_listed(const char *list, const char *name) {
    while (*list) {
        char pattern[64] = "";
        size_t length = strcspn(list, " ");
        memcpy(pattern, list, WP_MIN(length, sizeof pattern - 1));
        if (wp_wildcard_matches(pattern, name))
            return true;
        list += length + (list[length] == ' ');
    }
    return false;
}

const char *wp_wrapper_named_by(const char *comment) {
    size_t length = strlen(WP_COMMENT_WRAPPER);
    return strncmp(comment, WP_COMMENT_WRAPPER, length) ? NULL : comment + length;
}

unsigned wp_traits_of(const char *name) {
    char bare[WP_BARE_NAME_MAX];
    wp_name_bare(name, bare);
    for (char *at = bare; *at; at++)
        *at = (char)(*at == ' ' ? '?' : *at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
    if (is_listed(starters, bare))
        return 0;
    bool is_standard = is_listed(standard, bare);
    return (is_standard || is_listed(allocators, bare) ? WP_TRAIT_HEAP_WRAPPER : 0) |
           (is_standard || is_listed(lockers, bare) ? WP_TRAIT_LOCK_WRAPPER : 0) |
           (is_listed(acquirers, bare) ? WP_TRAIT_ACQUIRES : 0) |
           (is_listed(releasers, bare) ? WP_TRAIT_RELEASES : 0) |
           (is_listed(idlers, bare) ? WP_TRAIT_IDLES : 0);
}

unsigned wp_traits_of_inlined(const char *file) {
    bool is_standard = !strncmp(file, "/rustc/", 7) || !strncmp(file, "/rust/deps/", 11) ||
                       strstr(file, "/include/c++/");
    return is_standard ? WP_TRAIT_HEAP_WRAPPER | WP_TRAIT_LOCK_WRAPPER : 0;
}

unsigned wp_traits_of_library(const char *library) {
    static const char sleeping_places[] = "libc.so* libc-2*.so libpthread* ld-musl-* libgomp.so* "
                                          "libomp.so* libabsl_sync* libabsl_spinlock* [vdso]";
    return is_listed(sleeping_places, library) ? WP_TRAIT_LOCK_WRAPPER : 0;
}
