/* What can be told about a mutex by looking at it. Hook-safe. */
#pragma once

#include <pthread.h>

#include "lock/contention.h"

#ifdef __GLIBC__

/* These fields and values are ABI: static initializers and the kernel's robust list rely on them.
 */
enum {
    WP_MUTEX_TYPE = 3,
    WP_MUTEX_ROBUST = 16,
    WP_MUTEX_INHERIT = 32,
    WP_MUTEX_PROTECT = 64,
    WP_MUTEX_SHARED = 128,
    WP_MUTEX_NO_ELISION = 512,
    WP_MUTEX_OWNER_BITS = 0x3fffffff,
};

WP_INLINE uint32_t wp_mutex_word(const pthread_mutex_t *mutex) {
    return (uint32_t)__atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED);
}

/* Where the lock has the tid of its holder, or of its writer; else 0. */
WP_INLINE uintptr_t wp_owner_address(enum wp_wait_kind kind, const void *lock) {
    return kind == WP_WAIT_MUTEX ? (uintptr_t)lock + offsetof(pthread_mutex_t, __data.__owner)
           : kind == WP_WAIT_RWLOCK
               ? (uintptr_t)lock + offsetof(pthread_rwlock_t, __data.__cur_writer)
               : 0;
}

/* Trying these first could change their state, as after ENOTRECOVERABLE. */
WP_INLINE bool wp_mutex_must_peek(const pthread_mutex_t *mutex) {
    return wp_lock_settings.mutexes_are_shared ||
           (mutex->__data.__kind & (WP_MUTEX_ROBUST | WP_MUTEX_INHERIT | WP_MUTEX_PROTECT));
}

WP_INLINE bool wp_mutex_is_ordinary(const pthread_mutex_t *mutex) {
    return !(mutex->__data.__kind &
             (WP_MUTEX_ROBUST | WP_MUTEX_INHERIT | WP_MUTEX_PROTECT | WP_MUTEX_SHARED));
}

/* The default kind, when no other tool stands between us and glibc and must see it taken. */
WP_INLINE bool wp_mutex_is_plain(const pthread_mutex_t *mutex) {
    return (mutex->__data.__kind | WP_MUTEX_NO_ELISION) == wp_lock_settings.plain_kind;
}

/* What glibc's trylock does for that kind, without the call and its dispatch on the kind. */
WP_INLINE bool wp_mutex_take_plain(pthread_mutex_t *mutex) {
    int unlocked = 0;
    if (WP_UNLIKELY(!wp_tls.tid)) /* a thread that we did not see start */
        return !pthread_mutex_trylock(mutex);
    if (!__atomic_compare_exchange_n(&mutex->__data.__lock, &unlocked, 1, false, __ATOMIC_ACQUIRE,
                                     __ATOMIC_RELAXED))
        return false;
    mutex->__data.__owner = wp_tls.tid;
    mutex->__data.__nusers++;
    return true;
}

/* For those that must be peeked at: is it another thread's? */
WP_INLINE bool wp_mutex_looks_taken(const pthread_mutex_t *mutex) {
    uint32_t held = mutex->__data.__kind & WP_MUTEX_PROTECT ? 3 : WP_MUTEX_OWNER_BITS;
    return (wp_mutex_word(mutex) & held) && mutex->__data.__owner != wp_tls.tid;
}

/* The word is 2 with waiters, but also after a condition wait; in the other kinds it is a tid. */
WP_INLINE bool wp_mutex_may_have_waiters(const pthread_mutex_t *mutex) {
    return wp_mutex_word(mutex) > 1;
}

WP_INLINE bool wp_mutex_stays_held(const pthread_mutex_t *mutex) {
    return (mutex->__data.__kind & WP_MUTEX_TYPE) == PTHREAD_MUTEX_RECURSIVE &&
           mutex->__data.__count > 1;
}

#else

enum { WP_MUTEX_NO_ELISION };

WP_INLINE uint32_t wp_mutex_word(const pthread_mutex_t *mutex) {
    return ((const volatile uint32_t *)mutex)[1];
}

WP_INLINE uintptr_t wp_owner_address(enum wp_wait_kind kind, const void *lock) {
    return (void)kind, (void)lock, 0;
}

WP_INLINE bool wp_mutex_is_plain(const pthread_mutex_t *mutex) {
    return (void)mutex, false;
}

WP_INLINE bool wp_mutex_take_plain(pthread_mutex_t *mutex) {
    return !pthread_mutex_trylock(mutex);
}

/* musl's own lock begins with a trylock, for every kind of mutex. */
WP_INLINE bool wp_mutex_must_peek(const pthread_mutex_t *mutex) {
    return (void)mutex, wp_lock_settings.mutexes_are_shared;
}

WP_INLINE bool wp_mutex_is_ordinary(const pthread_mutex_t *mutex) {
    return !(*(const int *)mutex & ~3); /* the first word is the type */
}

WP_INLINE bool wp_mutex_looks_taken(const pthread_mutex_t *mutex) {
    return wp_mutex_word(mutex);
}

WP_INLINE bool wp_mutex_may_have_waiters(const pthread_mutex_t *mutex) {
    return (void)mutex, atomic_load_explicit(&wp_unmarked_waits, memory_order_relaxed);
}

WP_INLINE bool wp_mutex_stays_held(const pthread_mutex_t *mutex) {
    return (void)mutex, false;
}

#endif
