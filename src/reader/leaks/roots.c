#include "reader/leaks/roots.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { RED_ZONE = 128, WORD = sizeof(uintptr_t) };

#ifdef __aarch64__

/* The thread pointer is just past the record, whose size depends on glibc's release. */
enum { RECORD_SEARCHED = 16 << 10, RECORD_ALIGNMENT = 16, FARTHEST_THREAD_POINTER = 4096 };

/* It points to its own first block of thread-specific data, from just after that. */
static bool is_record(struct wp_leak_scan *scan, uint64_t address, uint64_t end) {
    enum { BLOCK = 0x110, BLOCK_SIZE = 512 };
    return address + BLOCK + BLOCK_SIZE < end &&
           wp_leak_scan_word(scan, address + BLOCK + BLOCK_SIZE) == address + BLOCK;
}

#else

enum { RECORD_SEARCHED = WP_SCAN_PAGE, RECORD_ALIGNMENT = 64, FARTHEST_THREAD_POINTER = 0 };

/* On x86-64 it begins with its own address. */
static bool is_record(struct wp_leak_scan *scan, uint64_t address, uint64_t end) {
    enum { SELF = 2 * WORD };
    return address + SELF < end && wp_leak_scan_word(scan, address) == address &&
           wp_leak_scan_word(scan, address + SELF) == address;
}

#endif

/* glibc keeps a thread's record at the top of its stack, with the stack's start and size in it.
 * Returns the part of the area below the record, or an empty one. */
static struct wp_block find_thread_stack(struct wp_leak_scan *scan, const struct wp_area *area) {
    uint64_t record = area->end - WP_MIN(area->end - area->start, (uint64_t)RECORD_SEARCHED);
    for (record = wp_leak_scan_next_written(scan, record, area->end); record < area->end;
         record += RECORD_ALIGNMENT) {
        if (!is_record(scan, record, area->end))
            continue;
        for (uint64_t at = record; at + WORD < area->end; at += WORD) {
            uint64_t start = wp_leak_scan_word(scan, at);
            if (start && start < record && start % WP_SCAN_PAGE == 0 &&
                start + wp_leak_scan_word(scan, at + WORD) == area->end)
                return (struct wp_block){WP_MAX(start, area->start), record};
        }
    }
    return (struct wp_block){0};
}

/* The end of the part that is not in use. A thread that is on another stack may come back to any.
 */
static uint64_t dead_until(const struct wp_pause *pause, struct wp_block stack, bool is_first) {
    uint64_t end = is_first ? 0 : stack.end;
    for (size_t i = 0; i < pause->threads.count; i++) {
        const struct wp_paused_thread *thread = &pause->threads.items[i];
        bool is_on_it = thread->stack - stack.start < stack.end - stack.start;
        if (is_first ? thread->tid == pause->pid
                     : thread->record - stack.end <= FARTHEST_THREAD_POINTER)
            end = is_on_it ? thread->stack - RED_ZONE : 0;
        else if (is_on_it || (!is_first && !thread->record))
            return 0;
    }
    return end;
}

/* A signal stack keeps the registers of the last CPU sample. It is known by that signal's frame,
 * near its top, which names its start and size. Returns its end if no thread is on it, or else 0.
 */
static uint64_t idle_signal_stack(struct wp_leak_scan *scan, const struct wp_pause *pause,
                                  const struct wp_area *area) {
    enum { DEEPEST = 32 << 10, LARGEST = 1 << 20 };
    uint64_t limit = WP_MIN(area->end, area->start + LARGEST), end = 0;
    uint64_t at = wp_leak_scan_next_written(scan, area->start, limit);
    for (limit = WP_MIN(limit, at + DEEPEST);
         !end && (at = wp_leak_scan_next_written(scan, at, limit)) < limit; at += WORD) {
        stack_t named;
        wp_leak_scan_read(scan, at, &named, sizeof named);
        uint64_t top = area->start + named.ss_size;
        if ((uintptr_t)named.ss_sp == area->start && top - at < DEEPEST && top <= area->end &&
            !named.ss_flags &&
            wp_leak_scan_word(scan, at - 2 * (uint64_t)WORD) < 8) /* the context's flags */
            end = top;
    }
    for (size_t i = 0; end && i < pause->threads.count; i++)
        if (pause->threads.items[i].stack - area->start < end - area->start)
            return 0;
    return end;
}

