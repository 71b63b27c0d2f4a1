#include "cli/attach/attach.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/sample_types.h"
#include "cli/attach/outside.h"
#include "cli/attach/visits.h"
#include "cli/attach/window.h"
#include "cli/common/processes.h"
#include "cli/common/progress.h"
#include "cli/remote/remote.h"
#include "cli/run/descriptors.h"
#include "cli/run/publishing.h"

struct attach {
    const struct wp_options *options;
    struct wp_task_facts root;
    struct wp_process_tree tree;
    struct wp_visits visits;
    struct wp_window window;
    struct wp_publishing publishing;
    int signals;
    uint64_t next_tending;
    bool told_to_end, wants_dump;
};

/* Before any thread starts. The first signal ends the recording; a second one ends us. */
static void take_signals(struct attach *attach) {
    sigset_t set;
    sigemptyset(&set);
    const int numbers[] = {SIGINT, SIGTERM, SIGHUP, attach->options->signal ?: SIGINT};
    struct sigaction hang_up;
    sigaction(SIGHUP, NULL, &hang_up);
    for (size_t i = 0; i < WP_COUNT(numbers); i++)
        if (numbers[i] != SIGHUP || hang_up.sa_handler != SIG_IGN) /* as under nohup */
            sigaddset(&set, numbers[i]);
    attach->signals = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
    sigprocmask(SIG_BLOCK, &set, NULL);
}

static void allow_interrupt(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
}

static void wait_until(struct attach *attach, uint64_t wake) {
    if (attach->tree.members.count)
        wake = WP_MIN(wake, wp_collector_look(attach->tree.collector, 1).next);
    uint64_t now = wp_now();
    struct pollfd sources[] = {{attach->signals, POLLIN, 0}, {attach->tree.events, POLLIN, 0}};
    struct timespec pause = wp_timespec(wake > now ? wake - now : 0);
    ppoll(sources, WP_COUNT(sources), &pause, NULL);
    for (struct signalfd_siginfo info; read(attach->signals, &info, sizeof info) == sizeof info;) {
        bool is_for_dump = (int)info.ssi_signo == attach->options->signal;
        attach->wants_dump |= is_for_dump;
        attach->told_to_end |= !is_for_dump;
    }
    wp_process_tree_serve(&attach->tree);
    if (wp_now() >= attach->next_tending)
        attach->next_tending = wp_process_tree_tend(&attach->tree);
}

static int note_wish(void *owner, struct wp_member *member, struct wp_error *error) {
    (void)member, (void)error;
    ((struct attach *)owner)->wants_dump = true;
    return 0;
}

static int open_publishing(struct attach *attach, struct wp_error *error) {
    static struct wp_buffer line;
    static WP_VEC(char *) command;
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/cmdline", (int)attach->tree.root);
    wp_file_read(path, 1 << 20, &line, NULL);
    /* A server writes its title over the first word. */
    bool has_room = wp_vec_push(&command, attach->root.name);
    for (size_t at = line.size ? strlen(line.data) + 1 : 0; at < line.size;
         at += strlen(line.data + at) + 1)
        has_room &= !line.data[at] || wp_vec_push(&command, line.data + at);
    if (!has_room || !wp_vec_push(&command, NULL))
        return wp_fail(error, ENOMEM, "there is not enough memory");
    return wp_publishing_open(&attach->publishing, &attach->window.source, attach->options,
                              command.items, error)
               ?: wp_publishing_set_pid(&attach->publishing, attach->tree.root, error);
}

static int prepare(struct attach *attach, pid_t pid, struct wp_error *error) {
    static const struct wp_process_tree_events events = {.wants_dump = note_wish};
    const struct wp_options *options = attach->options;
    uint32_t types;
    if (options->types[0] && wp_types_parse(options->types, &types, error))
        return -EINVAL;
    struct wp_collector *collector = wp_collector_new(options, WP_SYMBOLS_FULL, NULL);
    if (!collector)
        return wp_fail(error, ENOMEM, "there is not enough memory");
    wp_collector_note_attaching(collector);
    wp_window_open(&attach->window, wp_collector_source(collector));
    attach->tree = (struct wp_process_tree){
        .collector = collector, .tells = &events, .owner = attach, .root = pid, .came_late = true};
    wp_process_facts(pid, &attach->root);
    wp_descriptors_raise_limit();
    take_signals(attach);
    return open_publishing(attach, error) ?: wp_process_tree_open(&attach->tree, error);
}

