#include "cli/attach/visits.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory_map.h"
#include "cli/common/processes.h"
#include "cli/common/programs.h"
#include "cli/run/preload.h"

#define PATIENCE (10 * WP_SECOND)
/* A program that has just begun may still be in its loader, or about to make a call such as unshare
 * that only a lone thread may make. It is left alone for the first, or until it has worked for the
 * second. */
#define SETTLING (100 * WP_MILLISECOND)
#define SETTLING_WORK (20 * WP_MILLISECOND)
#define SECOND_TRY (250 * WP_MILLISECOND)
#define SEARCH_PERIOD (20 * WP_MILLISECOND)

enum { MOST_AT_ONCE = 8, FEWEST_STEPS = 100, LARGEST_LIBRARY = 256 << 20 };

/* A copy has no permissions, mount options or path that could keep it from a host. */
static int copy_library(struct wp_visits *visits, struct wp_error *error) {
    char path[PATH_MAX];
    struct wp_buffer bytes = {0};
    int result =
        wp_find_our_library(path, error) ?: wp_file_read(path, LARGEST_LIBRARY, &bytes, error);
    int fd = visits->library = memfd_create(WP_LIBRARY_FILE, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (!result &&
        (fd < 0 || wp_write_all(fd, bytes.data, bytes.size) ||
         fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)))
        result = wp_fail(error, errno, "cannot copy %s into memory: %s", path, strerror(errno));
    wp_buffer_free(&bytes);
    return result;
}

static bool enqueue(struct wp_visits *visits, pid_t pid, uint64_t from) {
    struct wp_task_facts facts;
    wp_process_facts(pid, &facts);
    struct wp_visit visit = {.pid = pid, .connection = -1, .since = from, .worked = facts.cpu_time};
    return wp_vec_push(&visits->waiting, visit);
}

int wp_visits_open(struct wp_visits *visits, struct wp_process_tree *tree,
                   const struct wp_options *options, struct wp_error *error) {
    struct wp_doors names;
    struct wp_buffer settings = {0};
    struct wp_visit_request *request = &visits->request;
    int result = wp_doors_name(&names, error) ?: copy_library(visits, error);
    visits->tree = tree;
    memcpy(visits->door.name, names.address.name, sizeof visits->door.name);
    memcpy(visits->door.token, names.address.token, sizeof visits->door.token);
    memcpy(request->version, PACKAGE_VERSION, sizeof PACKAGE_VERSION);
    request->store_version = WP_STORE_VERSION;
    request->collector = tree->doors.address;
    memcpy(request->door, visits->door.name, sizeof request->door);
    wp_preload_settings(options, &settings);
    if (settings.failed || settings.size >= sizeof request->settings ||
        !enqueue(visits, tree->root, 0))
        result = wp_fail(error, ENOMEM, "there is not enough memory");
    else
        memcpy(request->settings, settings.data, settings.size);
    wp_buffer_free(&settings);
    return result;
}

static void move_to(struct wp_visit *visit, int stage) {
    visit->stage = stage;
    visit->steps = 0;
    visit->since = wp_now();
}

static void release(struct wp_visit *visit) {
    wp_injection_free(visit->injection);
    visit->injection = NULL;
    if (visit->connection >= 0)
        close(visit->connection);
    visit->connection = -1;
}

static struct wp_visit *visit_to(struct wp_visits *visits, pid_t pid) {
    for (size_t i = 0; i < visits->waiting.count; i++)
        if (visits->waiting.items[i].pid == pid)
            return &visits->waiting.items[i];
    return NULL;
}

/* A fork records by itself, until it becomes another program. */
static bool is_recording(struct wp_visits *visits, pid_t pid) {
    const struct wp_member *member = wp_process_tree_member(visits->tree, pid);
    return member && member->store.header->ending != WP_EXECUTING;
}

/* An exec that began before the hooks were there, or that is a bare system call, leaves a store
 * that seems to be in use. */
static void suspect(struct wp_visits *visits, pid_t pid) {
    (void)wp_vec_push(&visits->suspects, ((struct wp_suspect){pid, wp_now() + SETTLING}));
}

static pid_t caller_of(int connection) {
    struct ucred peer = {0};
    getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    return peer.pid;
}

