#include "agent/jemalloc.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/vec.h"
#include "heap/heap.h"
#include "hook/dynamic.h"
#include "host/process.h"
#include "host/recorder.h"
#include "host/sample.h"
#include "reader/module.h"
#include "store/live.h"

enum { LARGEST_DUMP = 1 << 30, KEPT_WHEN_THINNING = 62 };

/* What one stack had in a dump. */
struct totals {
    uint64_t stack; /* a hash of it */
    wp_handle counter;
    int64_t values[WP_TYPE_COUNT];
};
typedef WP_VEC(struct totals) totals_list;

struct copying {
    struct wp_store *store;
    totals_list now;
    bool failed;
    struct wp_sampling sampling;
};

static wick_mallctl_fn *_Atomic handed_over;
static _Atomic uint32_t recorded_types;
static totals_list previous;
static int32_t previous_pid; /* `previous` names counters in this process's store */

void wp_jemalloc_set_mallctl(wick_mallctl_fn *mallctl) {
    handed_over = mallctl;
}

static wick_mallctl_fn *find_mallctl(void) {
    static const char *const names[] = {"mallctl", "je_mallctl", "_rjem_mallctl"};
    const struct link_map *executable = wp_modules_first();
    for (size_t i = 0; !handed_over && executable && i < WP_COUNT(names); i++) {
        const ElfW(Sym) *symbol = wp_dynamic_symbol(executable, names[i]);
        if (symbol)
            return (wick_mallctl_fn *)(executable->l_addr + symbol->st_value);
    }
    return handed_over;
}

#define NEEDING_EACH_BLOCK (WP_BLOCK_FOLLOWERS & ~WICK_RESIDENT_SPACE)

static uint32_t takes(void) {
    return !wp_heap_is_wrapped() && find_mallctl() ? WICK_HEAP | NEEDING_EACH_BLOCK : 0;
}

static bool is_on(wick_mallctl_fn *mallctl, const char *option) {
    bool value = false;
    size_t size = sizeof value;
    return mallctl && !mallctl(option, &value, &size, NULL, 0) && value;
}

static uint32_t unavailable(uint32_t types, bool are_named, struct wp_error *why) {
    (void)are_named;
    wick_mallctl_fn *mallctl = find_mallctl();
    bool profiles = is_on(mallctl, "opt.prof") && is_on(mallctl, "prof.active");
    bool accumulates = profiles && is_on(mallctl, "opt.prof_accum");
    wp_fail(why, 0,
            "%s cannot be recorded: jemalloc is inside the executable, where no hook can reach it, "
            "and %s; set MALLOC_CONF=prof:true,prof_accum:true (with jemalloc's prefix, as in "
            "_RJEM_MALLOC_CONF), in a build with --enable-prof.",
            profiles ? "alloc_objects and alloc_space" : "heap",
            profiles ? "its profiler keeps only live blocks" : "its own profiler is off");
    char names[128];
    if (accumulates)
        wp_fail(
            why, 0,
            "%s cannot be recorded: jemalloc is inside the executable, and its profiler does not "
            "tell of single blocks; link it as a shared library.",
            wp_types_format(types & NEEDING_EACH_BLOCK, names, sizeof names));
    return types & (NEEDING_EACH_BLOCK | (profiles ? 0 : WP_INUSE_TYPES) |
                    (accumulates ? 0 : WP_ALLOC_TYPES));
}

static int apply(uint32_t types, const struct wp_options *options, struct wp_error *error) {
    static bool has_begun;
    (void)options, (void)error;
    if (types && !has_begun) /* the blocks that our hooks saw until mallctl was handed over */
        wp_heap_forget_all();
    has_begun |= types != 0;
    recorded_types = types;
    return 0;
}

static int take_dump(struct wp_buffer *text, struct wp_error *error) {
    char path[64];
    const char *argument = path;
    struct rlimit limit;
    if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur < LARGEST_DUMP)
        return wp_fail(error, EFBIG, "jemalloc's heap dump could raise SIGXFSZ; lift ulimit -f");
    int fd = memfd_create("jemalloc-heap", MFD_CLOEXEC);
    snprintf(path, sizeof path, "/proc/thread-self/fd/%d", fd);
    int code = fd < 0 ? errno : find_mallctl()("prof.dump", NULL, NULL, &argument, sizeof argument);
    int result =
        code ? wp_fail(error, code, "jemalloc could not dump its heap: %s", wp_error_text(code))
             : wp_file_read(path, LARGEST_DUMP, text, error);
    if (fd >= 0)
        close(fd);
    return result;
}

static int by_stack(const void *a, const void *b) {
    uint64_t left = ((const struct totals *)a)->stack, right = ((const struct totals *)b)->stack;
    return (left > right) - (left < right);
}

static const struct totals *find(const totals_list *list, const struct totals *wanted) {
    return list->count ? bsearch(wanted, list->items, list->count, sizeof *wanted, by_stack) : NULL;
}

