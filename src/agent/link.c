#include "agent/link.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "agent/state.h"
#include "base/futex.h"
#include "host/process.h"

#define LONGEST_WAIT (30 * WP_SECOND)
#define LONGEST_ACCOUNT WP_SECOND
#define LONGEST_STANDSTILL (2 * WP_SECOND)

enum { UNMAPPED_USER = 65534 };

struct wp_link wp_link;
static int opened = -1;
static _Atomic int32_t collector_pid; /* as our pid namespace has it, or 0 */

/* Once the collector is gone anyone can take its name, and a store is writable. In another user
 * namespace its user may have no number, and then only its pid can be compared. */
static bool is_the_collector(const struct ucred *peer) {
    const struct wp_collector_address *address = &wp_link.address;
    if (peer->uid == address->uid || peer->uid == 0)
        return true;
    return wp_namespace("/proc/self/ns/user") != address->user_namespace &&
           ((uint32_t)peer->pid == address->pid || (!peer->pid && peer->uid == UNMAPPED_USER));
}

static int connect_to_collector(struct ucred *peer) {
    int socket = wp_handover_connect(wp_link.address.name, peer);
    if (socket < 0)
        return socket;
    if (!is_the_collector(peer)) {
        wp_syscall(SYS_close, socket);
        return -ECONNREFUSED;
    }
    collector_pid = peer->pid;
    return socket;
}

/* Yama admits only ancestors, as `wickprof run` mostly is. Naming that would admit the whole tree,
 * so it is done only for a process that has asked for scans. */
void wp_link_admit_scans(void) {
    if (collector_pid > 0 &&
        (wp_link.kind == WP_LINK_DETACHED || (wp_agent.ever & WICK_UNREACHABLE_SPACE)))
        wp_syscall(SYS_prctl, PR_SET_PTRACER, collector_pid);
}

static int tell(int socket, enum wp_message_kind kind, bool awaits_reply, int first_fd,
                int second_fd) {
    struct wp_message message = {
        .kind = kind, .pid = wp_getpid(), .exit_status = wp_link.exit_status};
    /* Many programs close stderr as they exit. */
    message.can_report = awaits_reply && (kind == WP_MESSAGE_DUMP ||
                                          (kind == WP_MESSAGE_LAST_DUMP && socket > STDERR_FILENO &&
                                           wp_syscall(SYS_fcntl, STDERR_FILENO, F_GETFD) >= 0));
    memcpy(message.token, wp_link.address.token, sizeof message.token);
    return socket < 0 ? socket : wp_handover_send(socket, &message, (int[]){first_fd, second_fd});
}

static void close_if_open(int fd) {
    if (fd >= 0)
        wp_syscall(SYS_close, fd);
}

static bool is_stopped(int32_t pid) {
    char path[32] = "", *start = path + 16, text[128] = "";
    memcpy(start, "/stat", sizeof "/stat");
    for (; pid > 0; pid /= 10)
        *--start = (char)('0' + pid % 10);
    start -= strlen("/proc/");
    memcpy(start, "/proc/", strlen("/proc/")); // NOLINT(*not-null-terminated*): the rest follows
    int fd = (int)wp_syscall(SYS_openat, AT_FDCWD, start, O_RDONLY | O_CLOEXEC);
    if (fd >= 0)
        wp_syscall(SYS_read, fd, text, sizeof text - 1);
    close_if_open(fd);
    return strstr(text, ") T ") || strstr(text, ") t ");
}

bool wp_link_open(void) {
    opened = connect_to_collector(&(struct ucred){0});
    wp_link.network_namespace = wp_namespace("/proc/self/ns/net");
    return opened >= 0 || opened == -EAGAIN;
}

void wp_link_close(void) {
    close_if_open(opened);
    opened = -1;
}