/* Nothing is put into a process that records already: we only look at what it records. */
static int enter(struct attach *attach, struct wp_error *error) {
    struct wp_visits *visits = &attach->visits;
    int result = wp_visits_open(visits, &attach->tree, attach->options, error);
    wp_progress_begin(attach->options, "attaching to", attach->root.name);
    for (uint64_t next = 0; !result && !visits->outcome && !attach->told_to_end;
         next = wp_visits_step(visits))
        wait_until(attach, next);
    wp_progress_end();
    if (visits->outcome > 0)
        wp_log(WP_LOG_INFO, "attached to %s, with a pause of %.2f ms in one thread",
               attach->root.name, (double)visits->pause / WP_MILLISECOND);
    if (result || visits->outcome > 0)
        return result;
    *error = visits->refusal;
    if (visits->outcome != -EBUSY)
        return visits->outcome ?: wp_fail(error, EINTR, "interrupted");
    struct wp_source *theirs;
    if ((result = wp_remote(attach->tree.root, attach->options, &theirs, error)))
        return result;
    wp_log(WP_LOG_WARNING, "%s, with options of its own; this shows what it records from now on",
           visits->refusal.text);
    attach->window.whole = theirs;
    return wp_window_begin_now(&attach->window, error);
}

static void record(struct attach *attach) {
    const struct wp_options *options = attach->options;
    uint64_t end = options->seconds ? wp_now() + options->seconds : UINT64_MAX;
    char what[64];
    snprintf(what, sizeof what, "%s%s", attach->root.name, options->seconds ? "" : " until Ctrl-C");
    wp_progress_begin(options, "recording", what);
    while (!attach->told_to_end && wp_now() < end &&
           (attach->tree.members.count || !wp_process_has_ended(attach->tree.root))) {
        uint64_t wake = WP_MIN(wp_visits_step(&attach->visits), WP_MIN(end, attach->next_tending));
        wait_until(attach, WP_MIN(wake, attach->publishing.next_dump ?: UINT64_MAX));
        if (attach->wants_dump)
            wp_publishing_dump(&attach->publishing, true);
        attach->wants_dump = false;
        wp_publishing_dump_if_due(&attach->publishing);
    }
    wp_progress_end();
}

/* Some things show only while the processes record, such as CPU time that had no samples. */
static void take_last_look(struct attach *attach) {
    struct wp_source *source = wp_collector_source(attach->tree.collector);
    struct wp_profile *profile = NULL;
    wp_process_tree_tend(&attach->tree);
    for (size_t i = 0; i < attach->tree.members.count; i++)
        wp_collector_scan_last(attach->tree.collector, attach->tree.members.items[i].reader);
    source->read(source, NULL, WP_READ_ADDRESSES, &profile, NULL);
    wp_profile_free(profile);
    wp_collector_note_leaving(attach->tree.collector);
}

/* The stores are ours alone now. The reads that are to come should still look at the processes. */
static void keep_pages_in_view(struct wp_process_tree *tree) {
    for (size_t i = 0; i < tree->members.count; i++) {
        struct wp_store *store = (struct wp_store *)tree->members.items[i].store.header;
        store->types_running |=
            store->types_ever & (WICK_RESIDENT_SPACE | WICK_OPEN_WAITS | WICK_BLOCK);
    }
}

int wp_attach(pid_t pid, const struct wp_options *options) {
    static struct attach attach;
    struct wp_error error;
    attach.options = options;
    if (prepare(&attach, pid, &error))
        return wp_command_fail(WP_EXIT_USAGE, &error);
    int result = enter(&attach, &error);
    if (!result) {
        record(&attach);
        take_last_look(&attach);
    }
    wp_visits_close(&attach.visits);
    keep_pages_in_view(&attach.tree);
    if (!attach.window.start)
        attach.window.end = (int64_t)wp_clock(CLOCK_REALTIME);
    wp_process_tree_serve(&attach.tree);
    wp_process_tree_close(&attach.tree);
    allow_interrupt();
    if (!result)
        return wp_publishing_finish(&attach.publishing) ? 0 : WP_EXIT_FAILURE;
    wp_net_stop(attach.publishing.net);
    bool is_in_view = wp_target_explain(pid, result, &error);
    wp_log(WP_LOG_ERROR, "%s", error.text);
    if (is_in_view && !options->quiet)
        wp_print_resident_size(pid, options);
    return WP_EXIT_FAILURE;
}
