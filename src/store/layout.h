/* The store: one bounded region that recorders write and readers read, maybe in another process.
 *
 *     header | segments of entries | beats | ring of events | mapped ranges | live heap: map,
 * buckets
 *
 * Segment 0 lasts, and holds what there is little of. Samples fill the others one at a time. Each
 * has all that its counters refer to, so once a reader has collected one it can be used again.
 *
 * It holds offsets and no pointers, every field has a fixed width, and entries never move. A store
 * lives only as long as its process, and a reader refuses any version but its own. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "base/sample_types.h"

#define WP_STORE_MAGIC UINT64_C(0x726f74736b636977) /* "wickstor" */
#define WP_STORE_NAME "wickprof-store"              /* of the memfd, as /proc/PID/maps shows it */

enum { WP_STORE_VERSION = 8, WP_STORE_MIN_SIZE = 64 << 10, WP_STORE_MAX_SIZE = 1 << 30 };

/* An entry's offset in the region; 0 is none. */
typedef uint32_t wp_ref;

/* Entries of one kind form a hash trie, which grows without locks, tables or moves. After an
 * entry comes its key, padded to 8 bytes, and then its payload. */
struct wp_entry {
    _Atomic wp_ref children[4];
    uint32_t hash, key_size;
};

enum { WP_TRIE_ROOTS = 64 };

struct wp_trie {
    _Atomic wp_ref roots[WP_TRIE_ROOTS];
};

enum wp_entry_kind {
    WP_ENTRY_COUNTER, /* key: wp_counter_key; payload: wp_counter */
    WP_ENTRY_STACK,   /* key: wp_frame[], the leaf first */
    WP_ENTRY_MODULE,  /* key: wp_module_key, then the path; payload: wp_module_place */
    WP_ENTRY_THREAD,  /* key: wp_thread_key */
    WP_ENTRY_LOCK,    /* key: one wp_frame */
    WP_ENTRY_TEXT,    /* key: bytes. A set of user labels is "key\0value\0" for each. */
    WP_ENTRY_NOTE,    /* key: a warning for the user; only in segment 0, as slots are */
    WP_ENTRY_SLOT,    /* key: a uint32_t; payload: wp_thread_slot */
    WP_ENTRY_KINDS
};

enum wp_wait_kind {
    WP_WAIT_NONE,
    WP_WAIT_MUTEX,
    WP_WAIT_RWLOCK,
    WP_WAIT_COND,
    WP_WAIT_SEMAPHORE,
    WP_WAIT_BARRIER,
    WP_WAIT_JOIN,
    WP_WAIT_FUTEX,
    WP_WAIT_ONCE,
    WP_WAIT_UNTIMED, /* on a futex, as seen from outside */
    WP_WAIT_KINDS
};

/* A running cpu counter is one of wall's too. A running wake counter counts no wakes, but threads
 * that wake others on what they have just waited for: the sign of a lock. */
enum wp_run_state {
    WP_STATE_NONE,
    WP_STATE_RUNNING,
    WP_STATE_SLEEPING,
    WP_STATE_RUNNABLE,
    WP_STATES
};

/* In a counter's key: a label that the store had no room to keep apart. */
enum { WP_REF_OTHER = 1 };

/* Names an entry for longer than its segment lasts; 0 is none. From the top: the segment's
 * generation and its number, a counter's group, and the entry's offset. It is even. */
typedef uint64_t wp_handle;

enum { WP_LASTING = 0, WP_SEGMENTS = 17 };

WP_INLINE wp_handle wp_handle_of(uint32_t generation, uint32_t segment, uint32_t group,
                                 wp_ref ref) {
    _Static_assert(WP_SEGMENTS <= 32 && WP_GROUPS <= 32, "each has five bits");
    return (uint64_t)generation << 38 | (uint64_t)segment << 33 | (uint64_t)group << 28 | ref / 4;
}

WP_INLINE uint32_t wp_handle_generation(wp_handle handle) {
    return (uint32_t)(handle >> 38);
}

WP_INLINE uint32_t wp_handle_segment(wp_handle handle) {
    return (handle >> 33 & 31) % WP_SEGMENTS;
}

WP_INLINE uint32_t wp_handle_group(wp_handle handle) {
    return (handle >> 28 & 31) % WP_GROUPS;
}

WP_INLINE wp_ref wp_handle_ref(wp_handle handle) {
    return (wp_ref)(handle & ((1 << 28) - 1)) * 4;
}

/* A segment begins with a trie for each kind of entry. All zeros is an empty one. */
struct wp_tries {
    struct wp_trie of[WP_ENTRY_KINDS];
};

/* A segment's state is its generation over the number of samples that are being written to it.
 * Generations count up through the store's life. A state of 0 is free, but for segment 0. */
