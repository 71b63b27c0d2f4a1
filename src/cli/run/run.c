#include "cli/run/run.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <syslog.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/sample_types.h"
#include "cli/common/processes.h"
#include "cli/doctor/examine.h"
#include "cli/run/child.h"
#include "cli/run/filter_probe.h"
#include "cli/run/preload.h"
#include "cli/run/process_tree.h"
#include "cli/run/publishing.h"
#include "cli/run/watching.h"

/* A program that was told to end may be killed soon, and we with it. */
#define SAVE_AFTER WP_SECOND
/* After the program has ended: for a process that it just forked to report, and for others to end.
 */
#define STRANGER_GRACE (300 * WP_MILLISECOND)
#define STRAGGLER_GRACE (2 * WP_SECOND)

struct run {
    const struct wp_options *options;
    struct wp_collector *collector;
    struct wp_child child;
    struct wp_process_tree tree;
    struct wp_publishing publishing;
    struct wp_watching watching;
    uint64_t next_tending, save_at;
    bool told_to_end, wants_dump;
};

static int check_options(const struct wp_options *options, struct wp_error *error) {
    uint32_t types;
#ifndef HAVE_LIBUNWIND
    if (options->unwind == WP_UNWIND_LIBUNWIND)
        return wp_fail(error, ENOTSUP, "this wickprof was built without libunwind; use unwind=cfi");
#endif
    return options->types[0] ? wp_types_parse(options->types, &types, error) : 0;
}

/* A program that has a use for the dump signal keeps it. One without the library may have. */
static void take_dump_signal(struct run *run, bool program_has_it) {
    wp_process_tree_serve(&run->tree);
    const struct wp_member *member = wp_process_tree_member(&run->tree, run->tree.root);
    const struct wp_store *store = member ? member->store.header : NULL;
    bool has_library = store && store->ending != WP_EXECUTING;
    bool takes_it = has_library ? store->takes_dump_signal
                                : wp_process_may_take(run->child.pid, run->options->signal);
    if (takes_it && !program_has_it)
        wp_relay_send(&run->child.relay, run->options->signal);
    /* The library asks for a dump when the signal comes to it. */
    run->wants_dump |= !has_library || (!takes_it && !program_has_it);
}

static int note_wish(void *owner, struct wp_member *member, struct wp_error *error) {
    struct run *run = owner;
    (void)error;
    if (member->is_exiting)
        wp_collector_scan_last(run->collector, member->reader);
    else
        run->wants_dump = true;
    return 0;
}

static void handle_signals(struct run *run) {
    for (enum wp_relay_event event; (event = wp_child_next_event(&run->child));) {
        if (event == WP_RELAY_ENDED)
            wp_process_tree_end_root(&run->tree, run->child.status);
        if (event == WP_RELAY_DUMP_SIGNAL || event == WP_RELAY_SHARED_DUMP_SIGNAL)
            take_dump_signal(run, event == WP_RELAY_SHARED_DUMP_SIGNAL);
        if (event == WP_RELAY_TOLD_TO_END) {
            run->told_to_end = true;
            run->save_at = wp_now() + SAVE_AFTER;
        }
    }
}

/* Waits for something to happen, until `limit` at the latest, and handles it. */
static void step(struct run *run, uint64_t limit) {
    uint64_t now = wp_now(), wake = WP_MIN(limit, run->next_tending);
    wake = WP_MIN(wake, run->publishing.next_dump ?: UINT64_MAX);
    wake = WP_MIN(wake, run->save_at ?: UINT64_MAX);
    wake = WP_MIN(wake, run->tree.members.count ? run->watching.next_look : UINT64_MAX);
    struct pollfd sources[] = {{run->child.relay.events, POLLIN, 0}, {run->tree.events, POLLIN, 0}};
    struct timespec pause = wp_timespec(wake > now ? wake - now : 0);
    ppoll(sources, WP_COUNT(sources), &pause, NULL);
    wp_process_tree_serve(&run->tree);
    handle_signals(run);

    now = wp_now();
    if (now >= run->next_tending)
        run->next_tending = wp_process_tree_tend(&run->tree);
    if (run->tree.members.count)
        wp_watching_step(&run->watching, run->collector, run->publishing.dumper,
                         run->tree.members.count, 1);
    bool saves = run->save_at && now >= run->save_at;
    if (saves)
        run->save_at = 0;
    if (run->tree.joined && (run->wants_dump || (saves && !run->child.has_ended))) {
        wp_publishing_dump(&run->publishing, run->wants_dump);
        run->wants_dump = false;
    }
    if (!run->child.has_ended || run->tree.members.count) /* or the last one follows at once */
        wp_publishing_dump_if_due(&run->publishing);
}

static bool await_newcomers(struct run *run) {
    enum { POLL_MS = 10 };
    for (uint64_t limit = wp_now() + STRANGER_GRACE; !run->tree.members.count;) {
        bool has_strangers = wp_now() < limit && wp_process_tree_has_strangers(&run->tree);
        step(run, has_strangers ? wp_now() + POLL_MS * WP_MILLISECOND : 0);
        if (!has_strangers)
            break;
    }
    return run->tree.members.count;
}

/* Returns whether any process is left. */
static bool await_stragglers(struct run *run, uint64_t limit) {
    run->told_to_end = false;
    while (await_newcomers(run)) {
        if (run->told_to_end || wp_now() >= limit)
            return true;
        step(run, limit);
    }
    return false;
}

static void log_to_system(enum wp_log_level level, const char *message) {
    if (level != WP_LOG_INFO)
        syslog(level == WP_LOG_ERROR ? LOG_ERR : LOG_WARNING, "%s", message);
}