void wp_roots_add_dead_stacks(struct wp_leak_scan *scan, const struct wp_pause *pause,
                              struct wp_spans *spans) {
    for (size_t i = 0; i < scan->map.areas.count; i++) {
        const struct wp_area *area = &scan->map.areas.items[i];
        if (!wp_area_is_anonymous(area))
            continue;
        bool is_first = !strcmp(area->name, "[stack]");
        struct wp_block stack =
            is_first ? (struct wp_block){area->start, area->end} : find_thread_stack(scan, area);
        uint64_t end = stack.start ? dead_until(pause, stack, is_first) : 0;
        if (!stack.start && i && !area[-1].is_readable && area[-1].end == area->start) {
            stack.start = area->start;
            end = idle_signal_stack(scan, pause, area);
        }
        if (end > stack.start)
            wp_leak_scan_push(scan, &spans->all,
                              (struct wp_heap_span){
                                  .start = stack.start, .end = end, .kind = WP_SPAN_DEAD_STACK});
    }
}

static void mark_from_threads(struct wp_marking *marking, const struct wp_pause *pause) {
    for (size_t i = 0; i < pause->threads.count; i++) {
        const struct wp_paused_thread *thread = &pause->threads.items[i];
        char registers[WP_MOST_REGISTER_BYTES];
        size_t size = wp_pause_registers(thread, registers);
        wp_mark_from_bytes(marking, registers, size,
                           thread->is_in_call ? WP_ROOT_PLAIN : WP_ROOT_IN_USE);
        if (!thread->is_in_call)
            wp_mark_from_range(
                marking, (struct wp_block){thread->stack - RED_ZONE, thread->stack + WP_SCAN_PAGE},
                WP_ROOT_IN_USE);
    }
}

static bool is_of_c_library(const struct wp_area *area) {
    const char *name = strrchr(area->name, '/');
    return name && (!strncmp(name, "/libc.so", 8) || !strncmp(name, "/libc-2.", 8));
}

static void mark_from_memory(struct wp_marking *marking) {
    const struct wp_memory_map *map = &marking->scan->map;
    const struct wp_spans *spans = marking->spans;
    for (size_t i = 0, next = 0; i < map->areas.count; i++) {
        const struct wp_area *area = &map->areas.items[i];
        enum wp_root_kind kind = is_of_c_library(area) ? WP_ROOT_C_LIBRARY : WP_ROOT_PLAIN;
        for (uint64_t at = area->start; at < area->end;) {
            while (next < spans->all.count && spans->all.items[next].end <= at)
                next++;
            const struct wp_heap_span *span =
                next < spans->all.count ? &spans->all.items[next] : NULL;
            uint64_t end = span ? WP_MIN(span->start, area->end) : area->end;
            if (at < end)
                wp_mark_from_range(marking, (struct wp_block){at, end}, kind);
            at = end < area->end ? span->end : end;
        }
    }
}

/* In lines that begin with `key`, a hexadecimal number follows `before`. */
static void mark_from_file(struct wp_marking *marking, const char *path, const char *key,
                           const char *before) {
    FILE *file = fopen(path, "re");
    for (char line[256]; file && fgets(line, sizeof line, file);) {
        const char *at = strncmp(line, key, strlen(key)) ? NULL : strstr(line, before);
        uint64_t value = at ? strtoull(at + strlen(before), NULL, 16) : 0;
        wp_mark_from_bytes(marking, &value, sizeof value, WP_ROOT_PLAIN);
    }
    if (file)
        fclose(file);
}

/* An epoll set and a timer give back a word that the program may keep nowhere else. */
static void mark_from_kernel(struct wp_marking *marking) {
    char folder[64], path[sizeof folder + NAME_MAX + 8];
    wp_process_memory_file(marking->scan->pid, "timers", folder);
    mark_from_file(marking, folder, "signal:", "/");
    wp_process_memory_file(marking->scan->pid, "fd", folder);
    DIR *all = opendir(folder);
    for (const struct dirent *entry; all && (entry = readdir(all));) {
        char link[32] = "";
        if (readlinkat(dirfd(all), entry->d_name, link, sizeof link - 1) < 0 ||
            strcmp(link, "anon_inode:[eventpoll]") != 0)
            continue;
        snprintf(path, sizeof path, "%sinfo/%s", folder, entry->d_name);
        mark_from_file(marking, path, "tfd:", "data:");
    }
    if (all)
        closedir(all);
    else
        marking->scan->problem = marking->scan->problem ?: errno;
}

void wp_roots_mark(struct wp_marking *marking, const struct wp_pause *pause) {
    mark_from_threads(marking, pause);
    mark_from_memory(marking);
    if (marking->cleared < marking->scan->samples.count)
        mark_from_kernel(marking);
}