static int open_tally(void) {
    char path[WP_TALLY_PATH_SIZE];
    wp_tally_path(wp_link.address.name, path);
    return (int)wp_syscall(SYS_openat, AT_FDCWD, path,
                           O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
}

/* Once one process has given up on the collector, none waits until it has counted that one. */
static bool is_held_up(uint64_t since) {
    int tally = open_tally();
    bool has_missed = tally >= 0 && wp_syscall(SYS_lseek, tally, 0, SEEK_END) > 0;
    close_if_open(tally);
    return has_missed || wp_now() - since > LONGEST_STANDSTILL ||
           is_stopped((int32_t)wp_link.address.pid);
}

static void count_as_missing(void) {
    uint64_t limits[2] = {0};
    wp_syscall(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, limits);
    int tally = open_tally();
    long size = tally < 0 ? -1 : wp_syscall(SYS_lseek, tally, 0, SEEK_END);
    if (size >= 0 && (uint64_t)size < limits[0] / 2) /* well short of a SIGXFSZ */
        wp_syscall(SYS_write, tally, "", 1);
    close_if_open(tally);
}

/* A queue holds only so many callers, and a user may have no more descriptors on their way than
 * ulimit -n. So a crowd of new processes may have to let the collector catch up. */
void wp_link_hand_over(int store, bool is_new_program) {
    int socket = opened;
    opened = -1;
    int executable = is_new_program ? (int)wp_syscall(SYS_openat, AT_FDCWD, "/proc/self/exe",
                                                      O_RDONLY | O_CLOEXEC)
                                    : -1;
    for (uint64_t start = wp_now();; socket = -1) {
        if (socket < 0)
            socket = connect_to_collector(&(struct ucred){0});
        int result = tell(socket, WP_MESSAGE_STORE, false, store, executable);
        /* At once: a silent caller would keep the collector from those who queue behind it. */
        close_if_open(socket);
        if (result != -EAGAIN && result != -ETOOMANYREFS)
            break;
        if (is_held_up(start)) {
            count_as_missing();
            break;
        }
        wp_pause(20 * WP_MILLISECOND);
    }
    close_if_open(executable);
    wp_link_admit_scans();
}

int wp_link_send_library(uint32_t module, uint64_t bias, int file) {
    struct wp_message message = {
        .kind = WP_MESSAGE_LIBRARY, .pid = wp_getpid(), .module = module, .bias = bias};
    memcpy(message.token, wp_link.address.token, sizeof message.token);
    int socket = connect_to_collector(&(struct ucred){0});
    int result = socket < 0 ? socket : wp_handover_send(socket, &message, (int[]){file, -1});
    close_if_open(socket);
    return result;
}

void wp_link_request_dump(void) {
    int socket = connect_to_collector(&(struct ucred){0});
    struct wp_store *store = wp_process_store();
    if (tell(socket, WP_MESSAGE_DUMP, false, -1, -1) && store)
        store->dumps_wanted++;
    close_if_open(socket);
}

static bool await_reply(int socket, int32_t collector, uint64_t patience) {
    clockid_t its_clock = (clockid_t)(~(uint32_t)collector << 3 | 2);
    uint64_t start = wp_now(), moved_at = start, used = 0;
    for (uint64_t now = start; now - moved_at < LONGEST_STANDSTILL && now - start < patience;) {
        struct pollfd source = {.fd = socket, .events = POLLIN};
        long moment[2] = {0, 20 * WP_MILLISECOND};
        long result = wp_syscall(SYS_ppoll, &source, 1, moment);
        if (result && result != -EINTR)
            return result > 0;
        if (collector && is_stopped(collector))
            break;
        uint64_t used_now = collector ? wp_cpu_clock(its_clock) : 0;
        now = wp_now();
        /* Its other threads may wake now and then, whatever holds it up. */
        if (used_now - used > WP_MILLISECOND)
            moved_at = now;
        used = used_now;
    }
    return false;
}

uint64_t wp_link_resident_size(void) {
    char text[64] = "";
    int fd = (int)wp_syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/statm", O_RDONLY | O_CLOEXEC);
    if (fd >= 0)
        wp_syscall(SYS_read, fd, text, sizeof text - 1);
    close_if_open(fd);
    uint64_t pages = 0;
    for (const char *at = strchr(text, ' '); at && *++at >= '0';)
        pages = pages * 10 + (uint64_t)(*at - '0');
    return pages * getauxval(AT_PAGESZ);
}

void wp_link_await_account(const struct wp_store *store) {
    if (wp_link_resident_size() <= store->account_above)
        return;
    struct ucred peer = {0};
    int socket = connect_to_collector(&peer);
    if (!tell(socket, WP_MESSAGE_LAST_ACCOUNT, true, -1, -1))
        await_reply(socket, peer.pid == wp_getpid() ? 0 : peer.pid, LONGEST_ACCOUNT);
    close_if_open(socket);
}

int wp_link_await_files(enum wp_message_kind kind, struct wp_error *error) {
    struct ucred peer = {0};
    struct wp_reply reply = {.result = -ETIMEDOUT};
    int socket = connect_to_collector(&peer), result = tell(socket, kind, true, -1, -1);
    if (!result && await_reply(socket, peer.pid == wp_getpid() ? 0 : peer.pid, LONGEST_WAIT)) {
        long size = wp_syscall(SYS_read, socket, &reply, sizeof reply);
        result = !size || size == -ECONNRESET ? -ECONNREFUSED : 0;
    }
    close_if_open(socket);
    *error = reply.error;
    error->text[sizeof error->text - 1] = '\0';
    /* Out of its reach, as in a sandbox, we cannot know that it has ended. It sees us end. */
    if (result == -ECONNREFUSED && wp_namespace("/proc/self/ns/net") != wp_link.network_namespace)
        result = -ETIMEDOUT;
    return result == -ECONNREFUSED ? result : result ? -ETIMEDOUT : reply.result;
}
