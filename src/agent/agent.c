/* The library's life: loading, starting and stopping, and forks. */
#include "agent/agent.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "agent/background.h"
#include "agent/call.h"
#include "agent/dump_thread.h"
#include "agent/ending.h"
#include "agent/environment.h"
#include "agent/jemalloc.h"
#include "agent/joining.h"
#include "agent/link.h"
#include "agent/messages.h"
#include "agent/net_thread.h"
#include "agent/recorders.h"
#include "agent/visit.h"
#include "base/futex.h"
#include "base/sample_types.h"
#include "hook/dynamic.h"
#include "host/labels.h"
#include "host/modules.h"
#include "host/process.h"

static bool is_loaded_for_visit;

static void forked(void) {
    wp_reader_module_forked();
    wp_agent.control_lock = wp_agent.reading_lock = 0;
    wp_agent.is_child = true;
    wp_messages_forked();
    wp_net_thread_forked();
    wp_dump_thread_forked();
    wp_visit_forked();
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
    wp_visit_resume();
    wp_recorders_resume();
    if (wp_recorders_need_copying())
        wp_reader_module_catch_up(NULL);
    return wp_process->store ? wp_background_update(error) : 0;
}

static void start_threads(void) {
    in_background(resume);
}

static int end_our_threads(struct wp_error *error) {
    (void)error;
    wp_visit_pause();
    wp_background_stop();
    wp_recorders_pause();
    return 0;
}

static void stop_threads(void) {
    in_background(end_our_threads);
}

static int keep_files(struct wp_error *error) {
    (void)error;
    wp_reader_module_keep_files();
    return 0;
}

static void losing_access(void) {
    if (wp_background_write_files())
        in_background(keep_files);
}

static int dump_while_we_can(struct wp_error *error) {
    if (wp_background_write_files() || wp_recorders_have_threads())
        wp_store_note(wp_process->store,
                      "a process installed a seccomp filter that forbids threads of ours, which "
                      "ended its wall and threads types and any files that it wrote itself.");
    return wp_background_write_files() ? wp_reader_module_dump_last(error) : 0;
}

static int stop_recording(struct wp_error *error) {
    wp_store_note(wp_process->store,
                  "recording ended early in a process whose seccomp filter forbids returning from "
                  "a signal handler, or allows almost nothing.");
    return wp_recorders_switch(0, error);
}

static int end_visit(struct wp_error *error) {
    (void)error;
    wp_visit_pause();
    wp_visit_end();
    return 0;
}

static void entering_sandbox(struct wp_sandbox_effects effects) {
    if (effects.ends_threads || effects.ends_sampling)
        in_background(end_visit);
    if (effects.ends_threads && wp_process->store && wp_sandbox_allows_ordinary_code()) {
        in_background(dump_while_we_can);
        stop_threads();
    }
    if (effects.ends_sampling && wp_process->store)
        in_background(stop_recording);
}

static int read_environment(struct wp_error *error) {
    wp_options_init_zeroed(&wp_agent.options);
    const char *path = wp_executable_path(), *name = program_invocation_short_name;
    if (!name || !*name)
        name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    snprintf(wp_agent.program, sizeof wp_agent.program, "%s", name);
    if (getauxval(AT_SECURE) || is_loaded_for_visit)
        return 0;
    wp_agent.signal_was_set = wp_environment("WICKPROF_SIGNAL");
    return wp_options_read_environment(&wp_agent.options, error);
}

static int initialize(struct wp_error *error) {
    wp_log_set_sink(wp_messages_hold);
    int result = wp_host_init() ? read_environment(error)
                                : wp_fail(error, ENOMEM, "there is not enough memory to start");
    wp_recorders_load();
    return result;
}

