#include "agent/background.h"

#include <string.h>
#include <wickprof.h>

#include "agent/dump_thread.h"
#include "agent/link.h"
#include "agent/net_thread.h"
#include "agent/recorders.h"
#include "agent/state.h"
#include "base/sandbox.h"
#include "host/signals/dispositions.h"

bool wp_background_leave_files_to_collector(void) {
    return wp_link.kind == WP_LINK_DETACHED && !wp_agent.has_own_files;
}

bool wp_background_write_files(void) {
    const struct wp_options *options = &wp_agent.options;
    if (wp_background_leave_files_to_collector())
        return false;
    if (options->output.size)
        return true;
    return wp_link.kind != WP_LINK_RUN && !wp_link.serves && !wp_link.pushes && !options->http[0] &&
           !options->push[0] && (wp_agent.started_itself || options->interval);
}

/* A program that calls wick_start gets no thread and no handler that it did not ask for. */
static int dump_signal(void) {
    bool wanted = wp_agent.started_itself || wp_agent.signal_was_set || wp_background_write_files();
    return wanted ? wp_agent.options.signal : 0;
}

int wp_background_update(struct wp_error *error) {
    if (!wp_agent.running && !wp_agent.started_itself) {
        wp_claim_dump_signal(0, NULL);
        wp_background_stop();
        return 0;
    }
    bool may_have_threads = wp_sandbox_allows_ordinary_code();
    int result = may_have_threads ? wp_net_thread_start(error) : 0;
    if (result)
        return result;
    int number = dump_signal();
    bool dumps_here = wp_link.kind == WP_LINK_RUN ? wp_background_write_files()
                                                  : !wp_background_leave_files_to_collector();
    struct wp_dump_thread_duties duties = {
        .interval = wp_background_write_files() ? wp_agent.options.interval : 0,
        .searches_for_threads = wp_recorders_need_search(),
        .copies_samples = wp_recorders_need_copying(),
    };
    duties.needed = may_have_threads &&
                    ((number && dumps_here) || wp_background_write_files() ||
                     duties.searches_for_threads || duties.copies_samples || wp_net_thread_is_on());
    if ((result = wp_dump_thread_assign(duties)))
        return wp_fail(error, -result, "cannot start a thread for dumps: %s",
                       wp_error_text(-result));
    wp_claim_dump_signal(number, dumps_here ? wp_dump_thread_request_dump : wp_link_request_dump);
    return 0;
}

void wp_background_stop(void) {
    wp_net_thread_stop();
    wp_dump_thread_assign((struct wp_dump_thread_duties){0});
}
