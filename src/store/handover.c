#include "store/handover.h"

#include <errno.h>
#include <string.h>

#include "base/syscall.h"

union attachments {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(WP_MESSAGE_FDS * sizeof(int))];
};

bool wp_collector_address_parse(const char *text, struct wp_collector_address *address) {
    enum { TOKEN_AT = WP_SOCKET_NAME_LENGTH + 1, UID_AT = TOKEN_AT + WP_TOKEN_LENGTH + 1 };
    if (!text || strlen(text) <= UID_AT || text[TOKEN_AT - 1] != ':' || text[UID_AT - 1] != ':')
        return false;
    memcpy(address->name, text, sizeof address->name);
    memcpy(address->token, text + TOKEN_AT, sizeof address->token);
    address->uid = 0;
    for (text += UID_AT; *text >= '0' && *text <= '9'; text++)
        address->uid = address->uid * 10 + (uint32_t)(*text - '0');
    return !*text;
}

socklen_t wp_socket_address(const char name[WP_SOCKET_NAME_LENGTH], struct sockaddr_un *address) {
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(address->sun_path + 1, name, WP_SOCKET_NAME_LENGTH);
    return offsetof(struct sockaddr_un, sun_path) + 1 + WP_SOCKET_NAME_LENGTH;
}

int wp_handover_connect(const char name[WP_SOCKET_NAME_LENGTH], uint32_t *uid) {
    int fd = (int)wp_syscall(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return fd;
    struct sockaddr_un address;
    struct ucred peer = {0};
    socklen_t size = wp_socket_address(name, &address), peer_size = sizeof peer;
    long result = wp_syscall(SYS_connect, fd, &address, size)
                      ?: wp_syscall(SYS_getsockopt, fd, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size);
    if (result) {
        wp_syscall(SYS_close, fd);
        return (int)result;
    }
    *uid = peer.uid;
    return fd;
}

int wp_handover_send(int socket, const struct wp_message *message, const int fds[WP_MESSAGE_FDS]) {
    size_t count = 0;
    while (count < WP_MESSAGE_FDS && fds[count] >= 0)
        count++;
    union attachments attachments = {0};
    attachments.header.cmsg_len = CMSG_LEN(count * sizeof(int));
    attachments.header.cmsg_level = SOL_SOCKET;
    attachments.header.cmsg_type = SCM_RIGHTS;
    memcpy(attachments.bytes + CMSG_LEN(0), fds, count * sizeof(int));
    struct iovec body = {(void *)message, sizeof *message};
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
