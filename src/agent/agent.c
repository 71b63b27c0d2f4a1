/* The library's life: loading, starting and stopping, forks, and the end of the process. */
#include "agent/agent.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "agent/call.h"
#include "agent/environment.h"
#include "agent/jemalloc.h"
#include "agent/messages.h"
#include "agent/recorders.h"
#include "agent/services.h"
#include "agent/serving.h"
#include "agent/worker.h"
#include "base/futex.h"
#include "base/sample_types.h"
#include "heap/heap.h"
#include "host/labels.h"
#include "host/modules.h"
#include "host/process.h"
#include "wall/wall.h"

struct wp_agent wp_agent;

static void forked(void) {
    wp_reading_forked();
    wp_agent.control_lock = wp_agent.reading_lock = 0;
    wp_agent.is_child = true;
    wp_messages_forked();
    wp_serving_forked();
    wp_worker_forked();
    wp_recorders_forked();
}

/* Runs a step for an event of the host's, which has no way to hear of a failure. */
static void in_background(int (*step)(struct wp_error *error)) {
    if (!wp_agent.ever || wp_tls.inside)
        return;
    struct wp_call call;
    wp_call_begin(&call);
    wp_lock(&wp_agent.control_lock);
    if (step(&call.error))
        wp_log(WP_LOG_ERROR, "%s", call.error.text);
    wp_unlock(&wp_agent.control_lock);
    wp_call_end(&call, 0);
}

static int resume(struct wp_error *error) {
    wp_recorders_resume();
    if (wp_jemalloc_is_recording())
        wp_reading_catch_up(NULL);
    return wp_process->store ? wp_services_update(error) : 0;
}

static void fork_finished(void) {
    in_background(resume);
}

static int end_our_threads(struct wp_error *error) {
    (void)error;
    wp_services_stop();
    return wp_wall_configure(0, 0);
}

static void host_threads_gone(void) {
    in_background(end_our_threads);
}

static int keep_files(struct wp_error *error) {
    (void)error;
    wp_reading_keep_files();
    return 0;
}

static void losing_access(void) {
    if (wp_services_write_files())
        in_background(keep_files);
}

static int read_environment(struct wp_error *error) {
    wp_options_init(&wp_agent.options);
    const char *path = wp_executable_path(), *name = program_invocation_short_name;
    if (!name || !*name)
        name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    snprintf(wp_agent.program, sizeof wp_agent.program, "%s", name);
    if (getauxval(AT_SECURE))
        return 0;
    wp_agent.has_collector =
        wp_collector_address_parse(wp_environment(WP_COLLECTOR_VARIABLE), &wp_agent.collector);
    wp_agent.signal_was_set = wp_environment("WICKPROF_SIGNAL");
    return wp_options_read_environment(&wp_agent.options, error);
}

static int initialize(struct wp_error *error) {
    wp_log_set_sink(wp_messages_hold);
    int result = wp_host_init() ? read_environment(error)
                                : wp_fail(error, ENOMEM, "there is not enough memory to start");
    wp_label_limit = (uint32_t)wp_agent.options.max_labels;
    wp_heap_redirect();
    return result;
}

int wp_agent_init(struct wp_error *error) {
    static _Atomic bool done;
    static int result;
    static struct wp_error failure;
    if (!done) { /* in a constructor, or in a thread that an earlier one started */
        /* First, so that a child forked meanwhile gets its lock back. */
        wp_process_events =
            (struct wp_process_events){forked, fork_finished, host_threads_gone, losing_access};
        wp_lock(&wp_agent.control_lock);
        if (!done)
            result = initialize(&failure);
        done = true;
        wp_unlock(&wp_agent.control_lock);
    }
    if (result)
        *error = failure;
    return result;
}

static int check_outputs(struct wp_error *error) {
    if (!wp_agent.directory[0] && !getcwd(wp_agent.directory, sizeof wp_agent.directory))
        wp_agent.directory[0] = '\0';
    if (!wp_services_write_files())
        return 0;
    wp_lock(&wp_agent.reading_lock);
    int result = wp_reading_check_outputs(error);
    wp_unlock(&wp_agent.reading_lock);
    return result;
}

static int switch_to(uint32_t types, struct wp_error *error) {
    uint32_t before = wp_agent.running, ever = wp_agent.ever;
    if (wp_jemalloc_is_recording())
        wp_reading_catch_up(NULL);
    int result = wp_recorders_switch(types, error);
    /* Open the reader now, so that it maps the program's files while they are the right ones. */
    if (!result && ((!ever && wp_services_write_files()) || wp_jemalloc_is_recording()))
        result = wp_reading_catch_up(error);
    if (result || (result = wp_services_update(error))) {
        wp_recorders_switch(before, NULL);
        wp_agent.ever = ever;
        if (wp_process->store)
            wp_process->store->types_ever = ever;
        wp_agent.started_itself &= ever != 0;
        wp_services_update(NULL);
    }
    return result;
}

