/* wickprof-collector: what a plain preload starts. It writes a file for each process, serves and
 * pushes for all of them together, and ends with the last. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/patience.h"
#include "cli/detached/host_stderr.h"
#include "cli/detached/process_files.h"
#include "cli/run/descriptors.h"
#include "cli/run/filter_probe.h"
#include "options/withheld.h"
#include "reader/leaks/helper.h"
#include "reader/net/net.h"
#include "reader/output/output_names.h"
#include "reader/symbol/symbolizer.h"

/* A unit that was told to end may be killed soon, and we with it. */
#define SAVE_AFTER WP_SECOND
/* For a child that is still on its way when its parent has ended. */
#define NEWCOMER_GRACE (2 * WP_SECOND)
#define LAST_PUSH_WITHIN (500 * WP_MILLISECOND)
/* Every process waits while we do. */
#define PATIENCE (10 * WP_SECOND)

struct detached {
    struct wp_options options;
    struct wp_process_tree tree;
    struct wp_file_settings files;
    struct wp_dump_tree dumps;
    bool writes_files; /* by itself, not only on the dump signal */
    struct wp_net_host host;
    struct wp_net_state net_state;
    struct wp_net *net;
    int signals;
    uint64_t next_look, next_tending, next_dump, save_at;
};

/* What the host put in WP_HOST_VARIABLE. */
struct introduction {
    int fd;
    pid_t pid;
    bool is_child, is_descendant;
    const char *program;
};

static bool read_introduction(struct introduction *host) {
    char *at = getenv(WP_HOST_VARIABLE);
    long numbers[4];
    for (size_t i = 0; i < WP_COUNT(numbers); i++)
        if (!at || (numbers[i] = strtol(at, &at, 10), *at++ != ' '))
            return false;
    *host = (struct introduction){(int)numbers[0], (pid_t)numbers[1], numbers[2], numbers[3], at};
    return true;
}

/* The pusher and the server may be using the earlier one, which therefore stays. */
static void describe_program(struct detached *self, const char *name) {
    char path[48];
    struct wp_buffer line = {0};
    snprintf(path, sizeof path, "/proc/%d/cmdline", (int)self->tree.root);
    wp_file_read(path, 1 << 20, &line, NULL);
    struct wp_net_program *program = malloc(sizeof *program);
    if (program) {
        *program = (struct wp_net_program){strndup(name, sizeof((struct wp_store *)0)->program - 1),
                                           line.data, line.size};
        self->host.program = program;
    }
}

/* The address is free for the next run, or for a program with a collector of its own, as soon as no
 * process of ours needs it. */
static void update_endpoints(struct detached *self, bool counts_unknown_programs) {
    bool is_needed = !self->tree.joined;
    for (size_t i = 0; i < self->tree.members.count; i++) {
        const struct wp_member *member = &self->tree.members.items[i];
        is_needed |= !member->is_exiting &&
                     (counts_unknown_programs || member->store.header->ending != WP_EXECUTING);
    }
    if (is_needed)
        wp_net_open_endpoints(self->net, NULL);
    else
        wp_net_close_endpoints(self->net);
}

static void began(void *owner, struct wp_member *member, int executable) {
    struct detached *self = owner;
    struct wp_error error;
    if (self->net && member->pid == self->tree.root && self->tree.joined > 1)
        describe_program(self, member->store.header->program);
    if ((self->writes_files || member->files) &&
        wp_process_files_begin(&self->files, member, executable, &error))
        wp_log(WP_LOG_ERROR, "%s", error.text);
    update_endpoints(self, true);
}

static void ending(void *owner, struct wp_member *member, const char *how, bool goes_on) {
    const struct detached *self = owner;
    wp_process_files_end(member, how, goes_on, self->writes_files);
}

/* There the kernel kills us as soon as pid 1 has ended, which may be right after the program. */
static bool is_in_container(void) {
    const uint32_t first_pid_namespace = 0xEFFFFFFC;
    return wp_namespace("/proc/self/ns/pid") != first_pid_namespace;
}

static int dump(struct detached *self, struct wp_member *member, bool is_requested,
                struct wp_error *error) {
    if (member->is_exiting)
        update_endpoints(self, true);
    if (member->is_exiting && member->pid == self->tree.root && is_in_container())
        wp_net_push_now(self->net, LAST_PUSH_WITHIN);
    if (member->is_exiting && !self->writes_files)
        return 0;
    return (member->files ? 0 : wp_process_files_begin(&self->files, member, -1, error))
               ?: wp_process_files_write(member, is_requested, error);
}