#define WP_SEGMENT_CLOSED (UINT64_C(1) << 31)

enum { WP_LAST_GENERATION = (1 << 26) - 1 };

struct wp_segment {
    _Atomic uint64_t state;
    _Atomic uint32_t used; /* after its tries */
    uint32_t unused;
};

WP_INLINE uint32_t wp_generation_of(uint64_t state) {
    return (uint32_t)(state >> 32) & WP_LAST_GENERATION;
}

struct wp_counter_key {
    wp_ref stack, thread, lock, labels;
    wp_ref relayed; /* the counter of whoever woke this waker, for the time before that */
    uint8_t group, wait, state;
    uint8_t is_inherited; /* from the parent, for its blocks; it counts nothing */
};

/* Already un-sampled, and they only grow. */
struct wp_counter {
    _Atomic uint64_t count, amount;
    _Atomic uint64_t variances[2]; /* of those two, as in store/variance.h; they may wrap */
};

struct wp_module_key {
    uint64_t code_start, code_end, code_offset; /* link-time addresses, and where in the file */
    uint32_t build_id_size;
    uint8_t build_id[36];
};

struct wp_module_place {
    uint64_t bias;    /* where it was first seen loaded */
    wp_ref real_path; /* text: the kernel's, where the loader's means nothing to another process */
    wp_ref directory; /* text: failing that, what a relative path was relative to */
};

struct wp_thread_key {
    int32_t tid;
    char name[16];
};

/* The wait that a thread is in. It stays if the process is killed. */
struct wp_wait_note {
    _Atomic uint32_t sequence; /* odd during one */
    int32_t tid;
    uint16_t kind, has_limit;
    uint64_t object, since;    /* the second on the monotonic clock */
    uint64_t owner_at;         /* where the lock has its holder's tid, or 0 */
    _Atomic wp_handle counter; /* with its stack, if that has been taken */
};

/* Where one thread is now. The first two are for the `threads` gauge. */
struct wp_thread_slot {
    _Atomic uint64_t waited;   /* nanoseconds asleep when last seen; 0 if it was running */
    _Atomic wp_handle counter; /* 0 when the slot is empty */
    struct wp_wait_note wait;
};

/* When a counter grew. A ring holds the latest, and a reader makes the time axis from them. */
struct wp_beat {
    _Atomic uint32_t sequence; /* its position plus 1, or 0 while it is written */
    _Atomic uint32_t length;   /* of the time before `until` over which it came, in WP_BEAT_UNIT */
    _Atomic uint64_t counter, count, amount;
    _Atomic uint64_t until; /* since the epoch */
};

enum { WP_BEAT_UNIT = 1 << 18 };

/* One sample's share of a counter, with what is too varied to go in a key. */
struct wp_event {
    _Atomic uint64_t sequence; /* its position plus 1, or 0 while it is written */
    _Atomic uint64_t counter, count, amount;
    _Atomic uint64_t time; /* since the epoch */
    _Atomic uint64_t span, trace[2];
};

enum {
    WP_LIVE_SLOTS = 8,
    WP_LIVE_CLAIMED = 1, /* an address that is being written */
    WP_LIVE_PAGE = 4096,
};

/* A sampled block counts while its rank is at least the store's floor, and then stands for at
 * least 2^floor bytes. Raising the floor thins the table without bias (priority sampling). */
struct wp_live_bucket {
    _Atomic uint64_t addresses[WP_LIVE_SLOTS];
    struct wp_live_block {
        _Atomic uint64_t weight; /* packed as in live.h */
        _Atomic wp_handle counter;
        _Atomic uint32_t objects, size;
        _Atomic uint64_t born, peak_before;
    } blocks[WP_LIVE_SLOTS];
};

/* Owners that are no counter. A handle is even. */
enum { WP_OWNER_ALLOCATOR = 1, WP_OWNER_WICKPROF = 3 };

/* Addresses that were mapped, and the counter of the stack that did it. */
struct wp_mapped_range {
    uint64_t start, end;
    wp_handle owner;
};

/* The ranges themselves are sorted, the highest first, and none overlaps another. */
struct wp_range_table {
    _Atomic uint32_t changes; /* odd during one */
    _Atomic uint32_t count;
    _Atomic uint32_t is_short; /* a range has found no room */
};

/* What the kernel has counted for a process. Times are in nanoseconds. */
enum wp_usage {
    WP_USED_USER,
    WP_USED_KERNEL,
    WP_USED_MINOR_FAULTS,
    WP_USED_MAJOR_FAULTS,
    WP_USED_READ_BYTES,
    WP_USED_WRITTEN_BYTES,
    WP_USAGES
};

