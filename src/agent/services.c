#include "agent/services.h"

#include <string.h>
#include <wickprof.h>

#include "agent/agent.h"
#include "agent/backing.h"
#include "agent/jemalloc.h"
#include "agent/recorders.h"
#include "agent/serving.h"
#include "agent/worker.h"
#include "host/dispositions.h"

bool wp_services_write_files(void) {
    const struct wp_options *options = &wp_agent.options;
    if (options->output.size)
        return true;
    return !wp_agent.has_collector && !options->http[0] && !options->push[0] &&
           (wp_agent.started_itself || options->interval);
}

/* A program that calls wick_start gets no thread and no handler that it did not ask for. */
static int dump_signal(void) {
    bool wanted = wp_agent.started_itself || wp_agent.signal_was_set || wp_services_write_files();
    return wanted ? wp_agent.options.signal : 0;
}

int wp_services_update(struct wp_error *error) {
    if (!wp_agent.running && !wp_agent.started_itself) {
        wp_claim_dump_signal(0, NULL);
        wp_services_stop();
        return 0;
    }
    int result = wp_serving_start(error);
    if (result)
        return result;
    int number = dump_signal();
    bool dumps_here = !wp_agent.has_collector || wp_services_write_files();
    struct wp_worker_duties duties = {
        .interval = wp_services_write_files() ? wp_agent.options.interval : 0,
        .searches_for_threads = (wp_agent.running & (WICK_CPU | WICK_WALL | WICK_THREADS)) &&
                                !wp_recorders_see_new_threads(),
        .copies_from_jemalloc = wp_jemalloc_is_recording(),
    };
    duties.needed = (number && dumps_here) || duties.interval || duties.searches_for_threads ||
                    duties.copies_from_jemalloc || wp_serving_is_on();
    if ((result = wp_worker_assign(duties)))
        return wp_fail(error, -result, "cannot start a thread for dumps: %s; set signal=none",
                       strerror(-result));
    wp_claim_dump_signal(number, dumps_here ? wp_worker_request_dump : wp_backing_request_dump);
    return 0;
}

void wp_services_stop(void) {
    wp_serving_stop();
    wp_worker_assign((struct wp_worker_duties){0});
}
