/* service_manager COMMAND...: starts it as systemd does, and prints each message that it sends.
 * With no arguments, it is a service for that. */
#include <sys/socket.h>
#include <sys/un.h>

#include "host.h"

static bool is_mine(const char *name) {
    return strtol(getenv(name) ?: "", NULL, 10) == getpid();
}

static socklen_t notify_address(struct sockaddr_un *address) {
    const char *name = getenv("NOTIFY_SOCKET") ?: "";
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    snprintf(address->sun_path, sizeof address->sun_path, "%s", name);
    address->sun_path[0] = *name == '@' ? '\0' : *name;
    return (socklen_t)(sizeof address->sun_family + strlen(name));
}

static void notify(const char *text, int fd) {
    struct sockaddr_un address;
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof fd)];
    } rights = {{CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS}};
    memcpy(rights.bytes + CMSG_LEN(0), &fd, sizeof fd);
    struct msghdr envelope = {&address,
                              notify_address(&address),
                              &(struct iovec){(char *)text, strlen(text)},
                              1,
                              &rights,
                              fd < 0 ? 0 : sizeof rights,
                              0};
    CHECK(sendmsg(socket(AF_UNIX, SOCK_DGRAM, 0), &envelope, 0) > 0);
}

static int serve(void) {
    char ready[64];
    CHECK(is_mine("LISTEN_PID") && is_mine("WATCHDOG_PID"));
    snprintf(ready, sizeof ready, "MAINPID=%d\nREADY=1", (int)getpid());
    notify(ready, -1);
    notify("FDSTORE=1", STDIN_FILENO);
    notify("WATCHDOG=1", -1);
    return 0;
}

static void print_messages(int listener, pid_t main_pid) {
    for (;;) {
        char text[256] = "";
        union {
            struct cmsghdr header;
            char bytes[256];
        } parts;
        struct msghdr envelope = {
            NULL, 0, &(struct iovec){text, sizeof text - 1}, 1, &parts, sizeof parts, 0};
        if (recvmsg(listener, &envelope, MSG_DONTWAIT) < 0)
            return;
        struct ucred sender;
        memcpy(&sender, CMSG_DATA(&parts.header), sizeof sender);
        /* As with NotifyAccess=main. */
        if (sender.pid != main_pid)
            continue;
        const char *line = strrchr(text, '\n');
        if (!strncmp(text, "MAINPID=", 8))
            main_pid = (pid_t)strtol(text + 8, NULL, 10);
        printf("%s%s\n", line ? line + 1 : text,
               CMSG_NXTHDR(&envelope, &parts.header) ? " with a descriptor" : "");
    }
}

int main(int argc, char **argv) {
    if (argc == 1)
        return serve();
    struct sockaddr_un address;
    int listener = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    char name[64];
    snprintf(name, sizeof name, "@service-manager-%d", (int)getpid());
    CHECK(!setenv("NOTIFY_SOCKET", name, 1) &&
          !setsockopt(listener, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)));
    CHECK(!bind(listener, (struct sockaddr *)&address, notify_address(&address)));
    pid_t child = fork();
    if (!child) {
        snprintf(name, sizeof name, "%d", (int)getpid());
        CHECK(!setenv("LISTEN_PID", name, 1) && !setenv("WATCHDOG_PID", name, 1) &&
              !execvp(argv[1], argv + 1));
    }
    CHECK(!wait_status(child));
    print_messages(listener, child);
}
