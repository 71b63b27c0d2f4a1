#include "store/handover.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/hash.h"
#include "base/syscall.h"

union attachments {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(WP_MESSAGE_FDS * sizeof(int))];
};

#define SOCKET_TYPE (SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC)
#define SOCKET_FOLDER "/dev/shm/"

/* The text is the name, the token, and then each number as eight letters from a to p. */
enum { NUMBERS_AT = WP_SOCKET_NAME_LENGTH + WP_TOKEN_LENGTH, LETTERS = 8 };

bool wp_collector_address_parse(const char *text, struct wp_collector_address *address) {
    if (!text || strlen(text) != NUMBERS_AT + LETTERS * WP_COUNT(address->numbers))
        return false;
    memcpy(address->name, text, sizeof address->name);
    memcpy(address->token, text + sizeof address->name, sizeof address->token);
    for (size_t i = 0; text[NUMBERS_AT + i]; i++)
        address->numbers[i / LETTERS] =
            address->numbers[i / LETTERS] << 4 | ((text[NUMBERS_AT + i] - 'a') & 15);
    return true;
}

void wp_collector_address_write(const struct wp_collector_address *address,
                                char text[static WP_VARIABLE_SIZE]) {
    memset(text, 0, WP_VARIABLE_SIZE);
    memcpy(text, WP_COLLECTOR_VARIABLE "=", sizeof WP_COLLECTOR_VARIABLE + 1);
    text += sizeof WP_COLLECTOR_VARIABLE;
    memcpy(text, address->name, sizeof address->name);
    memcpy(text + sizeof address->name, address->token, sizeof address->token);
    for (size_t i = 0; i < LETTERS * WP_COUNT(address->numbers); i++)
        text[NUMBERS_AT + i] =
            (char)('a' + (address->numbers[i / LETTERS] >> (28 - i % LETTERS * 4) & 15));
}

uint32_t wp_namespace(const char *link) {
    char name[32];
    long size = wp_syscall(SYS_readlinkat, AT_FDCWD, link, name, sizeof name);
    return size > 0 ? (uint32_t)wp_hash_bytes(0, name, (size_t)size) | 1 : 0;
}

socklen_t wp_socket_address(const char name[WP_SOCKET_NAME_LENGTH], enum wp_socket_place place,
                            struct sockaddr_un *address) {
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    size_t start = place == WP_SOCKET_FILE ? sizeof SOCKET_FOLDER - 1 : 1;
    if (place == WP_SOCKET_FILE)
        memcpy(address->sun_path, SOCKET_FOLDER, start);
    memcpy(address->sun_path + start, name, WP_SOCKET_NAME_LENGTH);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + start + WP_SOCKET_NAME_LENGTH);
}

void wp_tally_path(const char name[WP_SOCKET_NAME_LENGTH], char path[static WP_TALLY_PATH_SIZE]) {
    size_t folder = sizeof SOCKET_FOLDER - 1;
    memcpy(path, SOCKET_FOLDER, folder);
    memcpy(path + folder, name, WP_SOCKET_NAME_LENGTH);
    memcpy(path + folder + WP_SOCKET_NAME_LENGTH, ".missed", sizeof ".missed");
}

bool wp_handover_is_allowed(void) {
    return wp_sandbox_allows(SYS_socket, (long[6]){AF_UNIX, SOCKET_TYPE}) &&
           wp_sandbox_allows(SYS_getsockopt, (long[6]){0, SOL_SOCKET, SO_PEERCRED}) &&
           wp_sandbox_allows_any(SYS_memfd_create) && wp_sandbox_allows_any(SYS_ftruncate) &&
           wp_sandbox_allows_any(SYS_connect) && wp_sandbox_allows_any(SYS_sendmsg);
}

static long connect_at(int fd, const char name[WP_SOCKET_NAME_LENGTH], enum wp_socket_place place) {
    struct sockaddr_un address;
    socklen_t size = wp_socket_address(name, place, &address);
    return wp_syscall(SYS_connect, fd, &address, size);
}

int wp_handover_connect(const char name[WP_SOCKET_NAME_LENGTH], struct ucred *listener) {
    int fd = (int)wp_syscall(SYS_socket, AF_UNIX, SOCKET_TYPE, 0);
    if (fd < 0)
        return fd;
    socklen_t size = sizeof *listener;
    long result = connect_at(fd, name, WP_SOCKET_ABSTRACT);
    if (result == -ECONNREFUSED && !connect_at(fd, name, WP_SOCKET_FILE))
        result = 0;
    if ((result =
             result ?: wp_syscall(SYS_getsockopt, fd, SOL_SOCKET, SO_PEERCRED, listener, &size)))
        wp_syscall(SYS_close, fd);
    return result ? (int)result : fd;
}

int wp_handover_send(int socket, const struct wp_message *message, const int fds[WP_MESSAGE_FDS]) {
    return wp_handover_send_bytes(socket, message, sizeof *message, fds);
}

int wp_handover_send_bytes(int socket, const void *bytes, size_t size,
                           const int fds[WP_MESSAGE_FDS]) {
    size_t count = 0;
    while (count < WP_MESSAGE_FDS && fds[count] >= 0)
        count++;
    union attachments attachments = {0};
    attachments.header.cmsg_len = CMSG_LEN(count * sizeof(int));
    attachments.header.cmsg_level = SOL_SOCKET;
    attachments.header.cmsg_type = SCM_RIGHTS;
    memcpy(attachments.bytes + CMSG_LEN(0), fds, count * sizeof(int));
    struct iovec body = {(void *)bytes, size};
    struct msghdr envelope = {.msg_iov = &body,
                              .msg_iovlen = 1,
                              .msg_control = count ? &attachments : NULL,
                              .msg_controllen = count ? CMSG_SPACE(count * sizeof(int)) : 0};
    long sent = wp_syscall(SYS_sendmsg, socket, &envelope, MSG_NOSIGNAL);
    return sent < 0 ? (int)sent : 0;
}

int wp_handover_receive(int socket, struct wp_message *message, int fds[WP_MESSAGE_FDS]) {
    union attachments attachments = {0};
    struct iovec body = {message, sizeof *message};
    struct msghdr envelope = {.msg_iov = &body,
                              .msg_iovlen = 1,
                              .msg_control = &attachments,
                              .msg_controllen = CMSG_LEN(WP_MESSAGE_FDS * sizeof(int))};
    *message = (struct wp_message){0};
    fds[0] = fds[1] = -1;
    long size = wp_syscall(SYS_recvmsg, socket, &envelope, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
    if (size < 0)
        return (int)size;
    if (envelope.msg_controllen && attachments.header.cmsg_type == SCM_RIGHTS)
        memcpy(fds, attachments.bytes + CMSG_LEN(0), attachments.header.cmsg_len - CMSG_LEN(0));
    if (size != sizeof *message)
        message->kind = 0;
    return size || fds[0] >= 0 ? 0 : -EPIPE;
}
