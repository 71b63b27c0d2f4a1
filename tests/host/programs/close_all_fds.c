/* Closes every descriptor above 2, reuses the numbers, and checks that nobody touches them. */
#include <sys/stat.h>

#include "host.h"

enum { LAST = 34 };

/* Runs when exit flushes the streams, after every library's exit handlers and destructors. */
static ssize_t check_files(void *cookie, const char *data, size_t size) {
    (void)cookie, (void)data;
    for (int fd = 3; fd <= LAST; fd++) {
        struct stat file;
        CHECK(!fstat(fd, &file) && S_ISREG(file.st_mode));
        CHECK(file.st_size == 8 && lseek(fd, 0, SEEK_CUR) == 0);
    }
    if (size) /* musl also writes nothing */
        dprintf(STDOUT_FILENO, "ok\n");
    return (ssize_t)size;
}

int main(void) {
    work(100 * MS);
    closefrom(3);
    for (int fd = 3; fd <= LAST; fd++)
        CHECK(memfd_create("data", 0) == fd && pwrite(fd, "contents", 8, 0) == 8);
    work(300 * MS);
    FILE *last = fopencookie(NULL, "w", (cookie_io_functions_t){.write = check_files});
    CHECK(last && fputc('.', last) != EOF);
}
