#include "reader/leaks/calls.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/xattr.h>

#include "base/file.h"
#include "reader/leaks/registers.h"

static uint64_t number_in(const char *path, const char *key, int base) {
    struct wp_buffer text = {0};
    wp_file_read(path, 1 << 20, &text, NULL);
    const char *at = text.size ? strstr(text.data, key) : NULL;
    uint64_t number = at ? strtoull(at + strlen(key), NULL, base) : 0;
    wp_buffer_free(&text);
    return number;
}

uint64_t wp_thread_figure(pid_t pid, pid_t tid, const char *key, int base) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/status", (int)pid, (int)tid);
    return number_in(path, key, base);
}

bool wp_thread_fetch(pid_t tid, uint64_t address, void *bytes, size_t size) {
    return process_vm_readv(tid, &(struct iovec){bytes, size}, 1,
                            &(struct iovec){(void *)(uintptr_t)address, size}, 1,
                            0) == (ssize_t)size;
}

bool wp_thread_put(pid_t tid, uint64_t address, const void *bytes, size_t size) {
    return process_vm_writev(tid, &(struct iovec){(void *)bytes, size}, 1,
                             &(struct iovec){(void *)(uintptr_t)address, size}, 1,
                             0) == (ssize_t)size;
}

bool wp_call_read(pid_t pid, pid_t tid, struct wp_call_state *call) {
    char path[64];
    struct wp_buffer text = {0};
    snprintf(path, sizeof path, "/proc/%d/task/%d/syscall", (int)pid, (int)tid);
    bool is_known = !wp_file_read(path, 1024, &text, NULL) && text.size && *text.data != 'r';
    if (is_known) {
        char *at = text.data;
        *call = (struct wp_call_state){.number = strtol(at, &at, 10)};
        for (size_t i = 0; call->number >= 0 && i < WP_COUNT(call->arguments); i++)
            call->arguments[i] = strtoull(at, &at, 16);
        call->stack = strtoull(at, &at, 16);
        call->pc = strtoull(at, NULL, 16);
    }
    wp_buffer_free(&text);
    return is_known;
}

bool wp_call_is_resumed(const struct wp_call_state *call) {
    static const long resumed[] = {-1,           SYS_futex,     SYS_ppoll,
                                   SYS_pselect6, SYS_nanosleep, SYS_clock_nanosleep,
                                   SYS_read,     SYS_waitid,    SYS_wait4};
    for (size_t i = 0; i < WP_COUNT(resumed); i++)
        if (call->number == resumed[i])
            return true;
    return false;
}

#ifdef WP_FINISHES_CALLS

enum { IO_URING_ENTER = 426, EPOLL_PWAIT2 = 441, RED_ZONE = 128, MOST_PARTS = 1024 };

bool wp_call_only_waits(const struct wp_call_state *call) {
    switch (call->number) {
    case SYS_recvfrom:
        return !(call->arguments[3] & MSG_WAITALL);
    case SYS_recvmsg:
        return !(call->arguments[2] & MSG_WAITALL);
    case SYS_read:
    case SYS_readv:
    case SYS_accept:
    case SYS_accept4:
#ifdef SYS_poll /* newer processors have only their successors */
    case SYS_poll:
    case SYS_select:
    case SYS_epoll_wait:
    case SYS_pause:
#endif
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_epoll_pwait:
    case EPOLL_PWAIT2:
    case SYS_futex:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_restart_syscall:
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
    case SYS_wait4:
    case SYS_waitid:
    case SYS_flock:
    case SYS_msgrcv:
    case SYS_semop:
    case SYS_semtimedop:
    case SYS_mq_timedreceive:
        return true;
    default:
        return false;
    }
}

bool wp_call_would_suffer(const struct wp_call_state *call) {
    const uint64_t *arguments = call->arguments;
    switch (call->number) {
    case SYS_recvmsg:
        return arguments[2] & MSG_WAITALL;
    case SYS_recvmmsg:
        return arguments[2] > 1 && !(arguments[3] & MSG_WAITFORONE);
    case SYS_io_getevents:
        return arguments[1] > 1;
    case IO_URING_ENTER: /* it would return the number submitted, with nothing completed */
        return (uint32_t)arguments[1];
    case SYS_sendmmsg:
    case SYS_pwritev2:
        return true;
    default:
        return false;
    }
}

static void descriptor_path(pid_t tid, const char *folder, uint64_t fd, char path[static 64]) {
    snprintf(path, 64, "/proc/%d/%s/%d", (int)tid, folder, (int)fd);
}

static bool blocks(pid_t tid, uint64_t fd, uint64_t flags) {
    char path[64];
    descriptor_path(tid, "fdinfo", fd, path);
    return !(flags & MSG_DONTWAIT) && !(number_in(path, "flags:", 8) & O_NONBLOCK);
}

