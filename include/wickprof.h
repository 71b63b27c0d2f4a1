/* wickprof: CPU, heap, mutex and block profiles of this process, in pprof format.
 *
 * Calls return 0 or a negative errno, leave errno alone and may be made from any thread, though
 * not from a signal handler. The cause of a failure is in wick_last_error().
 *
 * SPDX-License-Identifier: MIT */
#ifndef WICKPROF_H
#define WICKPROF_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WICK_API __attribute__((visibility("default")))

/* Sample types. */
#define WICK_CPU 0x001u
#define WICK_ALLOC_OBJECTS 0x002u
#define WICK_ALLOC_SPACE 0x004u
#define WICK_INUSE_OBJECTS 0x008u
#define WICK_INUSE_SPACE 0x010u
#define WICK_MUTEX_COUNT 0x020u
#define WICK_MUTEX_DURATION 0x040u
#define WICK_BLOCK_COUNT 0x080u
#define WICK_BLOCK_DURATION 0x100u
#define WICK_WALL 0x200u
#define WICK_THREADS 0x400u
#define WICK_RESIDENT_SPACE 0x800u
#define WICK_PEAK_SPACE 0x1000u
#define WICK_TEMPORARY_OBJECTS 0x2000u
#define WICK_UNREACHABLE_SPACE 0x4000u /* reading it pauses the process, so no group has it */
#define WICK_WAKE_COUNT 0x8000u
#define WICK_WAKE_DURATION 0x10000u
#define WICK_OPEN_WAITS 0x20000u

/* Groups of them. */
#define WICK_HEAP (WICK_ALLOC_OBJECTS | WICK_ALLOC_SPACE | WICK_INUSE_OBJECTS | WICK_INUSE_SPACE)
#define WICK_MUTEX (WICK_MUTEX_COUNT | WICK_MUTEX_DURATION)
#define WICK_BLOCK (WICK_BLOCK_COUNT | WICK_BLOCK_DURATION)
#define WICK_WAKE (WICK_WAKE_COUNT | WICK_WAKE_DURATION)
#define WICK_MEMORY (WICK_RESIDENT_SPACE | WICK_PEAK_SPACE)
#define WICK_DEFAULT (WICK_CPU | WICK_HEAP | WICK_MUTEX | WICK_BLOCK)
#define WICK_ALL                                                                                   \
    (WICK_DEFAULT | WICK_WALL | WICK_THREADS | WICK_MEMORY | WICK_TEMPORARY_OBJECTS | WICK_WAKE |  \
     WICK_OPEN_WAITS)

/* Recording */

/* Sets an option by its name in the manual, over what the environment says. -EINVAL for an unknown
 * name or a bad value; -EBUSY when something that is running uses the option. */
WICK_API int wick_set(const char *name, const char *value);

/* Starts these types, or none of them: -EALREADY when one is running, -ENOTSUP when one cannot work
 * in this process. 0 stands for the `types` option, whose names of groups then mean only the types
 * up to WICK_THREADS. */
WICK_API int wick_start(uint32_t types);

/* Stops those of these types that are running; -EALREADY when none is. What they recorded can
 * still be read. Stopping both inuse types freezes them, and restarting clears them. A type
 * after WICK_THREADS stops with the inuse types or the block types, whichever it follows. */
WICK_API int wick_stop(uint32_t types);

/* Writes every type that was ever started to `path`, which is a pattern as in the `output` option,
 * or with NULL to that option's files. -ENODATA when nothing was ever started. */
WICK_API int wick_dump(const char *path);

/* The types that are running. */
WICK_API uint32_t wick_running(void);

/* Why this thread's latest failing call failed. The text lasts until its next one. */
WICK_API const char *wick_last_error(void);

WICK_API const char *wick_version(void);

/* Counts since recording began in this process. */
struct wick_stats {
    uint64_t samples;
    uint64_t dropped_samples;    /* lost altogether */
    uint64_t truncated_samples;  /* counted, under [truncated] */
    uint64_t overflowed_samples; /* counted, under [overflow] */
    uint64_t memory_used, memory_limit;
};

/* `size` is sizeof *stats, so that the struct can grow. */
WICK_API int wick_stats(struct wick_stats *stats, size_t size);

/* Readers. Each has a baseline of its own, and serves one thread at a time. */

struct wick_reader;

#define WICK_READER_DELTA 0x1u /* each read gives the change since the last; gauges stay whole */
#define WICK_READER_ADDRESSES 0x2u /* no symbols */

/* The reader gives those of `types` that were ever started. */
WICK_API int wick_reader_open(struct wick_reader **reader, uint32_t types, uint32_t flags);
WICK_API void wick_reader_close(struct wick_reader *reader);

/* Gives a profile as bytes, to be released with wick_free. `format` is a suffix of the `output`
 * option, such as "svg", or NULL for gzipped pprof. */
WICK_API int wick_reader_read(struct wick_reader *reader, const char *format, void **bytes,
                              size_t *size);
WICK_API void wick_free(void *bytes);

/* Text is never NULL, and is empty when unknown. */
struct wick_frame {
    uint64_t address;
    const char *function, *file, *module;
    int32_t line;
    int32_t inlined; /* not 0 when it was inlined into the next frame */
};

