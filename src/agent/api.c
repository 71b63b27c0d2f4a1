/* The API's calls that control recording. */
#include <errno.h>
#include <string.h>
#include <wickprof.h>

#include "agent/agent.h"
#include "agent/background.h"
#include "agent/call.h"
#include "agent/link.h"
#include "agent/messages.h"
#include "agent/net_thread.h"
#include "agent/recorders.h"
#include "base/futex.h"
#include "base/sample_types.h"
#include "host/process.h"

static bool is_among(const char *name, const char *list) {
    size_t length = strlen(name);
    for (const char *at = list; (at = strstr(at, name)); at += length)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

static bool is_for_net(const char *name) {
    return !strncmp(name, "http", 4) || !strncmp(name, "push", 4) ||
           is_among(name, " service id_labels ");
}

/* What would go on using the option's old value, or NULL. */
static const char *user_of(const char *name) {
    if (wp_recorders_use(name))
        return "a running type uses it; stop that first";
    if (wp_process->store && is_among(name, " max_memory timestamps "))
        return "it must be set before the first start";
    if (wp_reader_module_is_open() &&
        is_among(name, " symbols debug_dir blocklist max_labels collector_memory "))
        return "it must be set before the first profile is made";
    bool needs_net = is_for_net(name) || !strcmp(name, "interval");
    if ((wp_link.serves || wp_link.pushes) && needs_net)
        return "the collector serves or pushes as the environment said; set it there";
    if (wp_net_thread_is_on() && needs_net)
        return "the endpoints or pushes use it; stop every type first";
    return NULL;
}

static int apply(const struct wp_option *option, const char *value, struct wp_error *error) {
    uint32_t types;
    if (!strcmp(option->name, "types") && *value && wp_types_parse(value, &types, error))
        return -EINVAL;
    wp_lock(&wp_agent.reading_lock);
    int result = wp_option_apply(&wp_agent.options, option, value, error);
    if (!result && wp_agent.running && !strcmp(option->name, "output"))
        result = wp_reader_module_check_outputs(error);
    wp_unlock(&wp_agent.reading_lock);
    wp_agent.signal_was_set |= !result && !strcmp(option->name, "signal");
    return result ?: wp_agent.running ? wp_background_update(error) : 0;
}

static int set(const char *name, const char *value, struct wp_error *error) {
    static struct wp_options before; /* under the control lock */
    const struct wp_option *option = wp_option_find(name, strlen(name), WP_IN_LIBRARY);
    if (!option)
        return wp_options_set(&before, name, value, WP_IN_LIBRARY, error);
    before = wp_agent.options;
    /* A bad value is the greater fault, so it is named first. */
    int result = wp_option_apply(&before, option, value, error);
    const char *user = user_of(option->name);
    if (result || user)
        return result ?: wp_fail(error, EBUSY, "%s cannot change now: %s", option->name, user);
    before = wp_agent.options;
    if ((result = apply(option, value, error))) {
        wp_lock(&wp_agent.reading_lock);
        wp_agent.options = before;
        wp_unlock(&wp_agent.reading_lock);
    }
    return result;
}

int wick_set(const char *name, const char *value) {
    if (!name || !value)
        return wp_call_refuse(EINVAL, "an option needs a name and a value");
    struct wp_call call;
    wp_call_begin(&call);
    int result = wp_agent_init(&call.error);
    if (!result) {
        wp_lock(&wp_agent.control_lock);
        result = set(name, value, &call.error);
        wp_unlock(&wp_agent.control_lock);
    }
    const struct wp_option *option = wp_option_find(name, strlen(name), WP_IN_LIBRARY);
    if (!result && !(option->where & WP_FOR_RECORDER) &&
        !(is_for_net(option->name) && wp_agent.ever))
        wp_agent_take_over_files();
    return wp_call_end(&call, result);
}

static int change(int (*step)(uint32_t types, struct wp_error *error), uint32_t types) {
    if (types & ~WP_EVERY_TYPE)
        return wp_call_refuse(EINVAL, "unknown sample type; use the WICK_ flags of wickprof.h");
    struct wp_call call;
    wp_call_begin(&call);
    return wp_call_end(&call, wp_agent_init(&call.error) ?: step(types, &call.error));
}

int wick_start(uint32_t types) {
    return change(wp_agent_start, types);
}

int wick_stop(uint32_t types) {
    return change(wp_agent_stop, types);
}

static int dump_by_collector(struct wp_error *error) {
    wp_recorders_refresh();
    if (wp_recorders_need_copying())
        wp_reader_module_catch_up(NULL);
    int result = wp_link_await_files(WP_MESSAGE_DUMP, error);
    /* Without it, there is nobody else to write. */
    return result && !error->text[0] ? wp_reader_module_dump(NULL, WP_READ_SCAN, error) : result;
}

int wick_dump(const char *path) {
    if (!wp_agent.ever)
        return wp_call_refuse(ENODATA, "nothing was recorded; call wick_start first");
    struct wp_call call;
    wp_call_begin(&call);
    return wp_call_end(
        &call, !path && wp_background_leave_files_to_collector()
                   ? dump_by_collector(&call.error)
                   : wp_reader_module_dump(path, WP_READ_PATIENTLY | WP_READ_SCAN, &call.error));
}

uint32_t wick_running(void) {
    return wp_agent.running & WP_EVERY_TYPE;
}

const char *wick_version(void) {
    return PACKAGE_VERSION;
}

int wick_stats(struct wick_stats *stats, size_t size) {
    if (!stats)
        return wp_call_refuse(EINVAL, "stats is NULL");
    struct wick_stats now = {.memory_limit = wp_agent.options.max_memory};
    const struct wp_store *store = wp_process_store();
    if (store) {
        now = (struct wick_stats){.dropped_samples = store->dropped,
                                  .truncated_samples = store->truncated,
                                  .overflowed_samples = store->overflowed,
                                  .memory_used = wp_store_memory_used(store),
                                  .memory_limit = store->extents.size};
        for (size_t group = 0; group < WP_GROUPS; group++)
            now.samples += group == WP_GROUP_RESIDENT ? 0 : store->samples[group];
    }
    memset(stats, 0, size);
    memcpy(stats, &now, WP_MIN(size, sizeof now));
    return 0;
}

/* A collector in another process could not call back. */
static int make_profiles_here(bool has_callback) {
    struct wp_call call;
    wp_call_begin(&call);
    if (has_callback)
        wp_agent_take_over_files();
    return wp_call_end(&call, 0);
}

int wick_set_frame_callback(wick_frame_fn *callback, void *user) {
    wp_reader_module_set_frame_callback(callback, user);
    return make_profiles_here(callback);
}

int wick_set_log_callback(wick_log_fn *callback, void *user) {
    wp_messages_set_callback(callback, user);
    return make_profiles_here(callback);
}

int wick_set_mallctl(wick_mallctl_fn *mallctl) {
    struct wp_call call;
    wp_call_begin(&call);
    return wp_call_end(&call,
                       wp_agent_init(&call.error) ?: wp_agent_use_mallctl(mallctl, &call.error));
}