static wp_handle add_counter(struct copying *copying, const struct wp_jemalloc_stack *stack) {
    struct wp_sampling *sampling = &copying->sampling;
    struct wp_walk *walk = &sampling->walk;
    struct wp_counter_key key = {.group = WP_GROUP_HEAP};
    size_t depth = WP_MIN(stack->depth, (size_t)WP_MAX_DEPTH);
    wp_handle counter;
    wp_sample_begin(sampling, copying->store);
    do {
        for (size_t i = 0; i < depth; i++)
            walk->frames[i] = wp_unwind_data_frame(walk, (uintptr_t)stack->addresses[i]);
        key.stack = wp_store_stack(&sampling->writing, walk->frames, depth);
    } while (!(counter = wp_store_finish(&sampling->writing, key)));
    return counter;
}

static void note_stack(const struct wp_jemalloc_stack *stack, void *context) {
    struct copying *copying = context;
    struct totals totals = {
        .stack = wp_hash_bytes(0, stack->addresses, stack->depth * sizeof *stack->addresses) |
                 UINT64_C(1) << 63};
    const struct totals *before = find(&previous, &totals);
    totals.counter = before && wp_store_has(copying->store, before->counter)
                         ? before->counter
                         : add_counter(copying, stack);
    memcpy(totals.values, stack->values, sizeof totals.values);
    copying->failed |= !wp_vec_push(&copying->now, totals);
}

/* Stacks that differ only in the allocator's frames are one. */
static void combine(totals_list *list) {
    qsort(list->items, list->count, sizeof *list->items, by_stack);
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (!kept || list->items[kept - 1].stack != list->items[i].stack)
            list->items[kept++] = list->items[i];
        else
            for (size_t type = 0; type < WP_TYPE_COUNT; type++)
                list->items[kept - 1].values[type] += list->items[i].values[type];
    }
    list->count = kept;
}

static uint64_t growth(const struct totals *now, const struct totals *before, enum wp_type type) {
    int64_t grown = now->values[type] - (before ? before->values[type] : 0);
    return grown > 0 ? (uint64_t)grown : 0;
}

static uint64_t if_recorded(enum wp_type type, uint64_t value) {
    return recorded_types & (1u << type) ? value : 0;
}

/* Each stack's live heap is one block, with its hash for an address. */
static void publish(struct wp_store *store, const totals_list *now, bool is_baseline) {
    bool keeps_live = recorded_types & WP_INUSE_TYPES;
    for (size_t i = 0; i < now->count; i++) {
        const struct totals *totals = &now->items[i], *before = find(&previous, totals);
        uint64_t objects = growth(totals, before, WP_ALLOC_OBJECTS);
        uint64_t bytes = growth(totals, before, WP_ALLOC_SPACE);
        if (!is_baseline)
            wp_store_count_sum(store, totals->counter, if_recorded(WP_ALLOC_OBJECTS, objects),
                               if_recorded(WP_ALLOC_SPACE, bytes),
                               wp_heap_variances(objects, bytes, store->heap_rate));
        struct wp_live_sample live = {
            .bytes = (uint64_t)totals->values[WP_INUSE_SPACE],
            .objects = (uint32_t)WP_MIN(totals->values[WP_INUSE_OBJECTS], UINT32_MAX),
            .counter = totals->counter,
            .rank = KEPT_WHEN_THINNING,
            .size = 0};
        if (keeps_live)
            wp_live_remove(store, totals->stack, NULL);
        if (keeps_live && live.bytes)
            wp_live_add(store, totals->stack, &live);
    }
    for (size_t i = 0; keeps_live && i < previous.count; i++)
        if (!find(now, &previous.items[i]))
            wp_live_remove(store, previous.items[i].stack, NULL);
}

static int copy(const struct wp_reader_table *module, struct wp_error *error) {
    struct copying *copying = calloc(1, sizeof *copying);
    if (!copying || !wp_vec_reserve(&copying->now, 1)) {
        free(copying);
        return wp_fail(error, ENOMEM, "there is not enough memory");
    }
    struct wp_store *store = copying->store = wp_process->store;
    /* jemalloc counts from its own start, which was before ours, or in our parent. */
    bool is_baseline = previous_pid != store->pid;
    if (is_baseline)
        previous = (totals_list){0};
    struct wp_buffer text = {0};
    int result =
        take_dump(&text, error)
            ?: module->wp_jemalloc_dump_walk(text.data, text.size, note_stack, copying, error);
    if (!result && !copying->failed) {
        combine(&copying->now);
        publish(store, &copying->now, is_baseline);
        totals_list old = previous;
        previous = copying->now;
        previous_pid = store->pid;
        copying->now = old;
        size_t shift = 0, size = sizeof shift;
        if (!find_mallctl()("prof.lg_sample", &shift, &size, NULL, 0) && shift < 32)
            store->heap_rate = 1u << shift;
    }
    wp_buffer_free(&text);
    free(copying->now.items);
    free(copying);
    return result;
}

const struct wp_recorder wp_jemalloc_recorder = {
    .options = (const char *const[]){"heap_rate", NULL},
    .takes = takes,
    .unavailable = unavailable,
    .apply = apply,
    .copy = copy,
};
