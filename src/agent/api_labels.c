/* The API's labels and spans. They are on hosts' hot paths, so they make no system call. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <wickprof.h>

#include "agent/call.h"
#include "host/labels.h"
#include "host/process.h"

static struct wp_thread *self(void) {
    return WP_LIKELY(wp_tls.thread) ? wp_tls.thread : wp_host_init() ? wp_thread_self() : NULL;
}

static int refuse(int result) {
    switch (result) {
    case -EINVAL:
        return wp_call_refuse(EINVAL,
                              "a label needs a value, and a key that is not wickprof's own");
    case -ENAMETOOLONG:
        return wp_call_refuse(ENAMETOOLONG, "a label's key has up to 63 bytes, and its value 255");
    case -ENOSPC:
        return wp_call_refuse(ENOSPC, "a thread has at most 8 labels, and a process 64 keys");
    default:
        return wp_call_refuse(-result, "there is no memory for this thread's labels");
    }
}

static int replace(const char *key, const char *value, struct wick_label_scope *scope) {
    struct wp_thread *thread = self();
    int result = !key || !value ? -EINVAL
                 : !thread      ? -ENOMEM
                                : wp_label_set(thread, key, value, scope);
    return WP_LIKELY(!result) ? 0 : refuse(result);
}

int wick_label_set(const char *key, const char *value) {
    return replace(key, value, NULL);
}

int wick_label_clear(const char *key) {
    if (key)
        return wick_label_set(key, "");
    if (wp_tls.thread)
        wp_labels_clear(wp_tls.thread);
    return 0;
}

struct wick_label_scope wick_label_enter(const char *key, const char *value) {
    struct wick_label_scope scope = {{0}};
    replace(key, value, &scope);
    return scope;
}

void wick_label_leave(struct wick_label_scope *scope) {
    if (scope && scope->opaque[0] && wp_tls.thread)
        wp_label_restore(wp_tls.thread, scope);
}

int wick_span_set(const uint8_t *trace_id, const uint8_t *span_id) {
    struct wp_thread *thread = self();
    if (!thread)
        return refuse(-ENOMEM);
    /* A sample may come between any two of these steps, and must not see half a span. */
    struct wp_span *span = &thread->span;
    span->id = 0;
    atomic_signal_fence(memory_order_seq_cst);
    if (trace_id)
        memcpy(span->trace, trace_id, sizeof span->trace);
    else
        memset(span->trace, 0, sizeof span->trace);
    atomic_signal_fence(memory_order_seq_cst);
    if (span_id)
        memcpy(&span->id, span_id, sizeof span->id);
    return 0;
}

struct wick_labels {
    struct wp_span span;
    size_t size;
    char packed[];
};

struct wick_labels *wick_labels_save(void) {
    const struct wp_thread *thread = wp_tls.thread;
    size_t size = thread ? wp_labels_pack(thread, NULL) : 0;
    if (!thread || (!size && !thread->span.id))
        return NULL;
    struct wick_labels *labels = malloc(sizeof *labels + size);
    if (labels) {
        labels->span = thread->span;
        labels->size = wp_labels_pack(thread, labels->packed);
    }
    return labels;
}

void wick_labels_restore(const struct wick_labels *labels) {
    static const struct wick_labels none;
    struct wp_thread *thread = labels ? self() : wp_tls.thread;
    if (!thread)
        return;
    labels = labels ?: &none;
    wp_labels_unpack(thread, labels->packed, labels->size);
    wick_span_set((const uint8_t *)labels->span.trace, (const uint8_t *)&labels->span.id);
}