enum wp_ending { WP_RUNNING, WP_EXITING, WP_EXECUTING };

struct wp_store_extents {
    uint32_t size;
    uint32_t lasting_end, segment_size, segment_count; /* the count includes segment 0 */
    uint32_t beats, beat_capacity;
    uint32_t ring, ring_capacity;
    uint32_t ranges, range_capacity;
    uint32_t live_map; /* a byte for each WP_LIVE_PAGE of buckets: was it ever written? */
    uint32_t live, live_buckets;
};

enum { WP_TITLE_SIZE = 64 };

/* Tells the processors apart that one kernel may run programs for. */
#if defined(__x86_64__)
#define WP_MACHINE 1
#elif defined(__aarch64__)
#define WP_MACHINE 2
#elif defined(__arm__)
#define WP_MACHINE 3
#elif defined(__riscv)
#define WP_MACHINE 4
#else
#define WP_MACHINE 5
#endif

struct wp_store {
    uint64_t magic;
    uint32_t version;
    int32_t pid, parent;
    struct wp_store_extents extents;
    uint64_t start_time;    /* since the epoch */
    uint64_t call_finisher; /* see store/unfinished_call.h */
    uint64_t own_code;      /* an address in our library */
    uint32_t machine;       /* WP_MACHINE, or 0 if the registers are not the program's */
    int32_t forker;         /* the tid that the first thread had in the parent, or 0 */
    uint64_t used_before[WP_USAGES];
    _Atomic uint64_t used_at_end[WP_USAGES];
    char program[64];
    wp_ref executable;
    wp_ref command;    /* text: the folder that it began in, then its arguments; a NUL ends each */
    uint32_t inherits; /* it began with a copy of its parent's live blocks */
    uint32_t serial;   /* tells it from the stores that this memory had before a fork */
    _Atomic uint32_t types_ever, types_running, ending;
    _Atomic uint32_t types_ever_off;
    _Atomic uint32_t is_from_start; /* recording began before the program's own code */
    struct wp_range_table range_table;
    _Atomic uint64_t peak_before,
        peak_at_end; /* resident bytes; the first may be an earlier program's */
    _Atomic uint64_t
        account_above; /* the collector wants to look at an exit of this resident size */
    _Atomic uint32_t hz, heap_rate, keeps_times, live_floor;
    _Atomic uint32_t takes_dump_signal; /* the host has a use of its own for it */
    _Atomic uint32_t dumps_wanted;      /* counts the requests that no socket could carry */
    _Atomic uint32_t children_started, uses_perf;
    _Atomic uint32_t unloads;                /* calls of dlclose */
    _Atomic uint32_t libraries_on_their_way; /* sent to the collector, which counts them off */
    _Atomic uint32_t writes_own_files;       /* since the program took that over through the API */
    wp_handle overflow[WP_GROUPS];           /* counters that are always there */
    _Atomic char title[WP_TITLE_SIZE];       /* at its latest sample, if it has changed its own */
    struct wp_counter reclaimed[WP_GROUPS];  /* what the counters held that are gone */

    _Alignas(64) _Atomic uint64_t samples[WP_GROUPS];
    _Atomic uint64_t dropped, truncated, overflowed, ring_head, beat_head;
    _Atomic uint64_t too_deep; /* those of the truncated that reached max_depth */
    /* The process's CPU clock, less the origin, is what the samples should have counted. The origin
     * is 0 while cpu is off. */
    _Atomic uint64_t cpu_counted, cpu_origin, cpu_at_end;
    _Atomic uint64_t cpu_timers, in_lockstep; /* how many were started; how many samples were */
    _Atomic int64_t live_level, live_peak;    /* see live.h */
    _Atomic uint32_t follows_peak, freed_count;
    _Atomic uint32_t live_count, live_pages, generations;
    _Atomic wp_handle current; /* of no entry, in the segment that is being filled */
    struct wp_segment segments[WP_SEGMENTS];
};

_Static_assert(sizeof(struct wp_store) <= 4096, "a collector keeps only the first page mapped");

/* Where a segment's tries are, and where its entries may lie. */
struct wp_segment_bounds {
    uint32_t tries, start, end;
};

WP_INLINE struct wp_segment_bounds wp_segment_bounds(const struct wp_store_extents *extents,
                                                     uint32_t segment) {
    uint32_t end = extents->lasting_end + segment * extents->segment_size;
    uint32_t tries = segment == WP_LASTING ? sizeof(struct wp_store) : end - extents->segment_size;
    return (struct wp_segment_bounds){tries, tries + (uint32_t)sizeof(struct wp_tries), end};
}

WP_INLINE uint32_t wp_round_to_8(uint32_t size) {
    return (size + 7) & ~7u;
}