/* A daemon outlives the command that started it. The command returns, as it would without us, and
 * a child of ours goes on collecting. */
static void follow_in_background(struct run *run) {
    size_t left = run->tree.members.count;
    pid_t pid = fork();
    if (pid > 0)
        wp_log(WP_LOG_WARNING,
               "%zu %s still running; wickprof goes on as process %d, and writes the profile again "
               "when the last has ended, or on SIGTERM",
               left, left == 1 ? "process is" : "processes are", (int)pid);
    if (pid < 0)
        wp_process_tree_close(&run->tree);
    if (pid)
        return;
    wp_relay_restart(&run->child.relay);
    setsid();
    int null = open("/dev/null", O_RDWR);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
    wp_log_set_sink(log_to_system);
    struct wp_error error;
    run->publishing.host.starts_again = false;
    run->publishing.host.waits_for_address = true; /* pushes go on if the next run has taken it */
    if (wp_net_start(&run->publishing.host, run->options, &run->publishing.net, &error))
        wp_log(WP_LOG_ERROR, "%s", error.text);
    await_stragglers(run, UINT64_MAX);
    wp_process_tree_close(&run->tree);
    _exit(wp_publishing_finish(&run->publishing) ? 0 : WP_EXIT_FAILURE);
}

static void abandon(struct run *run) {
    wp_process_tree_close(&run->tree);
    wp_net_stop(run->publishing.net);
}

static int prepare(struct run *run, char **command, char ***environment, struct wp_error *error) {
    static const struct wp_process_tree_events events = {.wants_dump = note_wish};
    int result =
        check_options(run->options, error) ?: wp_child_prepare(&run->child, run->options, error);
    if (result)
        return result;
    if (!(run->collector = wp_collector_new(run->options, WP_SYMBOLS_FULL, NULL)))
        return wp_fail(error, ENOMEM, "there is not enough memory");
    wp_probe_filters(run->options, &(struct wp_forbidden_calls){0});
    run->tree = (struct wp_process_tree){
        .collector = run->collector, .tells = &events, .owner = run, .is_parent = true};
    if ((result = wp_publishing_open(&run->publishing, wp_collector_source(run->collector),
                                     run->options, command, error)))
        return result;
    char variable[WP_VARIABLE_SIZE];
    if (!(result = wp_process_tree_open(&run->tree, error))) {
        wp_collector_address_write(&run->tree.doors.address, variable);
        result = wp_preload_environment(run->options, variable, environment, error);
    }
    if (result)
        abandon(run);
    return result;
}

/* One that has a prefix, or is not exported, leaves the library no sign of itself. */
static void warn_of_hidden_allocator(struct run *run, const struct wp_program_facts *facts) {
    struct wp_source *source = wp_collector_source(run->collector);
    uint32_t ever, running;
    source->types(source, &ever, &running);
    struct wp_error why, text;
    bool library_sees_it = facts->allocator_is_inside && facts->exports_mallctl;
    if (library_sees_it || !(ever & WICK_HEAP) || !wp_program_hides_heap(facts, &why))
        return;
    wp_fail(&text, 0, "%s %s.", basename(facts->path), why.text);
    wp_collector_warn(run->collector, text.text);
}

int wp_run_preloaded(struct wp_invocation *invocation) {
    static struct run run;
    char **command = invocation->operands, **environment = NULL;
    struct wp_error error;
    run.options = &invocation->options;
    if (!command[0]) {
        wp_fail(&error, EINVAL, "usage: wickprof run [OPTION]... -- PROGRAM [ARGUMENT]...");
        return wp_command_fail(WP_EXIT_USAGE, &error);
    }
    if (prepare(&run, command, &environment, &error))
        return wp_command_fail(WP_EXIT_USAGE, &error);

    struct wp_program_facts facts;
    wp_examine_program(command[0], &facts);
    bool refuses = wp_program_refuses_preload(&facts, &error);
    if (refuses) /* it runs all the same: what it starts may take the library */
        wp_log(WP_LOG_WARNING, "%s", error.text);
    int status = wp_child_start(&run.child, command, environment, &error);
    if (status) {
        abandon(&run);
        return wp_command_fail(status, &error);
    }
    run.tree.root = run.child.pid;
    wp_descriptors_raise_limit(); /* the program has its own by now */
    if (wp_publishing_set_pid(&run.publishing, run.child.pid, &error))
        return wp_command_fail(WP_EXIT_FAILURE, &error);

    while (!run.child.has_ended)
        step(&run, UINT64_MAX);
    bool has_stragglers = await_stragglers(&run, wp_now() + STRAGGLER_GRACE);
    if (!has_stragglers)
        wp_process_tree_close(&run.tree);
    run.publishing.host.starts_again = has_stragglers;
    bool written = false;
    if (run.tree.joined) {
        if (refuses)
            wp_collector_warn(run.collector, error.text);
        warn_of_hidden_allocator(&run, &facts);
        wp_collector_add_reaped(run.collector, run.child.cpu_used, true);
        wp_collector_note_ending(run.collector, run.child.status);
        written = wp_publishing_finish(&run.publishing);
    } else {
        wp_net_stop(run.publishing.net);
        wp_log(WP_LOG_ERROR, "no profile was written, because %s shared no samples%s", command[0],
               refuses ? "" : "; `wickprof doctor PROGRAM` may say why");
    }
    if (has_stragglers)
        follow_in_background(&run);
    /* The program's own failure comes first; a script must hear of ours too. */
    return wp_child_pass_status(&run.child) ?: written || !run.tree.joined ? 0 : WP_EXIT_FAILURE;
}
