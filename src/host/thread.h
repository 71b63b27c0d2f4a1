/* A record for each thread. Records are reused but never unmapped, so another thread may look at
 * one at any time. Signal-safe, except as noted. */
#pragma once

#include <pthread.h>
#include <signal.h>

#include "base/pages.h"
#include "base/syscall.h"
#include "hook/hook.h"
#include "host/tls.h"
#include "store/writer.h"
#include "unwind/unwind.h"

enum { WP_MAX_THREADS = 65536, WP_THREAD_LABELS = 8, WP_SIGNAL_STACK_SIZE = 256 << 10 };

enum wp_thread_state {
    WP_THREAD_FREE,
    WP_THREAD_RESERVED, /* for a thread that is starting, or lent for one sample */
    WP_THREAD_FOUND,    /* its thread was seen in /proc, and does not know of the record yet */
    WP_THREAD_LIVE,
};

struct wp_thread;

/* The wait that a thread is in. `sequence` is odd during one. */
struct wp_wait_slot {
    _Atomic uint32_t sequence;
    enum wp_wait_kind kind;
    uintptr_t object;
    uint64_t since;
    struct wp_regs regs; /* only for an observer thread */

    struct wp_wait_note *note; /* the copy in the store that has this serial, or NULL */
    uint32_t serial;
    struct wp_channel *channel; /* the one that it has joined in this epoch, or NULL */
    uint32_t epoch;
    void (*abandon)(struct wp_thread *thread); /* for a thread that ends in a wait */
};

/* What a thread knows as a waker: see lock/wakers.h. */
struct wp_wake_memory {
    uintptr_t address; /* of its latest wait, on which it was woken */
    uint64_t time;
    wp_handle origin;
    uint32_t taken, returned; /* how often in a row, and how often it then woke that address */
    bool holds;
};

/* A lock that a thread took while others were waiting, and when. */
struct wp_late_hold {
    const void *lock;
    uint64_t since;
};

/* How often a thread can afford to record one kind of wait. */
struct wp_pace {
    uint64_t paid_until;
    uint32_t stride, events;
    int64_t unrecorded;  /* time that was waited, less what samples have stood for */
    uint64_t usual_wait; /* among those that were drawn */
};

enum { WP_TICK_WINDOW = 24 };

/* When a thread's latest CPU samples came: see cpu/lockstep.h. */
struct wp_tick_pattern {
    uint64_t origin;
    uint32_t ticks[WP_TICK_WINDOW], count;
    bool held;
    uint64_t loop, ended, cpu_time, tick_time, sleeps, preemptions; /* of the window before */
};

/* See cpu/clock_choice.h. */
struct wp_clock_choice {
    bool prefers_ticks;
    uint32_t fair_windows; /* since the last unfair one */
    uint32_t doubt;        /* how many more of those it needs, since the ticks have failed it */
    uint64_t process_switches, tick_time; /* when it last looked */
};

/* How a thread is sampled. Times are on its own clocks. */
struct wp_cpu_state {
    _Atomic bool has_perf;
    bool may_get_perf;     /* it has perf's clock, or had it a moment ago */
    bool is_settled;       /* its first sample is behind it, and it has the clock that it keeps */
    int64_t counted_until; /* its samples stand for this much */
    uint64_t perf_period, perf_from;
    uint64_t perf_sample_end; /* on the wall clock */
    uint64_t next_probe;
    int64_t system_time;
    struct wp_tick_pattern pattern;
    struct wp_clock_choice choice;
};

enum { WP_LABEL_VALUE_SIZE = 256 };

struct wp_thread_label {
    _Atomic uint32_t changes; /* odd during one */
    _Atomic wp_ref key;       /* in the table of keys; 0 for an empty place */
    uint32_t size;            /* of the value, with its NUL */
};

/* See thread_name.h. */
struct wp_known_name {
    char text[16];
    uint64_t tick; /* these two as they were when it was asked for */
    uint32_t renamings;
};

/* The working space of one sample. */
struct wp_sampling {
    struct wp_writing writing;
    struct wp_walk walk;
};

struct wp_thread {
    uint32_t index;
    _Atomic uint32_t next_free, state;
    _Atomic uint64_t timer; /* the tid in the high half; the low half is the sampler's */

    /* From here to `label_values`, all is zeroed for a new thread. */
    _Atomic int32_t tid;
    bool ours;      /* a thread of wickprof's: never profiled */
    bool counted;   /* among the threads that keep the process alive */
    bool lends_tls; /* we saw it begin, so we can count on seeing it end */
    uint8_t exit_passes;
    struct wp_tls *_Atomic tls; /* taken with wp_thread_borrow_tls */
    void *(*start)(void *);
    void *argument;
    struct wp_stack_bounds stack;

    _Atomic int signal; /* the one that samples it; 0 while the host has both pending */
    bool hides_signal;  /* see masks.h */
    wp_sigmask blocked_for_fork;
    stack_t host_signal_stack;
    bool has_signal_stack;

