/* Becomes a daemon: forks twice, leaves its session and folder, closes every descriptor but a pipe,
 * and overwrites its arguments and environment. */
#include <fcntl.h>

#include "host.h"

static void serve(int report, char *title) {
    CHECK(setsid() > 0 && !chdir("/") && dup2(report, 3) == 3);
    closefrom(4);
    for (int fd = 0; fd < 3; fd++)
        CHECK(!close(fd) && open("/dev/null", O_RDWR) == fd);
    memset(title, 'x', strlen(title));
    for (char **entry = environ; *entry; entry++)
        memset(*entry, 0, strlen(*entry));
    clearenv();
    if (fork())
        _exit(0);
    work(400 * MS);
    exit(write(3, "!", 1) != 1);
}

int main(int argc, char **argv) {
    int ends[2];
    char answer;
    CHECK(argc > 0 && !pipe(ends));
    pid_t child = fork();
    if (!child)
        serve(ends[1], argv[0]);
    close(ends[1]);
    CHECK(!wait_status(child));
    CHECK(read(ends[0], &answer, 1) == 1);
    CHECK(read(ends[0], &answer, 1) == 0);
    return ok();
}
