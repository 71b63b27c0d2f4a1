/* Profiles from copies of the stores in processes' own memory, where no collector answers. */
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>

#include "cli/common/processes.h"
#include "cli/remote/remote_source.h"
#include "cli/remote/remote_store.h"
#include "reader/collect/collector.h"
#include "store/layout.h"

struct copy {
    struct wp_remote_store store;
    struct wp_store_reader *reader;
    uint32_t children_seen;
};

struct reading {
    struct wp_remote_source remote;
    struct wp_collector *collector;
    WP_VEC(struct copy) copies; /* the first is of the process that was asked for */
};

static struct wp_source *inner(struct wp_source *source) {
    return wp_collector_source(((struct reading *)source)->collector);
}

static void pass_types(struct wp_source *source, uint32_t *ever, uint32_t *running) {
    inner(source)->types(inner(source), ever, running);
}

static bool pass_name(struct wp_source *source, uint64_t address, struct wp_buffer *name) {
    return inner(source)->name_address(inner(source), address, name);
}

static int add(struct reading *reading, pid_t pid, struct wp_error *error) {
    struct copy copy = {0};
    if (!wp_vec_reserve(&reading->copies, 1))
        return wp_fail(error, ENOMEM, "there is not enough memory");
    int result = wp_remote_store_open(&copy.store, pid, error)
                     ?: wp_collector_add(reading->collector, copy.store.mirror, copy.store.size,
                                         pid, -1, &copy.reader, error);
    if (result) {
        wp_remote_store_close(&copy.store);
    } else {
        copy.children_seen = ((const struct wp_store *)copy.store.mirror)->children_started;
        reading->copies.items[reading->copies.count++] = copy;
    }
    return result;
}

static bool is_known(const struct reading *reading, pid_t pid) {
    for (size_t i = 0; i < reading->copies.count; i++)
        if (reading->copies.items[i].store.pid == pid)
            return true;
    return false;
}

static uint64_t add_descendants(struct reading *reading) {
    uint64_t found = 0;
    DIR *all = opendir("/proc");
    for (const struct dirent *entry; all && (entry = readdir(all));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        found += pid > 0 && !is_known(reading, pid) &&
                 wp_process_descends_from(pid, reading->copies.items[0].store.pid) &&
                 !add(reading, pid, &(struct wp_error){0});
    }
    if (all)
        closedir(all);
    return found;
}

static int update(struct reading *reading, struct wp_error *error) {
    uint64_t started = 0;
    for (size_t i = reading->copies.count; i--;) {
        struct copy *copy = &reading->copies.items[i];
        int result = wp_remote_store_update(&copy->store, error);
        if (result && !i)
            return result;
        uint32_t children = ((const struct wp_store *)copy->store.mirror)->children_started;
        started += children - WP_MIN(children, copy->children_seen);
        copy->children_seen = children;
        if (result) {
            wp_collector_end(reading->collector, copy->reader, NULL);
            wp_remote_store_close(&copy->store);
            *copy = reading->copies.items[--reading->copies.count];
        }
    }
    uint64_t found = add_descendants(reading);
    if (started > found)
        wp_collector_count_missing(reading->collector, started - found,
                                   "with no collector, only children that are alive can be read; "
                                   "start the program under `wickprof run`");
    return 0;
}

static int read_profile(struct wp_source *source, struct wp_cursor *cursor, uint32_t types,
                        struct wp_profile **profile, struct wp_error *error) {
    return update((struct reading *)source, error)
               ?: inner(source)->read(inner(source), cursor, types, profile, error);
}

static void close_reading(struct wp_remote_source *remote) {
    struct reading *reading = (struct reading *)remote;
    wp_collector_free(reading->collector);
    for (size_t i = 0; i < reading->copies.count; i++)
        wp_remote_store_close(&reading->copies.items[i].store);
    free(reading->copies.items);
    free(reading);
}

int wp_read_memory(pid_t pid, const struct wp_options *options, struct wp_remote_source **remote,
                   struct wp_error *error) {
    struct reading *reading = malloc(sizeof *reading);
    if (!reading)
        return wp_fail(error, ENOMEM, "there is not enough memory");
    *reading = (struct reading){{{pass_types, read_profile, pass_name}, close_reading},
                                .collector = wp_collector_new(options, WP_SYMBOLS_FULL, NULL)};
    int result = reading->collector ? add(reading, pid, error)
                                    : wp_fail(error, ENOMEM, "there is not enough memory");
    if (result)
        close_reading(&reading->remote);
    else
        *remote = &reading->remote;
    return result;
}