    struct wp_cpu_state cpu;
    _Atomic wp_handle running_stack; /* of its latest CPU sample */
    struct wp_pace lock_pace, wait_pace, wake_pace;
    struct wp_thread_label labels[WP_THREAD_LABELS];
    uint32_t scopes_entered;
    struct wp_span span;
    struct wp_wait_slot wait;
    struct wp_wake_memory woken;
    struct wp_late_hold late_hold;
    struct wp_known_name name;

    char label_values[WP_THREAD_LABELS][WP_LABEL_VALUE_SIZE];
    /* Two, because a sample signal may interrupt a hook. */
    struct wp_sampling in_hook, in_signal;
};

/* The CPU recorder, which the threads and signals here must drive. */
struct wp_sampler {
    bool (*sent)(const siginfo_t *info); /* is this signal one of its own? */
    void (*take)(const siginfo_t *info, const ucontext_t *context);
    void (*arm)(struct wp_thread *thread);
    void (*disarm)(struct wp_thread *thread);
    void (*make_way)(int signal); /* the host has set a handler of its own for it */
    void (*retire)(struct wp_thread *thread, uint64_t timer); /* the record is about to be freed */
};

extern WP_HIDDEN const struct wp_sampler *_Atomic wp_sampler;
extern WP_HIDDEN struct wp_thread *_Atomic wp_thread_table[WP_MAX_THREADS];
extern WP_HIDDEN _Atomic uint32_t wp_thread_table_used;
extern WP_HIDDEN _Atomic uint32_t wp_host_threads; /* the main one, and those that we saw start */

/* The first record from *index on that stands for a thread; *index moves past it. */
struct wp_thread *wp_thread_next(uint32_t *index);

#define WP_EACH_THREAD(thread)                                                                     \
    for (struct wp_thread *thread = wp_thread_next(&(uint32_t){0}); thread;                        \
         thread = wp_thread_next(&(uint32_t){thread->index + 1}))

/* A zeroed record in the state WP_THREAD_RESERVED, or NULL. */
struct wp_thread *wp_thread_reserve(void);
void wp_thread_release(struct wp_thread *thread);
/* Lets others see the record as thread `tid`'s. */
void wp_thread_publish(struct wp_thread *thread, int32_t tid, enum wp_thread_state state);

/* Pages of the record's own: a signal stack, and room for the sampler to map something. */
void *wp_thread_signal_stack(struct wp_thread *thread);
void *wp_thread_sampler_page(struct wp_thread *thread);
struct wp_range wp_thread_mapping(const struct wp_thread *thread); /* all of them */

/* Another thread's TLS, which stays until it is given back; NULL if it has gone, or might go
 * unseen. */
struct wp_tls *wp_thread_borrow_tls(struct wp_thread *thread);
void wp_thread_return_tls(struct wp_thread *thread, struct wp_tls *tls);

extern WP_HIDDEN const char *wp_single_threaded;

/* True only if the process has never had a second thread. */
WP_INLINE bool wp_threads_alone(void) {
    return *wp_single_threaded;
}

/* The clock of a thread's CPU time. */
WP_INLINE clockid_t wp_thread_clock(int32_t tid) {
    return (clockid_t)(~(uint32_t)tid << 3 | 6);
}

/* A thread's clocks that move a tick at a time, as the low bits of a clock's id. */
enum wp_ticks { WP_ALL_TICKS, WP_USER_TICKS };

WP_INLINE clockid_t wp_ticking_clock(int32_t tid, enum wp_ticks which) {
    return (wp_thread_clock(tid) & ~3) | (clockid_t)which;
}

/* Lifecycle, in thread_life.c. */

/* Never key 0: some hosts use a key that is still zero, and expect it to hold nothing. */
bool wp_thread_key_create(pthread_key_t *key, void (*destructor)(void *));

/* Ordinary code. */
void wp_threads_init(void);
void wp_threads_forked(void);

/* For a thread that the C library has just started for itself. */
void wp_thread_begin_foreign(void);

/* Gives a record to a thread that began without our knowing: `found` if that one is for it, else a
 * new one. NULL after the thread's exit, and when there is none to be had. */
struct wp_thread *wp_thread_adopt(struct wp_thread *found);

WP_INLINE struct wp_thread *wp_thread_self(void) {
    return WP_LIKELY(wp_tls.thread) ? wp_tls.thread : wp_thread_adopt(NULL);
}

/* Makes records for threads that have none, and frees those of such threads that have ended.
 * Ordinary code. */
void wp_threads_discover(void);

/* Before a visit: threads have changed their masks unseen since the last. Ordinary code. */
void wp_threads_review_masks(void);

/* Frees a record in the state WP_THREAD_FOUND, unless its thread has just taken it. */
void wp_thread_forget(struct wp_thread *found);