static bool is_stream_socket(pid_t tid, uint64_t fd) {
    char path[64], name[32] = "";
    descriptor_path(tid, "fd", fd, path);
    return getxattr(path, "system.sockprotoname", name, sizeof name - 1) > 0 &&
           (strstr(name, "TCP") || strstr(name, "STREAM"));
}

static bool is_regular(pid_t tid, uint64_t fd) {
    char path[64];
    struct stat file;
    descriptor_path(tid, "fd", fd, path);
    return !stat(path, &file) && S_ISREG(file.st_mode);
}

/* Such as /dev/zero and /dev/urandom, which always fill a buffer. */
static bool is_endless(pid_t tid, uint64_t fd) {
    enum { MEMORY_DEVICES = 1, ZERO = 5, URANDOM = 9 };
    char path[64];
    struct stat file;
    descriptor_path(tid, "fd", fd, path);
    return !stat(path, &file) && S_ISCHR(file.st_mode) && major(file.st_rdev) == MEMORY_DEVICES &&
           minor(file.st_rdev) >= ZERO && minor(file.st_rdev) <= URANDOM;
}

/* Advances an address and a size past what is done. False if nothing is left. */
static bool advance(uint64_t *address, uint64_t *size, uint64_t done) {
    if (done >= *size)
        return false;
    *size -= done;
    if (address)
        *address += done;
    return true;
}

/* The rest of a vector is two calls: for the part that was cut, and for those after it. */
static bool split_vector(pid_t tid, uint64_t vector, uint64_t count,
                         struct wp_unfinished_call *frame) {
    struct iovec parts[MOST_PARTS];
    if (count > MOST_PARTS || !wp_thread_fetch(tid, vector, parts, count * sizeof *parts))
        return false;
    uint64_t done = frame->done, cut = 0;
    for (; cut < count && done >= parts[cut].iov_len; cut++)
        done -= parts[cut].iov_len;
    if (cut == count)
        return false;
    frame->part = (struct iovec){(char *)parts[cut].iov_base + done, parts[cut].iov_len - done};
    frame->first_size = ++cut < count ? frame->part.iov_len : 0;
    frame->second[0] = vector + cut * sizeof *parts;
    frame->second[1] = count - cut;
    return true;
}

static bool plan_message(pid_t tid, struct wp_call_state *call, struct wp_unfinished_call *frame) {
    uint64_t *arguments = call->arguments;
    struct msghdr message;
    /* The kernel has written over the size of the room for control data, which the rest may bring.
     */
    if (!wp_thread_fetch(tid, arguments[1], &message, sizeof message) ||
        (call->number == SYS_recvmsg && message.msg_control) ||
        !split_vector(tid, (uintptr_t)message.msg_iov, message.msg_iovlen, frame))
        return false;
    frame->messages[0].msg_iov = (void *)(call->stack + offsetof(struct wp_unfinished_call, part));
    frame->messages[0].msg_iovlen = 1;
    frame->messages[1].msg_iov = (void *)frame->second[0];
    frame->messages[1].msg_iovlen = (__typeof__(message.msg_iovlen))frame->second[1];
    arguments[1] = call->stack + offsetof(struct wp_unfinished_call, messages);
    frame->second[0] = arguments[1] + sizeof message;
    frame->second[1] = arguments[2];
    return true;
}

/* Sets the arguments of the call that moves the rest. False if this one was not cut short. The
 * frame will be at the call's stack pointer. */
