#include "host/credentials.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/types.h>

#include "base/futex.h"
#include "hook/hook.h"
#include "host/process.h"
#include "host/thread.h"

/* All that decides whether a thread may change its ids. */
struct credentials {
    uint32_t capabilities[6], users[3], groups[3];
    long secure_bits;
};

static _Atomic uint32_t own_threads;
static struct credentials of_own_threads;
static bool own_threads_differ; /* from one another */

static struct credentials of_caller(void) {
    struct credentials now = {.secure_bits = wp_syscall(SYS_prctl, PR_GET_SECUREBITS)};
    uint32_t header[] = {0x20080522 /* version 3 */, 0};
    wp_syscall(SYS_capget, header, now.capabilities);
    wp_syscall(SYS_getresuid, &now.users[0], &now.users[1], &now.users[2]);
    wp_syscall(SYS_getresgid, &now.groups[0], &now.groups[1], &now.groups[2]);
    return now;
}

static bool caller_differs(void) {
    struct credentials now = of_caller();
    return memcmp(&now, &of_own_threads, sizeof now) != 0;
}

void wp_credentials_thread_starting(void) {
    own_threads_differ = own_threads++ && (own_threads_differ || caller_differs());
    of_own_threads = of_caller();
}

void wp_credentials_thread_ended(void) {
    own_threads--;
}

void wp_credentials_forked(void) {
    own_threads = 0;
}

static bool has_own_threads(void) {
    return own_threads && !wp_tls.inside && !wp_process_borrowed();
}

/* A new thread has the credentials of the one that starts it. */
static void follow_caller(void) {
    int saved_errno = errno;
    if (has_own_threads() && (own_threads_differ || caller_differs())) {
        wp_process_events.stop_threads();
        wp_process_events.start_threads();
    }
    errno = saved_errno;
}

static void before_losing_access(void) {
    if (wp_process_events.losing_access && !wp_process_borrowed())
        wp_process_events.losing_access();
}

static void before_becoming(uid_t user) {
    if (user != 0 && user != (uid_t)-1 && !wp_syscall(SYS_geteuid))
        before_losing_access();
}

WP_HOOK(WP_HOOKS_ALWAYS, int, chroot, (const char *path), (path)) {
    before_losing_access();
    return WP_REAL(chroot)(path);
}

/* The C library has every thread repeat these calls, and aborts if the results differ. */
#define ID_HOOK(name, parameters, arguments, new_user)                                             \
    WP_HOOK(WP_HOOKS_ALWAYS, int, name, parameters, arguments) {                                   \
        before_becoming(new_user);                                                                 \
        follow_caller();                                                                           \
        int result = WP_REAL(name) arguments;                                                      \
        if (has_own_threads())                                                                     \
            of_own_threads = of_caller();                                                          \
        return result;                                                                             \
    }

ID_HOOK(setuid, (uid_t user), (user), user)
ID_HOOK(seteuid, (uid_t user), (user), user)
ID_HOOK(setreuid, (uid_t real, uid_t effective), (real, effective), effective)
ID_HOOK(setresuid, (uid_t real, uid_t effective, uid_t saved), (real, effective, saved), effective)
ID_HOOK(setgid, (gid_t group), (group), 0)
ID_HOOK(setegid, (gid_t group), (group), 0)
ID_HOOK(setregid, (gid_t real, gid_t effective), (real, effective), 0)
ID_HOOK(setresgid, (gid_t real, gid_t effective, gid_t saved), (real, effective, saved), 0)
ID_HOOK(setgroups, (size_t count, const gid_t *groups), (count, groups), 0)
ID_HOOK(initgroups, (const char *user, gid_t group), (user, group), 0)

/* A thread that has been joined counts in the kernel for a moment longer, so try for a while. */
#define ALONE(call)                                                                                \
    ({                                                                                             \
        int errno_before = errno;                                                                  \
        __auto_type outcome = call;                                                                \
        if (is_refused_for_threads(outcome)) {                                                     \
            wp_process_events.stop_threads();                                                      \
            for (int tries = 0;                                                                    \
                 errno = errno_before, (outcome = call) && is_worth_a_retry(tries);)               \
                tries++;                                                                           \
            wp_process_events.start_threads();                                                     \
        }                                                                                          \
        outcome;                                                                                   \
    })

static bool may_be_for_threads(void) {
    return errno == EINVAL || errno == EUSERS;
}

static bool is_refused_for_threads(long result) {
    return result && may_be_for_threads() && has_own_threads();
}

static bool is_worth_a_retry(int tries) {
    enum { MOST_TRIES = 100 };
    wp_pause(WP_MILLISECOND);
    return may_be_for_threads() && wp_host_threads == 1 && tries < MOST_TRIES;
}

WP_HOOK(WP_HOOKS_ALWAYS, int, unshare, (int flags), (flags)) {
    return ALONE(WP_REAL(unshare)(flags));
}

WP_HOOK(WP_HOOKS_ALWAYS, int, setns, (int fd, int kinds), (fd, kinds)) {
    return ALONE(WP_REAL(setns)(fd, kinds));
}

/* A lone thread that gives up rights means the process to have none. Among several, a thread may
 * act for another user on each request. */
static void after_change_to_one_thread(void) {
    if (wp_host_threads == 1)
        follow_caller();
}

WP_HOOK(WP_HOOKS_ALWAYS, int, capset, (void *header, const void *sets), (header, sets)) {
    int result = WP_REAL(capset)(header, sets);
    after_change_to_one_thread();
    return result;
}

long wp_credentials_call(wp_syscall_function *real, long number, long a, long b, long c) {
    if (number == SYS_unshare || number == SYS_setns)
        return ALONE(real(number, a, b, c, 0, 0, 0));
    if (number != SYS_capset)
        before_becoming((uid_t)(number == SYS_setuid ? a : b));
    long result = real(number, a, b, c, 0, 0, 0);
    after_change_to_one_thread();
    return result;
}
