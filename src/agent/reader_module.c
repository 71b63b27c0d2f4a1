#include "agent/reader_module.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/link.h"
#include "agent/messages.h"
#include "agent/recorders.h"
#include "agent/state.h"
#include "base/futex.h"
#include "base/output_file.h"
#include "host/own_thread.h"
#include "host/process.h"

static struct wp_reader_module current, inherited;
static _Atomic bool keeps_files;
static wick_frame_fn *frame_callback;
static void *frame_user;

static int load_module(struct wp_error *error) {
    if (current.module)
        return 0;
    char *path = wp_agent_file(WP_READER_FILE);
    void *handle = path ? dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE) : NULL;
    const struct wp_reader_table *module = handle ? dlsym(handle, WP_READER_SYMBOL) : NULL;
    int result = 0;
    if (!module)
        result = wp_fail(error, ENOENT, "cannot load wickprof's reader: %s; install it again",
                         dlerror() ?: "libwickprof.so has been moved or deleted");
    else if (strcmp(module->version, PACKAGE_VERSION) != 0 ||
             module->options_size != sizeof(struct wp_options))
        result = wp_fail(error, EPROTO, "%s is of another release; restart the program", path);
    else
        (current.module = module)->wp_log_set_sink(wp_messages_hold);
    free(path);
    return result;
}

static struct wp_naming naming(void) {
    return (struct wp_naming){.pid = wp_getpid(),
                              .program = wp_agent.program,
                              .directory = wp_agent.directory[0] ? wp_agent.directory : NULL,
                              .needs_pid = wp_agent.is_child};
}

int wp_reader_module_check_outputs(struct wp_error *error) {
    struct wp_naming names = naming();
    return load_module(error) ?: current.module->wp_outputs_check(&wp_agent.options, &names, error);
}

bool wp_reader_module_is_open(void) {
    return current.source;
}

static int connect_to_store(struct wp_store *store, struct wp_error *error) {
    const struct wp_reader_table *module = current.module;
    if (inherited.dumper)
        module->wp_dumper_drop_files(inherited.dumper);
    if (!current.collector)
        current.collector =
            module->wp_collector_new(&wp_agent.options, WP_SYMBOLS_NAMES, inherited.collector);
    inherited = (struct wp_reader_module){0};
    struct wp_source *source =
        current.collector ? module->wp_collector_source(current.collector) : NULL;
    struct wp_naming names = naming();
    if (source && !current.dumper)
        current.dumper = module->wp_dumper_new(source, &wp_agent.options, &names, NULL);
    if (!current.dumper)
        return wp_fail(error, ENOMEM, "there is not enough memory to make a profile");
    struct wp_store_reader *reader;
    int result = module->wp_collector_add(current.collector, store, store->extents.size, names.pid,
                                          -1, &reader, error);
    if (!result) {
        module->wp_collector_set_frame_callback(current.collector, frame_callback, frame_user);
        module->wp_collector_tend(current.collector);
        if (!wp_link.kind)
            module->wp_collector_tend_on_read(current.collector, reader);
        current.source = source;
    }
    return result;
}

int wp_reader_module_open(const struct wp_reader_module **reading, struct wp_error *error) {
    struct wp_store *store = wp_process_store();
    *reading = &current;
    if (!store)
        return wp_fail(error, ENODATA, "nothing was recorded; call wick_start first");
    return current.source ? 0 : load_module(error) ?: connect_to_store(store, error);
}

struct errand {
    wp_reader_module_work *work;
    void *context;
    struct wp_error *error;
};

static int run_errand(void *context) {
    const struct errand *errand = context;
    const struct wp_reader_module *reading;
    int result = wp_reader_module_open(&reading, errand->error);
    wp_recorders_refresh();
    if (!result)
        wp_recorders_copy(reading->module);
    return result ?: errand->work ? errand->work(reading, errand->context, errand->error) : 0;
}

static bool uses_host_descriptors(const char *pattern) {
    if (pattern)
        return wp_file_descriptor_named(pattern) >= 0;
    WP_LIST_EACH (output, &wp_agent.options.output)
        if (wp_file_descriptor_named(output) >= 0)
            return true;
    return false;
}

static int run(struct errand *errand, bool apart) {
    wp_lock(&wp_agent.reading_lock);
    /* The caller loads what is needed, since it may hold the loader's lock. */
    int result = load_module(errand->error);
    if (!result && wp_agent.options.symbols == WP_SYMBOLS_FULL)
        current.module->wp_symbolizer_load();
    result = result ?: wp_own_thread_run(run_errand, errand, apart && !keeps_files);
    if (wp_agent.ever & WICK_UNREACHABLE_SPACE) /* a scan of our own takes the collector's place */
        wp_link_admit_scans();
    wp_unlock(&wp_agent.reading_lock);
    return result;
}

int wp_reader_module_run(wp_reader_module_work *work, void *context, struct wp_error *error) {
    return run(&(struct errand){work, context, error}, true);
}

int wp_reader_module_catch_up(struct wp_error *error) {
    return wp_reader_module_run(NULL, NULL, error);
}

struct dump {
    const char *pattern;
    uint32_t flags;
};

static int dump(const struct wp_reader_module *reading, void *context, struct wp_error *error) {
    const struct dump *wanted = context;
    return reading->module->wp_dumper_write(reading->dumper, wanted->pattern,
                                            WP_EVERY_TYPE | wanted->flags, error);
}

int wp_reader_module_dump(const char *pattern, uint32_t flags, struct wp_error *error) {
    return run(&(struct errand){dump, &(struct dump){pattern, flags}, error},
               !uses_host_descriptors(pattern));
}

static int dump_last(const struct wp_reader_module *reading, void *unused, struct wp_error *error) {
    (void)unused;
    return reading->module->wp_dumper_write_last(reading->dumper, WP_EVERY_TYPE | WP_READ_SCAN,
                                                 error);
}

int wp_reader_module_dump_last(struct wp_error *error) {
    return run(&(struct errand){dump_last, NULL, error}, !uses_host_descriptors(NULL));
}

int wp_reader_module_load_net(struct wp_error *error) {
    wp_lock(&wp_agent.reading_lock);
    int result = load_module(error) ?: current.module->wp_net_load(&wp_agent.options, error);
    wp_unlock(&wp_agent.reading_lock);
    return result;
}

static int keep_files(const struct wp_reader_module *reading, void *unused,
                      struct wp_error *error) {
    (void)unused, (void)error;
    keeps_files = reading->module->wp_dumper_keep_files(reading->dumper);
    return 0;
}

void wp_reader_module_keep_files(void) {
    struct wp_error error;
    if (keeps_files) /* some hosts change their user for every request */
        return;
    if (wp_reader_module_dump(NULL, 0, &error))
        wp_log(WP_LOG_ERROR, "%s", error.text);
    else
        run(&(struct errand){keep_files, NULL, &error}, false);
}

void wp_reader_module_set_frame_callback(wick_frame_fn *callback, void *user) {
    wp_lock(&wp_agent.reading_lock);
    frame_callback = callback;
    frame_user = user;
    if (current.collector)
        current.module->wp_collector_set_frame_callback(current.collector, callback, user);
    wp_unlock(&wp_agent.reading_lock);
}

void wp_reader_module_forked(void) {
    /* What the parent had read is left as it is: freeing it would copy every page. */
    if (current.collector)
        inherited = wp_agent.reading_lock ? (struct wp_reader_module){0} : current;
    current = (struct wp_reader_module){.module = current.module};
    keeps_files = false;
}
