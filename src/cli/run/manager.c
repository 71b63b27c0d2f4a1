#include "cli/run/manager.h"

#include <errno.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/compiler.h"
#include "cli/common/processes.h"
#include "cli/run/doors.h"

enum { LONGEST_MESSAGE = 4096, MOST_DESCRIPTORS = 253 };

static int take_name(struct wp_manager *manager, const struct wp_doors *named,
                     enum wp_socket_place place) {
    struct sockaddr_un own;
    socklen_t size = wp_socket_address(named->address.name, place, &own);
    if (bind(manager->socket, (struct sockaddr *)&own, size))
        return -errno;
    if (place == WP_SOCKET_FILE)
        chmod(own.sun_path, 0666);
    else
        own.sun_path[0] = '@';
    snprintf(manager->variable, sizeof manager->variable, "NOTIFY_SOCKET=%s", own.sun_path);
    return 0;
}

int wp_manager_open(struct wp_manager *manager) {
    *manager = (struct wp_manager){.socket = -1, .address.sun_family = AF_UNIX};
    const char *name = getenv("NOTIFY_SOCKET");
    if (!name || (*name != '/' && *name != '@') || strlen(name) >= sizeof manager->address.sun_path)
        return 0;
    memcpy(manager->address.sun_path, name, strlen(name));
    manager->address.sun_path[0] = *name == '@' ? '\0' : '/';
    manager->address_size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(name));

    int fd = manager->socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) ||
        setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = 1},
                   sizeof(struct timeval)))
        return -errno;
    /* A path leads out of a network namespace, so the program gets one if the manager gave one. */
    struct wp_doors named;
    int result = wp_doors_name(&named, NULL);
    return result
               ?: *name == '/' && !take_name(manager, &named, WP_SOCKET_FILE)
                  ? 0
                  : take_name(manager, &named, WP_SOCKET_ABSTRACT);
}

void wp_manager_close(const struct wp_manager *manager) {
    const char *name = strchr(manager->variable, '=');
    if (name && name[1] == '/')
        unlink(name + 1);
}

static bool is_named(const char *entry, const char *name) {
    return !strncmp(entry, name, strlen(name)) && entry[strlen(name)] == '=';
}

void wp_manager_pass_on(struct wp_manager *manager, char **environment) {
    static const char *const names[] = {"LISTEN_PID", "WATCHDOG_PID", "SYSTEMD_EXEC_PID"};
    static char edited[WP_COUNT(names)][48];
    char **to = environment;
    for (char **from = environment; *from; from++) {
        char *entry = *from;
        for (size_t i = 0; i < WP_COUNT(names); i++) {
            if (is_named(entry, names[i]) &&
                strtol(strchr(entry, '=') + 1, NULL, 10) == getppid()) {
                snprintf(edited[i], sizeof edited[i], "%s=%d", names[i], (int)getpid());
                entry = edited[i];
            }
        }
        if (manager->socket >= 0 && is_named(entry, "NOTIFY_SOCKET"))
            entry = manager->variable;
        if (!is_named(entry, "LISTEN_PIDFDID")) /* it names us once more, and is optional */
            *to++ = entry;
    }
    *to = NULL;
}

/* Were the manager to follow the program's pid, it would no longer listen to ours. */
static size_t stay_main(const char *message, pid_t program, char *edited) {
    char claim[32], *to = edited;
    int claim_length = snprintf(claim, sizeof claim, "MAINPID=%d", (int)program);
    for (const char *line = message; *line;) {
        size_t length = strcspn(line, "\n"), whole = length + (line[length] != '\0');
        if (length != (size_t)claim_length || strncmp(line, claim, length) != 0)
            to = mempcpy(to, line, whole);
        line += whole;
    }
    return (size_t)(to - edited);
}

union attachments {
    struct cmsghdr first;
    char bytes[CMSG_SPACE(sizeof(struct ucred)) + CMSG_SPACE(MOST_DESCRIPTORS * sizeof(int))];
};

static struct cmsghdr *attachment(struct msghdr *envelope, int type) {
    struct cmsghdr *part = CMSG_FIRSTHDR(envelope);
    while (part && part->cmsg_type != type)
        part = CMSG_NXTHDR(envelope, part);
    return part;
}

static void forward(struct wp_manager *manager, struct msghdr *envelope, pid_t program) {
    struct cmsghdr *part = attachment(envelope, SCM_CREDENTIALS);
    struct ucred sender, self = {getpid(), getuid(), getgid()};
    if (!part)
        return;
    memcpy(&sender, CMSG_DATA(part), sizeof sender);
    bool is_program = program && sender.pid == program;
    if (!is_program && sender.uid != self.uid && !wp_process_descends_from(sender.pid, self.pid))
        return;
    envelope->msg_name = &manager->address;
    envelope->msg_namelen = manager->address_size;
    /* The manager should judge another process's message by its sender, but only root may say who
     * that is. */
    if (!is_program && sendmsg(manager->socket, envelope, MSG_NOSIGNAL) >= 0)
        return;
    memcpy(CMSG_DATA(part), &self, sizeof self);
    sendmsg(manager->socket, envelope, MSG_NOSIGNAL);
}

void wp_manager_relay(struct wp_manager *manager, pid_t program) {
    for (int left = 64; left && manager->socket >= 0; left--) {
        char message[LONGEST_MESSAGE + 1] = "", edited[sizeof message];
        union attachments attachments;
        struct iovec body = {message, LONGEST_MESSAGE};
        struct msghdr envelope = {.msg_iov = &body,
                                  .msg_iovlen = 1,
                                  .msg_control = &attachments,
                                  .msg_controllen = sizeof attachments};
        if (recvmsg(manager->socket, &envelope, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) < 0)
            return;
        body = (struct iovec){edited, stay_main(message, program, edited)};
        forward(manager, &envelope, program);
        struct cmsghdr *rights = attachment(&envelope, SCM_RIGHTS);
        for (size_t at = 0; rights && CMSG_LEN(at) < rights->cmsg_len; at += sizeof(int)) {
            int fd;
            memcpy(&fd, CMSG_DATA(rights) + at, sizeof fd);
            close(fd);
        }
    }
}
