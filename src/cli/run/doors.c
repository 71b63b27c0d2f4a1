#include "cli/run/doors.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static int cannot_listen(struct wp_error *error) {
    return wp_fail(error, errno, "cannot listen for the program's samples: %s", strerror(errno));
}

static bool fill_with_random_hex(char *text, size_t size) {
    if (getrandom(text, size, 0) != (ssize_t)size)
        return false;
    for (size_t i = 0; i < size; i++)
        text[i] = "0123456789abcdef"[text[i] & 15];
    return true;
}

int wp_doors_name(struct wp_doors *doors, struct wp_error *error) {
    struct wp_collector_address *address = &doors->address;
    *doors = (struct wp_doors){.tally = -1, .listeners = {-1, -1}};
    address->pid = (uint32_t)getpid();
    address->uid = geteuid();
    address->user_namespace = wp_namespace("/proc/self/ns/user");
    if (!fill_with_random_hex(address->name, sizeof address->name) ||
        !fill_with_random_hex(address->token, sizeof address->token))
        return cannot_listen(error);
    memcpy(address->name, WP_SOCKET_PREFIX, sizeof WP_SOCKET_PREFIX - 1);
    return 0;
}

static int listen_at(const struct wp_doors *doors, enum wp_socket_place place) {
    struct sockaddr_un address;
    socklen_t size = wp_socket_address(doors->address.name, place, &address);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    if (bind(fd, (struct sockaddr *)&address, size) || listen(fd, 65535)) {
        close(fd);
        return -1;
    }
    if (place == WP_SOCKET_FILE) /* a process may have become another user; it needs the token */
        chmod(address.sun_path, 0666);
    return fd;
}

/* A socket that is in use refuses a stream for its type, so nobody is called. */
static bool is_dead(const struct sockaddr_un *address) {
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    bool is_refused = fd >= 0 && connect(fd, (const struct sockaddr *)address, sizeof *address) &&
                      errno == ECONNREFUSED;
    close(fd);
    return is_refused;
}

static void remove_tally(const char name[static WP_SOCKET_NAME_LENGTH]) {
    char path[WP_TALLY_PATH_SIZE];
    wp_tally_path(name, path);
    unlink(path);
}

/* The files of our own user's collectors that were killed. */
static void sweep(const struct wp_doors *doors) {
    enum { SETTLED_SECONDS = 60 };
    struct sockaddr_un address;
    wp_socket_address(doors->address.name, WP_SOCKET_FILE, &address);
    char *name = strrchr(address.sun_path, '/') + 1;
    *name = '\0';
    DIR *folder = opendir(address.sun_path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        struct stat status;
        if (strlen(entry->d_name) != WP_SOCKET_NAME_LENGTH ||
            strncmp(entry->d_name, WP_SOCKET_PREFIX, strlen(WP_SOCKET_PREFIX)) != 0)
            continue;
        memcpy(name, entry->d_name, WP_SOCKET_NAME_LENGTH);
        if (!lstat(address.sun_path, &status) && S_ISSOCK(status.st_mode) &&
            status.st_uid == geteuid() && time(NULL) - status.st_mtime > SETTLED_SECONDS &&
            is_dead(&address)) {
            remove_tally(name);
            unlink(address.sun_path);
        }
    }
    if (folder)
        closedir(folder);
}

int wp_doors_open(struct wp_doors *doors, struct wp_error *error) {
    if ((doors->listeners[WP_SOCKET_ABSTRACT] = listen_at(doors, WP_SOCKET_ABSTRACT)) < 0)
        return cannot_listen(error);
    sweep(doors);
    doors->listeners[WP_SOCKET_FILE] = listen_at(doors, WP_SOCKET_FILE);
    char path[WP_TALLY_PATH_SIZE];
    wp_tally_path(doors->address.name, path);
    if ((doors->tally = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) >= 0)
        fchmod(doors->tally, 0622);
    return 0;
}

uint64_t wp_doors_take_missed(struct wp_doors *doors) {
    off_t size = doors->tally < 0 ? 0 : lseek(doors->tally, 0, SEEK_END);
    return size > 0 && !ftruncate(doors->tally, 0) ? (uint64_t)size : 0;
}

void wp_doors_shut(struct wp_doors *doors) {
    for (size_t place = 0; place < WP_SOCKET_PLACES; place++)
        shutdown(doors->listeners[place], SHUT_RD);
}

void wp_doors_close(struct wp_doors *doors) {
    struct sockaddr_un file;
    wp_socket_address(doors->address.name, WP_SOCKET_FILE, &file);
    if (doors->listeners[WP_SOCKET_FILE] >= 0)
        unlink(file.sun_path);
    if (doors->tally >= 0) {
        remove_tally(doors->address.name);
        close(doors->tally);
        doors->tally = -1;
    }
    for (size_t place = 0; place < WP_SOCKET_PLACES; place++) {
        if (doors->listeners[place] >= 0)
            close(doors->listeners[place]);
        doors->listeners[place] = -1;
    }
}