static bool is_connected(const struct wp_visits *visits, pid_t pid) {
    for (size_t i = 0; i < visits->held.count; i++)
        if (caller_of(visits->held.items[i].fd) == pid)
            return true;
    return false;
}

static bool has_lost_library(const struct wp_visits *visits, pid_t pid) {
    struct wp_memory_map map;
    int result = wp_memory_map_read(pid, &map);
    bool has_lost = result == -EACCES ? !is_connected(visits, pid)
                                      : !result && !wp_area_named(&map, "libwickprof");
    wp_memory_map_free(&map);
    return has_lost;
}

/* What our hook would have written. */
static void note_exec(const struct wp_member *member) {
    struct wp_store *store = (struct wp_store *)member->store.header;
    store->ending = WP_EXECUTING;
}

static void examine_suspects(struct wp_visits *visits) {
    for (size_t i = visits->suspects.count; i--;) {
        struct wp_suspect one = visits->suspects.items[i];
        if (wp_now() < one.due)
            continue;
        visits->suspects.items[i] = visits->suspects.items[--visits->suspects.count];
        if (is_recording(visits, one.pid) && has_lost_library(visits, one.pid))
            note_exec(wp_process_tree_member(visits->tree, one.pid));
    }
}

static void greet(struct wp_visits *visits, struct wp_visit *visit, int connection) {
    struct wp_stub_greeting greeting = {.library = WP_VISIT_LIBRARY_PATH, .entry = WP_VISIT_ENTRY};
    struct wp_visit_request *request = &visits->request;
    memcpy(greeting.token, visits->door.token, sizeof greeting.token);
    if (wp_injection_finds_library(visit->injection))
        memcpy(greeting.library, WP_LIBRARY_FILE, sizeof WP_LIBRARY_FILE);
    const char *filters = wp_injection_filters(visit->injection);
    size_t size = strlen(filters) + 1;
    memcpy(request->filters, filters, size);
    wp_handover_send_bytes(connection, &greeting, sizeof greeting, (int[]){visits->library, -1});
    send(connection, request, offsetof(struct wp_visit_request, filters) + size, MSG_NOSIGNAL);
    visit->connection = connection;
    move_to(visit, WP_VISIT_STARTING);
}

/* A caller is a thread that we have had started, or one that waits for our end. */
static void admit(struct wp_visits *visits, int connection) {
    pid_t pid = caller_of(connection);
    struct wp_visit *visit = visit_to(visits, pid);
    if (visit && visit->stage == WP_VISIT_CALLED)
        return greet(visits, visit, connection);
    while (!wp_process_tree_member(visits->tree, pid) && wp_process_tree_serve(visits->tree)) {
    }
    if (!wp_process_tree_member(visits->tree, pid) ||
        !wp_vec_push(&visits->held, ((struct pollfd){connection, POLLIN, 0})))
        close(connection);
}

static void answer_doors(struct wp_visits *visits) {
    enum { MOST_CALLERS = 1024 };
    for (size_t i = 0; i < visits->entrances.count; i++)
        for (int count = 0, fd;
             count < MOST_CALLERS && (fd = accept4(visits->entrances.items[i].door, NULL, NULL,
                                                   SOCK_NONBLOCK | SOCK_CLOEXEC)) >= 0;
             count++)
            admit(visits, fd);
}

static void drop_ended(struct wp_visits *visits, int patience_ms) {
    poll(visits->held.items, visits->held.count, patience_ms);
    for (size_t i = visits->held.count; i--;)
        if (visits->held.items[i].revents) {
            suspect(visits, caller_of(visits->held.items[i].fd));
            close(visits->held.items[i].fd);
            visits->held.items[i] = visits->held.items[--visits->held.count];
        }
}

/* Anything but a reply is the loader's complaint. */
static int hear_reply(const struct wp_visit *visit, struct wp_error *error) {
    struct wp_reply reply = {0};
    ssize_t size = recv(visit->connection, &reply, sizeof reply, 0);
    if (size < 0)
        return 0;
    if (!size)
        return wp_fail(error, EPIPE, "our thread in it ended without an answer");
    if (size != sizeof reply)
        return wp_fail(error, ENOEXEC,
                       "it cannot load the library: %.*s; use a wickprof that is built "
                       "for its C library",
                       (int)size, (const char *)&reply);
    return reply.result
               ? wp_fail(error, ENOTSUP, "%.*s", (int)sizeof reply.error.text, reply.error.text)
               : 1;
}

