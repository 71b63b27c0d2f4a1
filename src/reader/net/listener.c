#include "reader/net/listener.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "reader/net/query.h"

#define UNIX_PREFIX "unix:"

enum { BACKLOG = 128, SOCKET_TYPE = SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK };

/* Returns the socket, or a negative errno. */
static int listen_at(const struct sockaddr *address, socklen_t size) {
    int fd = socket(address->sa_family, SOCKET_TYPE, 0);
    if (fd < 0)
        return -errno;
    /* A unix socket's file takes its mode from the socket, so it is never open to others. */
    int failed = address->sa_family == AF_UNIX
                     ? fchmod(fd, S_IRUSR | S_IWUSR)
                     : setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (!failed && !bind(fd, address, size) && !listen(fd, BACKLOG))
        return fd;
    int code = errno;
    close(fd);
    return -code;
}

/* Whether the file is a socket that a process which died left behind. */
static bool is_stale(const struct sockaddr_un *address) {
    struct stat status;
    if (lstat(address->sun_path, &status) || !S_ISSOCK(status.st_mode))
        return false;
    int fd = socket(AF_UNIX, SOCKET_TYPE, 0);
    if (fd < 0)
        return false;
    bool stale =
        connect(fd, (const struct sockaddr *)address, sizeof *address) && errno == ECONNREFUSED;
    close(fd);
    return stale;
}

static int cannot_listen(const char *address, int code, struct wp_error *error) {
    return wp_fail(error, code, "http: cannot listen on %s: %s", address, wp_error_text(code));
}

static int open_unix(struct wp_listener *listener, const char *name, struct wp_error *error) {
    const char *path = name + strlen(UNIX_PREFIX);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (!path[0] || strlen(path) >= sizeof address.sun_path)
        return wp_fail(error, EINVAL, "http: a socket's path must have 1 to %zu bytes",
                       sizeof address.sun_path - 1);
    memcpy(address.sun_path, path, strlen(path));
    int fd = listen_at((struct sockaddr *)&address, sizeof address);
    if (fd == -EADDRINUSE && is_stale(&address) && !unlink(path))
        fd = listen_at((struct sockaddr *)&address, sizeof address);
    if (fd < 0)
        return cannot_listen(name, -fd, error);
    struct stat status;
    if (realpath(path, listener->path) && !stat(listener->path, &status))
        listener->inode = status.st_ino;
    snprintf(listener->name, sizeof listener->name, "%s", name);
    listener->fd = fd;
    return 0;
}

static void name_socket(struct wp_listener *listener) {
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    char host[64] = "", port[8] = "";
    if (!getsockname(listener->fd, (struct sockaddr *)&bound, &size))
        getnameinfo((struct sockaddr *)&bound, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(listener->name, sizeof listener->name,
             strchr(host, ':') ? "http://[%s]:%s" : "http://%s:%s", host, port);
}

static bool is_loopback(const struct sockaddr *address) {
    if (address->sa_family == AF_INET)
        return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 ==
               IN_LOOPBACKNET;
    const struct in6_addr *wide = &((const struct sockaddr_in6 *)address)->sin6_addr;
    return IN6_IS_ADDR_LOOPBACK(wide) ||
           (IN6_IS_ADDR_V4MAPPED(wide) && wide->s6_addr[12] == IN_LOOPBACKNET);
}

static int open_tcp(struct wp_listener *listener, const char *name, bool may_be_public,
                    struct wp_error *error) {
    const char *colon = strrchr(name, ':'), *port = colon ? colon + 1 : name;
    size_t length = colon ? (size_t)(colon - name) : 0;
    bool bracketed = length > 2 && name[0] == '[' && colon[-1] == ']';
    char host[256] = "127.0.0.1";
    if ((!wp_query_number(port) && strcmp(port, "0") != 0) || wp_query_number(port) > 65535 ||
        length >= sizeof host || (!bracketed && memchr(name, ':', length)))
        return wp_fail(error, EINVAL, "http: '%s' is not PORT, HOST:PORT or unix:PATH", name);
    if (length)
        snprintf(host, sizeof host, "%.*s", (int)length - 2 * bracketed, name + bracketed);

    struct addrinfo *found, hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int code = getaddrinfo(host, port, &hints, &found);
    if (code)
        return wp_fail(error, EADDRNOTAVAIL, "http: cannot find %s: %s", host, gai_strerror(code));
    /* Of a name's addresses, prefer IPv4, as Go does: scrapers often try nothing else. */
    const struct addrinfo *chosen = found;
    for (const struct addrinfo *at = found->ai_next; at; at = at->ai_next)
        if (at->ai_family == AF_INET && chosen->ai_family != AF_INET)
            chosen = at;
    bool is_allowed = may_be_public || is_loopback(chosen->ai_addr);
    int fd = is_allowed ? listen_at(chosen->ai_addr, chosen->ai_addrlen) : -1;
    freeaddrinfo(found);
    if (!is_allowed)
        return wp_fail(
            error, EACCES,
            "http: %s is not loopback, so anyone who can reach it could read the profiles "
            "and the command line; set http_token, or http_open to allow that",
            name);
    if (fd < 0)
        return cannot_listen(name, -fd, error);
    listener->fd = fd;
    name_socket(listener);
    return 0;
}

int wp_listener_open(struct wp_listener *listener, const char *address, bool may_be_public,
                     struct wp_error *error) {
    *listener = (struct wp_listener){.fd = -1};
    return strncmp(address, UNIX_PREFIX, strlen(UNIX_PREFIX))
               ? open_tcp(listener, address, may_be_public, error)
               : open_unix(listener, address, error);
}

void wp_listener_unlink(const struct wp_listener *listener) {
    struct stat status;
    if (listener->inode && !lstat(listener->path, &status) && status.st_ino == listener->inode)
        unlink(listener->path);
}