int wp_agent_init(struct wp_error *error) {
    static _Atomic bool done;
    static int result;
    static struct wp_error failure;
    if (!done) { /* in a constructor, or in a thread that an earlier one started */
        /* First, so that a child forked meanwhile gets its lock back. */
        wp_process_events =
            (struct wp_process_events){forked,        stop_threads,     start_threads,
                                       losing_access, entering_sandbox, wp_ending_at_once};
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
    wp_environment_note_folder();
    if (!wp_background_write_files())
        return 0;
    if (!wp_sandbox_allows_ordinary_code())
        return wp_fail(error, EPERM, "a seccomp filter forbids what writing a profile takes");
    wp_lock(&wp_agent.reading_lock);
    int result = wp_reader_module_check_outputs(error);
    wp_unlock(&wp_agent.reading_lock);
    return result;
}

static int switch_to(uint32_t types, struct wp_error *error) {
    uint32_t before = wp_agent.running, ever = wp_agent.ever;
    if (wp_recorders_need_copying())
        wp_reader_module_catch_up(NULL);
    int result = wp_recorders_switch(types, error);
    result = result ?: wp_background_update(error);
    /* Open the reader now, so that it maps the program's files while they are the right ones. */
    if (!result && ((!ever && wp_background_write_files()) || wp_recorders_need_copying()) &&
        wp_sandbox_allows_ordinary_code())
        result = wp_reader_module_catch_up(error);
    if (result) {
        wp_recorders_switch(before, NULL);
        wp_agent.ever = ever;
        if (wp_process->store)
            wp_process->store->types_ever = ever;
        wp_agent.started_itself &= ever != 0;
        wp_background_update(NULL);
    }
    return result;
}

static int chosen_types(uint32_t *types, struct wp_error *error) {
    if (*types)
        return 0;
    *types = WP_DEFAULT_TYPES;
    return wp_agent.options.types[0] ? wp_types_parse(wp_agent.options.types, types, error) : 0;
}

static int start(uint32_t types, struct wp_error *error) {
    char names[256];
    uint32_t implied = types ? 0 : wp_types_implied(wp_agent.options.types);
    int result = chosen_types(&types, error);
    if (result)
        return result;
    types &= ~implied;
    if (types & wp_agent.running)
        return wp_fail(error, EALREADY, "%s is running already",
                       wp_types_format(types & wp_agent.running, names, sizeof names));
    if (wp_recorders_unavailable(types, true, error))
        return -ENOTSUP;
    result = wp_agent.running ? 0 : check_outputs(error);
    return result ?: switch_to(wp_agent.running | types, error);
}

void wp_agent_take_over_files(void) {
    struct wp_error error;
    wp_lock(&wp_agent.control_lock);
    bool was_left = wp_background_leave_files_to_collector();
    wp_agent.has_own_files = true;
    if (was_left && wp_process->store) {
        wp_process->store->writes_own_files = true;
        if (check_outputs(&error) || wp_background_update(&error))
            wp_log(WP_LOG_ERROR, "%s", error.text);
    }
    wp_unlock(&wp_agent.control_lock);
}

int wp_agent_start(uint32_t types, struct wp_error *error) {
    wp_lock(&wp_agent.control_lock);
    int result = start(types, error);
    wp_unlock(&wp_agent.control_lock);
    return result;
}

int wp_agent_stop(uint32_t types, struct wp_error *error) {
    wp_lock(&wp_agent.control_lock);
    /* resident_space runs even where the inuse types cannot, and must not outlast WICK_DEFAULT. */
    if ((types & wp_agent.running) && (types & WP_INUSE_TYPES) &&
        !(wp_agent.running & ~types & WP_INUSE_TYPES))
        types |= WP_BLOCK_FOLLOWERS;
    if (types & wp_agent.running & (WICK_MUTEX | WICK_BLOCK))
        types |= (wp_agent.running & ~types & WICK_BLOCK ? 0 : WICK_WAKE) |
                 (wp_agent.running & ~types & (WICK_MUTEX | WICK_BLOCK) ? 0 : WICK_OPEN_WAITS);
    if (types & (WICK_WALL | (wp_agent.running & WICK_CPU)))
        types |= WP_WALL_OUTSIDE;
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
    if (wp_recorders_need_copying())
        switch_to(wp_agent.running & ~WICK_HEAP, NULL);
    if (wp_agent.running & WP_BLOCK_FOLLOWERS & ~WICK_RESIDENT_SPACE)
        switch_to(wp_agent.running & (~WP_BLOCK_FOLLOWERS | WICK_RESIDENT_SPACE), NULL);
    wp_jemalloc_set_mallctl(mallctl);
    struct wp_error why;
    uint32_t unavailable = wp_recorders_unavailable(wanted, true, &why);
    int result = wanted ? switch_to((wp_agent.running | wanted) & ~unavailable, error) : 0;
    if (unavailable && wp_process->store)
        wp_store_note(wp_process->store, why.text);
    wp_unlock(&wp_agent.control_lock);
    return result;
}

int wp_agent_usable_types(uint32_t *types, struct wp_error *why, struct wp_error *error) {
    *types = 0;
    why->text[0] = '\0';
    int result = chosen_types(types, error);
    if (result)
        return result;
    uint32_t implied = *types & wp_types_implied(wp_agent.options.types);
    if (implied & WICK_WALL) {
        *types ^= WICK_WALL | WP_WALL_OUTSIDE;
        implied ^= WICK_WALL | WP_WALL_OUTSIDE;
    }
    *types &= ~wp_recorders_unavailable(implied, false, NULL); /* nobody asked, so without a word */
    *types &= ~wp_recorders_unavailable(*types, wp_agent.options.types[0], why);
    return 0;
}

/* Starts what can work, and says what cannot. */
static int start_by_itself(struct wp_error *error) {
    uint32_t types;
    struct wp_error why;
    int result = wp_agent_init(error) ?: wp_agent_usable_types(&types, &why, error);
    if (result)
        return result;
    wp_lock(&wp_agent.control_lock);
    wp_agent.started_itself = true;
    wp_agent.is_from_start = !wp_dynamic_rival("mremap");
    const char *obstacle = NULL;
    types &= ~wp_agent.running;
    result = wp_join_collector(&obstacle, error);
    types &= wp_link.kind ? ~0u : ~WP_WALL_OUTSIDE;
    if ((result = result ?: types ? start(types, error) : 0)) {
        wp_agent.started_itself = false;
        wp_link = (struct wp_link){0};
    }
    wp_link_close();
    wp_unlock(&wp_agent.control_lock);
    if (wp_link.kind)
        wp_ending_prepare();
    if (!result && obstacle)
        wp_log(WP_LOG_WARNING,
               "no collector can run here, because %s; %s makes its profile itself, on a thread of "
               "ours, and loses it at an exec, an _exit or a kill",
               obstacle, wp_agent.program);
    if (result || !why.text[0])
        return result;
    if (wp_process->store)
        wp_store_note(wp_process->store, why.text);
    if (!wp_process->store || wp_link.kind != WP_LINK_RUN)
        wp_log(WP_LOG_WARNING, "%s", why.text);
    return 0;
}

__attribute__((constructor)) static void loaded(void) {
    if (!wp_dynamic_has_our_libc() || (is_loaded_for_visit = wp_visit_is_cause_of_loading()))
        return;
    struct wp_call call;
    wp_call_begin(&call);
    wp_agent_init(&call.error);
    if (wp_environment_starts_us() && start_by_itself(&call.error))
        wp_log(WP_LOG_ERROR, "%s; %s runs unprofiled", call.error.text, wp_agent.program);
    wp_call_end(&call, 0);
}