static int begin(struct wp_visits *visits, struct wp_visit *visit, struct wp_error *error) {
    move_to(visit, WP_VISIT_SEEKING);
    return wp_injection_begin(&visit->injection, visit->pid, &visits->door, error)
               ?: wp_entrances_open_for(&visits->entrances, visit->pid, visits->door.name,
                                        visits->tree, error);
}

static int give_up(const struct wp_visit *visit, struct wp_error *error) {
    static const char *const causes[] = {
        [WP_VISIT_SEEKING] =
            "none of its threads came to a place where it is safe to borrow one. They "
            "were writing, or in the C library, the allocator, a signal handler or code without "
            "unwind tables",
        [WP_VISIT_CALLED] = "no new thread of its called us. It may be at its limit of threads, "
                            "memory or descriptors",
        [WP_VISIT_STARTING] =
            "it did not load the library. A thread of its may be stuck in dlopen or malloc"};
    return wp_fail(error, ETIMEDOUT,
                   "in ten seconds %s; try again, or start it under `wickprof run`",
                   causes[visit->stage]);
}

/* 1 once it records, 0 until then, or a refusal. */
static int advance(struct wp_visits *visits, struct wp_visit *visit, struct wp_error *error) {
    if (visit->stage == WP_VISIT_QUEUED)
        return is_recording(visits, visit->pid) ? 1 : begin(visits, visit, error);
    if (wp_injection_is_outdated(visit->injection) && !wp_process_has_ended(visit->pid))
        return wp_fail(error, ESTALE, "it has become another program; try again");
    int result = visit->stage == WP_VISIT_SEEKING    ? wp_injection_try(visit->injection, error)
                 : visit->stage == WP_VISIT_STARTING ? hear_reply(visit, error)
                                                     : 0;
    if (result > 0 && visit->stage == WP_VISIT_SEEKING) {
        move_to(visit, WP_VISIT_CALLED);
        return 0;
    }
    if (result <= 0 && wp_process_has_ended(visit->pid))
        return wp_fail(error, ESRCH, "it has ended");
    /* On a machine that is overloaded, all that time may hold only a few tries. */
    bool is_hopeless = ++visit->steps > FEWEST_STEPS && wp_now() - visit->since > PATIENCE;
    return result ?: is_hopeless ? give_up(visit, error) : 0;
}

/* False if it has gone. */
static bool count_missing(struct wp_visits *visits, pid_t pid, const char *cause) {
    struct wp_task_facts facts;
    struct wp_error error;
    if (!wp_process_facts(pid, &facts) || wp_process_has_ended(pid))
        return false;
    wp_fail(&error, 0, "for %s, %s", facts.name, cause);
    wp_collector_count_missing(visits->tree->collector, 1, error.text);
    return true;
}

/* Returns whether the process is still to be kept in mind. */
static bool conclude(struct wp_visits *visits, struct wp_visit *visit, int result,
                     struct wp_error *error) {
    if (!visits->outcome && result > 0)
        visits->pause = wp_injection_pause(visit->injection);
    if (visit->stage == WP_VISIT_STARTING)
        suspect(visits, visit->pid);
    release(visit);
    if (result > 0)
        wp_process_tree_serve(visits->tree);
    /* It may have been starting, or an earlier visit may have been ending. */
    if (result < 0 && result != -ESRCH && !visit->is_second_try &&
        (visits->outcome || result == -EBUSY || result == -ESTALE)) {
        visit->is_second_try = true;
        visit->stage = WP_VISIT_QUEUED;
        visit->since = wp_now() + SECOND_TRY;
        return true;
    }
    if (!visits->outcome) {
        visits->outcome = result;
        visits->refusal = *error;
        return false;
    }
    visit->stage = WP_VISIT_REFUSED;
    /* The search finds another program anew. */
    return result < 0 && result != -ESRCH && result != -ESTALE &&
           count_missing(visits, visit->pid, error->text);
}

/* A daemon's parent may have ended, so any member counts as a forebear. */
static bool is_of_tree(struct wp_process_tree *tree, pid_t pid) {
    enum { DEEPEST = 4096 };
    struct wp_task_facts facts = {.parent = pid};
    for (int depth = 0; depth < DEEPEST && facts.parent != getpid(); depth++) {
        if (wp_process_tree_member(tree, facts.parent))
            return true;
        if (!wp_process_facts(facts.parent, &facts))
            break;
    }
    return false;
}