static int wants_dump(void *owner, struct wp_member *member, struct wp_error *error) {
    return dump(owner, member, true, error);
}

/* A program that has not joined us may have a collector of its own, and the same names. We have
 * nothing new to say about it, so a timed dump leaves those free. */
static void dump_all(struct detached *self, bool is_timed) {
    for (size_t i = 0; i < self->tree.members.count; i++) {
        struct wp_member *member = &self->tree.members.items[i];
        struct wp_error error;
        bool has_left = is_timed && member->store.header->ending == WP_EXECUTING;
        if (!member->is_exiting && !has_left && dump(self, member, false, &error))
            wp_log(WP_LOG_ERROR, "%s", error.text);
    }
}

static void tend(struct detached *self) {
    self->next_tending = wp_process_tree_tend(&self->tree);
    for (size_t i = 0; i < self->tree.members.count; i++)
        wp_process_files_tend(&self->files, &self->tree.members.items[i], self->tree.members.count);
    if (self->tree.members.count && !wp_process_tree_member(&self->tree, self->tree.root))
        wp_host_stderr_follow(self->tree.members.items[0].pid);
    update_endpoints(self, false);
}

/* Waits for something to happen, until `limit` at the latest, and handles it. */
static void step(struct detached *self, uint64_t limit) {
    uint64_t now = wp_now(), wake = WP_MIN(limit, self->next_tending);
    wake = WP_MIN(wake, self->next_dump ?: UINT64_MAX);
    wake = WP_MIN(wake, self->save_at ?: UINT64_MAX);
    wake = WP_MIN(wake, self->next_look);
    struct pollfd sources[] = {{self->signals, POLLIN, 0}, {self->tree.events, POLLIN, 0}};
    struct timespec pause = wp_timespec(wake > now ? wake - now : 0);
    ppoll(sources, WP_COUNT(sources), &pause, NULL);
    wp_process_tree_serve(&self->tree);

    now = wp_now();
    for (struct signalfd_siginfo info; read(self->signals, &info, sizeof info) == sizeof info;)
        self->save_at = now + SAVE_AFTER;
    if (now >= self->next_tending)
        tend(self);
    self->next_look = wp_collector_look(self->tree.collector, 1).next;
    for (size_t i = 0; self->writes_files && i < self->tree.members.count; i++) {
        uint64_t next =
            wp_process_files_watch(&self->tree.members.items[i], self->tree.members.count);
        self->next_look = WP_MIN(self->next_look, next);
    }
    bool saves = self->save_at && now >= self->save_at,
         is_due = self->next_dump && now >= self->next_dump;
    if (self->writes_files && (saves || is_due))
        dump_all(self, !saves);
    if (saves)
        self->save_at = 0;
    if (is_due)
        self->next_dump +=
            ((wp_now() - self->next_dump) / self->options.interval + 1) * self->options.interval;
}

static void collect(struct detached *self) {
    struct wp_process_tree *tree = &self->tree;
    do {
        while (tree->members.count)
            step(self, UINT64_MAX);
        update_endpoints(self, true);
        uint64_t limit = wp_now() + NEWCOMER_GRACE;
        while (!tree->members.count &&
               (!tree->joined || tree->expected > 0 || tree->callers.count) && wp_now() < limit)
            step(self, limit);
    } while (tree->members.count || !wp_process_tree_close_if_empty(tree));
}

static int start_net(struct detached *self, const struct introduction *host,
                     struct wp_error *error) {
    const struct wp_options *options = &self->options;
    if (!options->http[0] && !options->push[0])
        return 0;
    describe_program(self, host->program);
    if (!self->host.program)
        return wp_fail(error, ENOMEM, "there is not enough memory");
    self->host.source = wp_collector_source(self->tree.collector);
    self->host.state = &self->net_state;
    /* Its forebear's collector may have the address, and we take that over once it is free. */
    self->host.waits_for_address = host->is_descendant;
    int result = wp_net_start(&self->host, options, &self->net, error);
    if (result && host->is_descendant && self->writes_files) {
        wp_log(WP_LOG_WARNING, "%s", error->text);
        return 0;
    }
    return result;
}

