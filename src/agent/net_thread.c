#include "agent/net_thread.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "agent/dump_thread.h"
#include "agent/state.h"
#include "base/file.h"
#include "base/futex.h"
#include "base/pages.h"
#include "host/own_thread.h"

/* The two run apart because in a child the port is usually its parent's, until that ends. */
struct service {
    struct wp_options options;
    struct wp_net *net;
};

struct keeper {
    struct wp_own_thread thread;
    struct service http, push;
    bool is_patient;            /* it tries until it succeeds, and keeps nobody waiting */
    _Atomic bool is_unattended; /* so it reports a failure itself */
    int result;
    struct wp_error error;
    _Atomic uint32_t ready, stopping;
};

static struct keeper *_Atomic current;
static struct wp_net_state state;
static _Atomic int64_t *last_stamp; /* shared with the children that we fork, who push too */

struct wp_net_host wp_net_thread_describe(const struct wp_reader_module *reading,
                                          struct wp_net_program *program,
                                          struct wp_buffer *command_line) {
    wp_file_read("/proc/self/cmdline", 1 << 20, command_line, NULL);
    *program =
        (struct wp_net_program){wp_agent.program, command_line->data ?: "", command_line->size};
    return (struct wp_net_host){
        .source = reading->source, .program = program, .state = &state, .last_stamp = last_stamp};
}

static void stop_at_exit(void) {
    if (current)
        wp_dump_thread_finish(true);
}

static int start_service(const struct wp_reader_table *module, const struct wp_net_host *host,
                         struct service *service, struct wp_error *error) {
    if (service->net || !(service->options.http[0] || service->options.push[0]))
        return 0;
    int result = module->wp_net_start(host, &service->options, &service->net, error);
    /* Handlers run in reverse, and the last push must come before the TLS library's own. */
    if (!result)
        atexit(stop_at_exit);
    return result;
}

static void *keep(void *argument) {
    struct keeper *keeper = argument;
    wp_own_thread_isolate_files();
    if (keeper->is_patient) /* most children are gone in less */
        wp_futex_wait(&keeper->stopping, 0, WP_SECOND);
    const struct wp_reader_module *reading;
    wp_lock(&wp_agent.reading_lock);
    keeper->result = wp_reader_module_open(&reading, &keeper->error);
    wp_unlock(&wp_agent.reading_lock);
    bool opened = !keeper->result;
    struct wp_buffer command_line = {0};
    struct wp_net_program program;
    struct wp_net_host host = {0};
    if (opened) {
        host = wp_net_thread_describe(reading, &program, &command_line);
        host.secrets = &keeper->push.options;
        if (!keeper->is_patient)
            keeper->result = start_service(reading->module, &host, &keeper->http, &keeper->error);
        if (!keeper->result)
            keeper->result = start_service(reading->module, &host, &keeper->push, &keeper->error);
    }
    keeper->ready = 1;
    wp_futex_wake(&keeper->ready);
    if (keeper->result && keeper->is_unattended)
        wp_log(WP_LOG_ERROR, "%s", keeper->error.text);
    while (!keeper->stopping) {
        bool busy = opened && keeper->is_patient &&
                    start_service(reading->module, &host, &keeper->http, NULL);
        wp_futex_wait(&keeper->stopping, 0, busy ? WP_SECOND : WP_FOREVER);
    }
    if (opened) {
        reading->module->wp_net_stop(keeper->http.net);
        reading->module->wp_net_stop(keeper->push.net);
    }
    wp_buffer_free(&command_line);
    return NULL;
}

int wp_net_thread_start(struct wp_error *error) {
    const struct wp_options *options = &wp_agent.options;
    if (current || !(options->http[0] || options->push[0]))
        return 0;
    /* In a constructor the caller holds the loader's lock, which the thread would wait for. */
    int result = wp_agent.is_child ? 0 : wp_reader_module_load_net(error);
    if (result)
        return result;
    if (options->push[0] && !last_stamp)
        last_stamp = wp_pages_map(NULL, sizeof *last_stamp, PROT_READ | PROT_WRITE,
                                  MAP_SHARED | MAP_ANONYMOUS, -1);
    struct keeper *keeper = calloc(1, sizeof *keeper);
    if (!keeper)
        return wp_fail(error, ENOMEM, "there is not enough memory to serve or push");
    keeper->http.options = keeper->push.options = *options;
    keeper->http.options.push[0] = keeper->push.options.http[0] = '\0';
    keeper->is_unattended = keeper->is_patient = wp_agent.is_child;
    if ((result = wp_own_thread_start(&keeper->thread, keep, keeper))) {
        free(keeper);
        return wp_fail(error, -result, "cannot start a thread: %s", wp_error_text(-result));
    }
    current = keeper;
    /* Looking up a host's name may need that lock too, or a server that is away. */
    if (!keeper->is_patient && !wp_own_thread_await(&keeper->thread, &keeper->ready, WP_SECOND))
        keeper->is_unattended = true;
    if (keeper->is_patient || !keeper->ready)
        return 0;
    if ((result = keeper->result)) {
        wp_fail(error, 0, "%s", keeper->error.text);
        wp_net_thread_stop();
    }
    return result;
}

void wp_net_thread_stop(void) {
    if (!current)
        return;
    current->stopping = 1;
    wp_futex_wake(&current->stopping);
    wp_own_thread_join(&current->thread);
    free(current);
    current = NULL;
}

bool wp_net_thread_is_on(void) {
    return current;
}

void wp_net_thread_forked(void) {
    state = (struct wp_net_state){0};
    current = NULL;
}