static int by_pid(const void *left, const void *right) {
    return *(const pid_t *)left - *(const pid_t *)right;
}

static void search(struct wp_visits *visits) {
    enum { RESTS_FOR_EACH_SEARCH = 50 };
    uint64_t start = wp_now(), work = wp_clock(CLOCK_THREAD_CPUTIME_ID);
    wp_pids all = {0}, *known = &visits->strangers;
    size_t strangers = 0;
    wp_list_pids("/proc", &all); /* in rising order */
    work = wp_clock(CLOCK_THREAD_CPUTIME_ID) - work;
    for (size_t i = 0; i < all.count; i++) {
        pid_t pid = all.items[i];
        bool is_stranger = known->count &&
                           bsearch(&pid, known->items, known->count, sizeof pid, by_pid) &&
                           !wp_process_tree_member(visits->tree, pid);
        if (!is_stranger && (is_recording(visits, pid) || visit_to(visits, pid)))
            continue;
        if (is_stranger || !is_of_tree(visits->tree, pid))
            all.items[strangers++] = pid;
        else
            enqueue(visits, pid, visits->next_search ? start + SETTLING : 0);
    }
    free(known->items);
    *known = all;
    known->count = strangers;
    for (size_t i = visits->waiting.count; i--;)
        if (visits->waiting.items[i].stage == WP_VISIT_REFUSED &&
            wp_process_has_ended(visits->waiting.items[i].pid))
            visits->waiting.items[i] = visits->waiting.items[--visits->waiting.count];
    visits->next_search = start + WP_MAX(SEARCH_PERIOD, work * RESTS_FOR_EACH_SEARCH);
}

static bool is_due(const struct wp_visit *visit) {
    struct wp_task_facts facts;
    return wp_now() >= visit->since ||
           (!visit->is_second_try && wp_process_facts(visit->pid, &facts) &&
            facts.cpu_time >= visit->worked + SETTLING_WORK);
}

uint64_t wp_visits_step(struct wp_visits *visits) {
    answer_doors(visits);
    drop_ended(visits, 0);
    examine_suspects(visits);
    if (visits->outcome > 0 && wp_now() >= visits->next_search)
        search(visits);
    size_t busy = 0;
    for (size_t i = 0; i < visits->waiting.count; i++)
        busy += visits->waiting.items[i].injection != NULL;
    uint64_t pause = SEARCH_PERIOD;
    for (size_t i = visits->waiting.count; i--;) {
        struct wp_visit *visit = &visits->waiting.items[i];
        if (visit->stage == WP_VISIT_REFUSED ||
            (visit->stage == WP_VISIT_QUEUED && (!is_due(visit) || busy++ >= MOST_AT_ONCE)))
            continue;
        struct wp_error error = {""};
        int result = advance(visits, visit, &error);
        /* Ever more rarely, so that a host which is hard to catch is not slowed. */
        pause = WP_MIN(pause, WP_MILLISECOND + (wp_now() - visit->since) / 256);
        if (result && !conclude(visits, visit, result, &error))
            *visit = visits->waiting.items[--visits->waiting.count];
    }
    return wp_now() + pause;
}

void wp_visits_close(struct wp_visits *visits) {
    for (size_t i = 0; i < visits->waiting.count; i++) {
        struct wp_visit *visit = &visits->waiting.items[i];
        if (visits->outcome > 0 &&
            (visit->injection || (visit->stage == WP_VISIT_QUEUED && visit->is_second_try)) &&
            !is_recording(visits, visit->pid))
            count_missing(visits, visit->pid, "the recording ended before it could be attached to");
        release(visit);
    }
    visits->waiting.count = 0;
    answer_doors(visits);
    wp_entrances_close(&visits->entrances);
    for (size_t i = 0; i < visits->held.count; i++)
        shutdown(visits->held.items[i].fd, SHUT_WR);
    /* One that is stopped does it when it goes on. */
    for (uint64_t limit = wp_now() + 3 * WP_SECOND; visits->held.count && wp_now() < limit;)
        drop_ended(visits, 100);
}