static bool plan_rest(pid_t tid, struct wp_call_state *call, struct wp_unfinished_call *frame) {
    uint64_t *a = call->arguments, fd = a[0];
    switch (call->number) {
    case SYS_write:
        return advance(&a[1], &a[2], frame->done) && blocks(tid, fd, 0);
    case SYS_sendto:
        return advance(&a[1], &a[2], frame->done) && blocks(tid, fd, a[3]);
    case SYS_recvfrom:
        return (a[3] & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL &&
               advance(&a[1], &a[2], frame->done) && blocks(tid, fd, a[3]) &&
               is_stream_socket(tid, fd);
    case SYS_read:
        return advance(&a[1], &a[2], frame->done) && is_endless(tid, fd);
    case SYS_getrandom:
        return advance(&a[0], &a[1], frame->done);
    case SYS_sendfile:
        return advance(NULL, &a[3], frame->done) && blocks(tid, fd, 0) &&
               (is_stream_socket(tid, fd) || is_regular(tid, fd));
    case SYS_recvmsg:
        return (a[2] & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL && blocks(tid, fd, a[2]) &&
               is_stream_socket(tid, fd) && plan_message(tid, call, frame);
    case SYS_sendmsg:
        return blocks(tid, fd, a[2]) && plan_message(tid, call, frame);
    case SYS_writev:
        if (!blocks(tid, fd, 0) || !split_vector(tid, a[1], a[2], frame))
            return false;
        a[1] = call->stack + offsetof(struct wp_unfinished_call, part);
        a[2] = 1;
        return true;
    default:
        return false;
    }
}

/* Makes it look as if the thread had been stopped in the library's call for the rest. */
static bool divert(pid_t tid, struct wp_registers *registers, uint64_t finisher) {
    struct wp_call_state *call = &registers->call;
    struct wp_unfinished_call frame = {.done = (uint64_t)registers->result,
                                       .number = (uint64_t)call->number,
                                       .return_to = call->pc};
    memcpy(frame.saved, call->arguments, sizeof frame.saved);
    _Static_assert(sizeof frame + RED_ZONE <= WP_UNFINISHED_CALL_ROOM, "it spares the red zone");
    call->stack -= WP_UNFINISHED_CALL_ROOM;
    call->pc = finisher;
    return finisher && plan_rest(tid, call, &frame) &&
           wp_thread_put(tid, call->stack, &frame, sizeof frame) &&
           wp_registers_leave_way_back(tid, registers, call->stack);
}

bool wp_call_plan_mending(pid_t tid, struct wp_registers *registers, uint64_t finisher) {
    int64_t result = registers->result;
    /* A close that fails has closed all the same. */
    bool needs_it =
        (result == -EINTR && registers->call.number != SYS_close) ||
        (result > 0 && divert(tid, registers, finisher)) ||
        /* The kernel would make the call for the rest again after some handlers, but not the whole.
         */
        (result == -WP_AGAIN_IF_HANDLER_ALLOWS && registers->call.pc == finisher);
    registers->result = -WP_AGAIN_UNLESS_HANDLED;
    return needs_it;
}

/* False if it was not in a call. */
static bool get_call(pid_t tid, struct wp_registers *registers) {
    return wp_registers_get(tid, registers) && registers->call.number >= 0;
}

static void set_result(pid_t tid, struct wp_registers *registers, int64_t code) {
    registers->result = -code;
    wp_registers_set(tid, registers);
}

void wp_call_mend(pid_t tid, uint64_t finisher) {
    struct wp_registers registers;
    if (get_call(tid, &registers) && wp_call_plan_mending(tid, &registers, finisher))
        wp_registers_set(tid, &registers);
}

static bool has_own_signal(pid_t pid, pid_t tid) {
    uint64_t pending = (wp_thread_figure(pid, tid, "SigPnd:", 16) & ~WP_SAMPLING_SIGNALS) |
                       wp_thread_figure(pid, tid, "ShdPnd:", 16);
    return pending & ~wp_thread_figure(pid, tid, "SigBlk:", 16);
}

int wp_call_shield(pid_t pid, pid_t tid, int signal) {
    struct wp_registers registers;
    int64_t code = get_call(tid, &registers) ? -registers.result : 0;
    if (code != WP_AGAIN_UNLESS_HANDLED && code != WP_AGAIN_WITH_TIME_LEFT)
        return 0;
#ifdef __aarch64__
    /* It is stopped at the call's exit, and the kernel has yet to look at its timers. */
    uint64_t due = signal ? 0 : WP_SAMPLING_SIGNALS;
#else
    uint64_t due = signal ? UINT64_C(1) << (signal - 1) : wp_thread_figure(pid, tid, "SigPnd:", 16);
#endif
    if (!(due & WP_SAMPLING_SIGNALS) || has_own_signal(pid, tid))
        return 0;
    set_result(tid, &registers, WP_AGAIN_ALWAYS);
    return (int)code;
}

void wp_call_review_shield(pid_t pid, pid_t tid, int shield) {
    struct wp_registers registers;
    if (shield && has_own_signal(pid, tid) && get_call(tid, &registers))
        set_result(tid, &registers, shield);
}

uint64_t wp_thread_pointer(pid_t tid) {
    struct wp_registers registers;
    return wp_registers_get(tid, &registers) ? registers.thread_pointer : 0;
}

#else

bool wp_call_only_waits(const struct wp_call_state *call) {
    return call->number >= 0 && wp_call_is_resumed(call);
}

bool wp_call_would_suffer(const struct wp_call_state *call) {
    return !wp_call_is_resumed(call);
}

void wp_call_mend(pid_t tid, uint64_t finisher) {
    (void)tid, (void)finisher;
}

int wp_call_shield(pid_t pid, pid_t tid, int signal) {
    (void)pid, (void)tid, (void)signal;
    return 0;
}

void wp_call_review_shield(pid_t pid, pid_t tid, int shield) {
    (void)pid, (void)tid, (void)shield;
}

uint64_t wp_thread_pointer(pid_t tid) {
    (void)tid;
    return 0;
}

#endif