struct wick_label {
    const char *key;
    const char *text; /* NULL when the label is a number */
    int64_t number;
};

/* One value of one stack and label set. Everything in it is valid only during the callback. */
struct wick_sample {
    uint32_t type;                   /* one WICK_ flag */
    int64_t value;                   /* never 0 */
    const struct wick_frame *frames; /* the leaf first */
    size_t frame_count;
    const struct wick_label *labels;
    size_t label_count;
};

/* Returns 0 to go on. */
typedef int wick_sample_fn(const struct wick_sample *sample, void *user);

/* Calls `visit` for each sample. A result other than 0 ends the walk, leaves the baseline where it
 * was, and is returned. */
WICK_API int wick_reader_walk(struct wick_reader *reader, wick_sample_fn *visit, void *user);

/* Answers a GET for `target`, such as "/debug/pprof/heap?seconds=5", as the `http` option's server
 * would, for a program that has a server of its own. It blocks for the seconds asked for. */
struct wick_response {
    int32_t status;
    const char *content_type;
    void *body; /* release it with wick_free */
    size_t size;
};
WICK_API int wick_http_get(const char *target, struct wick_response *response);

/* Callbacks. NULL removes one. They must not call wickprof. */

/* Returns the frame's name, which is copied: frame->function to keep it, or NULL to drop the frame.
 * It applies to every profile made in this process, and may run on a thread of wickprof's, where
 * the program's file descriptors are not open. */
typedef const char *wick_frame_fn(const struct wick_frame *frame, void *user);
WICK_API int wick_set_frame_callback(wick_frame_fn *callback, void *user);

enum wick_log_level { WICK_LOG_ERROR, WICK_LOG_WARNING, WICK_LOG_INFO };

/* Without this callback, errors and warnings that no call can return go to stderr. */
typedef void wick_log_fn(enum wick_log_level level, const char *message, void *user);
WICK_API int wick_set_log_callback(wick_log_fn *callback, void *user);

/* Labels: text that the calling thread's samples carry, of every type. */

/* A thread has at most 8 labels and a process 64 keys (-ENOSPC). Keys have up to 63 bytes and
 * values 255 (-ENAMETOOLONG). wickprof's own keys, such as "thread", are refused (-EINVAL). A
 * profile keeps `max_labels` values of a key apart, and the oldest and smallest become "[other]".
 */
WICK_API int wick_label_set(const char *key, const char *value);
/* NULL clears them all. */
WICK_API int wick_label_clear(const char *key);

/* wick_label_enter sets a label, and wick_label_leave puts back what it was. */
struct wick_label_scope {
    uint32_t opaque[2];
};
WICK_API struct wick_label_scope wick_label_enter(const char *key, const char *value);
WICK_API void wick_label_leave(struct wick_label_scope *scope);

/* Sets a label until the end of the enclosing block. */
#define WICK_LABEL_SCOPE(key, value) WICK_LABEL_SCOPE_(key, value, __COUNTER__)
#define WICK_LABEL_SCOPE_(key, value, n) WICK_LABEL_SCOPE__(key, value, n)
#define WICK_LABEL_SCOPE__(key, value, n)                                                          \
    __attribute__((cleanup(wick_label_leave), unused)) struct wick_label_scope wick_scope_##n =    \
        wick_label_enter(key, value)

/* Ties the calling thread's samples to a span. `trace_id` is 16 bytes and may be NULL; `span_id`
 * is 8, and NULL ends the span. Any number of ids may be used: they are kept in a ring. */
WICK_API int wick_span_set(const uint8_t *trace_id, const uint8_t *span_id);

/* For tasks and coroutines that share a thread. wick_labels_save copies the thread's labels and
 * span; release the copy with wick_free. It is NULL when there are none, or no memory.
 * wick_labels_restore makes a copy's the only ones of the calling thread, which may be another. */
struct wick_labels;
WICK_API struct wick_labels *wick_labels_save(void);
WICK_API void wick_labels_restore(const struct wick_labels *labels);

/* For pools, arenas and allocators that no hook reaches. A noted block counts in the heap types as
 * one from malloc does. These take a few instructions while those are off, never fail, and call no
 * allocator. Note a free before the memory can be handed out again. */
WICK_API void wick_note_alloc(void *block, size_t size);
WICK_API void wick_note_free(void *block);
/* For an arena that lets go of all its blocks at once. */
WICK_API void wick_note_free_all(void *start, size_t size);

/* What the calling thread allocates between these two does not count. Put them around the malloc
 * that a pool fills itself with, so that its memory does not count twice. */
WICK_API size_t wick_backing_begin(void);
WICK_API void wick_backing_end(size_t begun);

/* For a program with jemalloc inside its executable, under whatever name: hands over its mallctl,
 * so that the heap types can come from jemalloc's own profiler. Call it before starting them. */
typedef int wick_mallctl_fn(const char *name, void *old_value, size_t *old_size, void *new_value,
                            size_t new_size);
WICK_API int wick_set_mallctl(wick_mallctl_fn *mallctl);

#ifdef __cplusplus
}
#endif

#endif
