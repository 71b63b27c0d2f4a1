#include "reader/collect/usage.h"

#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/task_facts.h"

static uint64_t *seen_of(struct wp_store_reader *reader) {
    return reader->figures + WP_FIGURE_USED;
}

static void advance(struct wp_store_reader *reader, const uint64_t used[WP_USAGES]) {
    for (size_t i = 0; i < WP_USAGES && !reader->totals->has_left; i++) {
        uint64_t now = WP_MAX((uint64_t)wp_bounded(used[i]), seen_of(reader)[i]);
        reader->totals->figures[WP_FIGURE_USED + i] += now - seen_of(reader)[i];
        seen_of(reader)[i] = now;
    }
}

/* What a new process used before our library began is within the profile's time too. */
void wp_usage_begin(struct wp_store_reader *reader) {
    const struct wp_store *store = reader->snapshot.store;
    bool is_new = store->is_from_start && reader->totals->has_had_reader;
    for (size_t i = 0; i < reader->totals->readers.count; i++)
        is_new &= reader->totals->readers.items[i]->pid != reader->pid;
    for (size_t i = 0; !is_new && i < WP_USAGES; i++)
        seen_of(reader)[i] = (uint64_t)wp_bounded(store->used_before[i]);
    reader->is_new_process = is_new;
    reader->totals->has_had_reader = true;
}

static uint64_t number_after(const struct wp_buffer *text, const char *key) {
    const char *at = text->size ? strstr(text->data, key) : NULL;
    return at ? strtoull(at + strlen(key), NULL, 10) : 0;
}

static void read_traffic(pid_t pid, uint64_t used[WP_USAGES]) {
    char path[48];
    struct wp_buffer text = {0};
    snprintf(path, sizeof path, "/proc/%d/io", (int)pid);
    wp_file_read(path, 4096, &text, NULL);
    used[WP_USED_READ_BYTES] = number_after(&text, "\nread_bytes:");
    used[WP_USED_WRITTEN_BYTES] = number_after(&text, "\nwrite_bytes:");
    wp_buffer_free(&text);
}

void wp_usage_look(struct wp_store_reader *reader) {
    const struct wp_store *store = reader->snapshot.store;
    uint64_t used[WP_USAGES] = {0};
    struct wp_task_facts facts;
    if (store->ending != WP_RUNNING) {
        for (size_t i = 0; i < WP_USAGES; i++)
            used[i] = store->used_at_end[i];
    } else if (wp_process_facts(reader->pid, &facts)) {
        used[WP_USED_USER] = facts.cpu_time - facts.kernel_time;
        used[WP_USED_KERNEL] = facts.kernel_time;
        used[WP_USED_MINOR_FAULTS] = facts.minor_faults;
        used[WP_USED_MAJOR_FAULTS] = facts.major_faults;
        if (!facts.reaped_faults) /* or the file has its children's traffic too */
            read_traffic(reader->pid, used);
    }
    advance(reader, used);
}

/* One that was killed has run on since the last look, as far as its samples show. */
void wp_usage_end(struct wp_store_reader *reader) {
    const struct wp_store *store = reader->snapshot.store;
    if (store->ending != WP_RUNNING) {
        wp_usage_look(reader);
        return;
    }
    uint64_t used[WP_USAGES] = {0};
    uint64_t sampled = store->cpu_origin + store->cpu_counted,
             kernel = seen_of(reader)[WP_USED_KERNEL];
    used[WP_USED_USER] = store->cpu_origin ? sampled - WP_MIN(sampled, kernel) : 0;
    advance(reader, used);
}