/* The host may leave its folder so that it can be unmounted. */
static void leave_the_folder(struct detached *self) {
    const struct wp_options *options = &self->options;
    bool is_needed = !strncmp(options->http, "unix:", 5) && options->http[5] != '/';
    WP_LIST_EACH (folder, &options->debug_dir)
        is_needed |= *folder != '/';
    if (!is_needed && self->files.directory && chdir("/"))
        errno = 0; /* we stay */
}

/* The host has just written or checked the variable. */
static const char *first_folder(void) {
    const char *folder = strchr(getenv(WP_FOLDER_VARIABLE) ?: "", '/');
    return folder && !access(folder, X_OK) ? folder : NULL;
}

static int start(struct detached *self, const struct introduction *host, struct wp_error *error) {
    const struct wp_options *options = &self->options;
    self->writes_files = options->output.size || (!options->http[0] && !options->push[0]);
    self->files = (struct wp_file_settings){
        options, wp_symbolizer_new(options->symbols ?: WP_SYMBOLS_NAMES, &options->debug_dir),
        host->is_child ? 0 : host->pid, first_folder(), &self->dumps};
    self->dumps =
        (struct wp_dump_tree){.first_program = host->program, .began = wp_clock(CLOCK_REALTIME)};
    self->tree.collector = wp_collector_new(options, WP_SYMBOLS_NAMES, NULL);
    if (!self->files.symbolizer || !self->tree.collector)
        return wp_fail(error, ENOMEM, "there is not enough memory");
    if (self->writes_files && options->interval)
        self->next_dump = wp_now() + options->interval;
    struct wp_naming naming = {.pid = host->pid,
                               .program = host->program,
                               .directory = self->files.directory,
                               .needs_pid = host->is_child};
    return (self->writes_files ? wp_outputs_check(options, &naming, error) : 0)
               ?: start_net(self, host, error);
}

/* Every signal is blocked already, and stays so: we end with our processes, and not before. */
static void leave_the_host(struct detached *self, struct introduction *host) {
    setsid();
    sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0});
    signal(SIGCHLD, SIG_DFL);
    if (host->fd <= STDERR_FILENO) {
        int low = host->fd;
        host->fd = fcntl(low, F_DUPFD, STDERR_FILENO + 1);
        close(low);
    }
    wp_host_stderr_begin(host->pid);
    wp_descriptors inherited = {0};
    wp_descriptors_list(&self->options, host->fd, &inherited);
    wp_descriptors_release(&inherited);
    wp_descriptors_raise_limit();
    wp_patience = PATIENCE;

    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGTERM);
    sigaddset(&endings, SIGINT);
    self->signals = signalfd(-1, &endings, SFD_NONBLOCK | SFD_CLOEXEC);
}

int main(int argc, char **argv) {
    if (argc == 2 && !strcmp(argv[1], WP_HELPER_ARGUMENT))
        return wp_leaks_help();
    static const struct wp_process_tree_events events = {began, wp_process_files_hold, ending,
                                                         wp_process_files_catch_up, wants_dump};
    static struct detached self;
    struct introduction host;
    if (!read_introduction(&host)) {
        wp_log(WP_LOG_ERROR, "this program is for libwickprof.so to start; use `wickprof run`");
        return 2;
    }
    struct wp_greeting greeting = {0};
    struct wp_error *error = &greeting.reply.error;
    wp_options_init(&self.options);
    int result = wp_options_read_environment(&self.options, error);
    wp_withhold_environment();
    leave_the_host(&self, &host);

    struct wp_forbidden_calls forbidden;
    wp_probe_filters(&self.options, &forbidden);
    wp_write_all(host.fd, &forbidden, sizeof forbidden);
    self.tree = (struct wp_process_tree){.tells = &events, .owner = &self, .root = host.pid};
    if (!wp_handover_is_allowed() || self.signals < 0 || wp_process_tree_open(&self.tree, error))
        return 1;
    greeting.address = self.tree.doors.address;
    greeting.reply.result = result ?: start(&self, &host, error);
    leave_the_folder(&self);
    bool is_wanted = !wp_write_all(host.fd, &greeting, sizeof greeting) && !greeting.reply.result;
    close(host.fd);
    if (is_wanted)
        collect(&self);
    wp_process_tree_close(&self.tree);
    wp_net_stop(self.net);
    return !is_wanted;
}