static int chosen_types(uint32_t *types, struct wp_error *error) {
    if (*types)
        return 0;
    *types = WICK_DEFAULT;
    return wp_agent.options.types[0] ? wp_types_parse(wp_agent.options.types, types, error) : 0;
}

static int start(uint32_t types, struct wp_error *error) {
    char names[256];
    int result = chosen_types(&types, error);
    if (result)
        return result;
    if (types & wp_agent.running)
        return wp_fail(error, EALREADY, "%s is running already",
                       wp_types_format(types & wp_agent.running, names, sizeof names));
    if (wp_recorders_unavailable(types, error))
        return -ENOTSUP;
    result = wp_agent.running ? 0 : check_outputs(error);
    return result ?: switch_to(wp_agent.running | types, error);
}

int wp_agent_start(uint32_t types, struct wp_error *error) {
    wp_lock(&wp_agent.control_lock);
    int result = start(types, error);
    wp_unlock(&wp_agent.control_lock);
    return result;
}

int wp_agent_stop(uint32_t types, struct wp_error *error) {
    wp_lock(&wp_agent.control_lock);
    int result = types & wp_agent.running
                     ? switch_to(wp_agent.running & ~types, error)
                     : wp_fail(error, EALREADY, "none of these types is running");
    wp_unlock(&wp_agent.control_lock);
    return result;
}

int wp_agent_use_mallctl(wick_mallctl_fn *mallctl, struct wp_error *error) {
    wp_lock(&wp_agent.control_lock);
    /* Types that started by themselves, or could not, did so before the host could call this. */
    uint32_t wanted = 0;
    if (wp_agent.started_itself)
        chosen_types(&wanted, NULL);
    wanted = (wanted | wp_agent.running) & WICK_HEAP;
    if (wp_jemalloc_is_recording())
        switch_to(wp_agent.running & ~WICK_HEAP, NULL);
    wp_jemalloc_set_mallctl(mallctl);
    struct wp_error why;
    uint32_t unavailable = wp_recorders_unavailable(wanted, &why);
    int result = wanted ? switch_to((wp_agent.running | wanted) & ~unavailable, error) : 0;
    if (unavailable && wp_process->store)
        wp_store_note(wp_process->store, why.text);
    wp_unlock(&wp_agent.control_lock);
    return result;
}

/* Starts what can work, and says what cannot. */
static int start_by_itself(struct wp_error *error) {
    uint32_t types = 0;
    int result = wp_agent_init(error) ?: chosen_types(&types, error);
    if (result)
        return result;
    struct wp_error why;
    uint32_t unavailable = wp_recorders_unavailable(types, &why);
    wp_lock(&wp_agent.control_lock);
    wp_agent.started_itself = true;
    wp_agent.is_child = !wp_agent.has_collector && wp_environment_inherited();
    types &= ~(unavailable | wp_agent.running);
    if (types && (result = start(types, error)))
        wp_agent.started_itself = false;
    wp_unlock(&wp_agent.control_lock);
    if (result || !unavailable)
        return result;
    if (wp_process->store)
        wp_store_note(wp_process->store, why.text);
    if (!wp_process->store || !wp_agent.has_collector)
        wp_log(WP_LOG_WARNING, "%s", why.text);
    return 0;
}

__attribute__((constructor)) static void loaded(void) {
    struct wp_call call;
    wp_call_begin(&call);
    wp_agent_init(&call.error);
    if (wp_environment_starts_us() && start_by_itself(&call.error))
        wp_log(WP_LOG_ERROR, "%s; %s runs unprofiled", call.error.text, wp_agent.program);
    wp_call_end(&call, 0);
}

static int finish(struct wp_error *error) {
    if (wp_jemalloc_is_recording())
        wp_reading_catch_up(NULL);
    wp_serving_stop();
    if (!wp_services_write_files() || wp_worker_write_last_dump())
        return 0;
    return wp_reading_dump(NULL, error);
}

__attribute__((destructor)) static void exiting(void) {
    struct wp_store *store = wp_process_borrowed() ? NULL : wp_process_store();
    if (!store)
        return;
    store->ending = WP_EXITING;
    if (wp_services_write_files() || wp_serving_is_on() || wp_jemalloc_is_recording())
        in_background(finish);
}
