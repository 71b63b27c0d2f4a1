/* Runs again with no standard descriptors, so that the first files it opens get their numbers. */
#include <fcntl.h>
#include <sys/stat.h>

#include "host.h"

static const char *const names[] = {"file.0", "file.1", "file.2"};

int main(int argc, char **argv) {
    if (argc > 1) {
        work(100 * MS);
        for (int fd = 0; fd < 3; fd++)
            CHECK(open(names[fd], O_RDWR | O_CREAT | O_TRUNC, 0644) == fd);
        work(300 * MS);
        return 0;
    }
    pid_t child = fork();
    if (!child) {
        closefrom(0);
        _exit(execl("/proc/self/exe", argv[0], "closed", (char *)NULL));
    }
    CHECK(!wait_status(child));
    for (int fd = 0; fd < 3; fd++) {
        struct stat file;
        CHECK(!stat(names[fd], &file) && file.st_size == 0);
    }
    return ok();
}
