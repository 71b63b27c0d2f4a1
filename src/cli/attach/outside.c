#include "cli/attach/outside.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/pages.h"
#include "base/task_facts.h"
#include "reader/collect/collector.h"
#include "reader/view/view.h"
#include "store/writer.h"

/* With no samples in its store, a process's pages are divided by their mappings alone. */
static struct wp_store *empty_store(void *pages, pid_t pid) {
    struct wp_task_facts facts;
    struct wp_store *store = wp_store_format(pages, WP_STORE_MIN_SIZE, 0);
    wp_process_facts(pid, &facts);
    memcpy(store->program, facts.name, sizeof facts.name);
    store->pid = pid;
    store->start_time = wp_clock(CLOCK_REALTIME);
    store->types_ever = store->types_running = WICK_RESIDENT_SPACE;
    store->is_from_start = true;
    return store;
}

static void print(struct wp_profile *profile) {
    struct wp_buffer text = {0};
    struct wp_options options;
    wp_options_init(&options);
    profile->time_nanos = profile->duration_nanos = 0; /* it is no recording */
    if (!wp_view_report(profile, &options, STDERR_FILENO, &text, &(struct wp_error){0}))
        wp_write_all(STDERR_FILENO, text.data, text.size);
    wp_buffer_free(&text);
}

void wp_print_resident_size(pid_t pid, const struct wp_options *options) {
    void *pages = wp_pages_private(NULL, WP_STORE_MIN_SIZE);
    if (!pages)
        return;
    struct wp_collector *collector = wp_collector_new(options, WP_SYMBOLS_NONE, NULL);
    struct wp_store_reader *reader;
    struct wp_profile *profile = NULL;
    struct wp_error error;
    if (collector &&
        !wp_collector_add(collector, empty_store(pages, pid), WP_STORE_MIN_SIZE, pid, -1, &reader,
                          &error) &&
        !wp_collector_read(collector, (struct wp_process_choice){0}, NULL, WICK_RESIDENT_SPACE,
                           &profile, &error) &&
        profile->samples.count)
        print(profile);
    wp_profile_free(profile);
    wp_collector_free(collector);
    wp_pages_free(pages, WP_STORE_MIN_SIZE);
}
