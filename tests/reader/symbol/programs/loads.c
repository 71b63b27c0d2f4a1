/* Loads ./libknown.so in a way that hides its file, and calls it. Usage: loads chdir|memfd|unlink
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

int main(int argc, char **argv) {
    const char *how = argv[argc - 1];
    char path[64] = "./libknown.so";
    int fd = strcmp(how, "memfd") ? -1 : memfd_create("plugin", 0);
    if (fd >= 0 && sendfile(fd, open(path, O_RDONLY), NULL, 1 << 24) > 0)
        snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    void *library = dlopen(path, RTLD_NOW);
    if (!library || (fd >= 0 ? close(fd) : strcmp(how, "unlink") ? chdir("/") : unlink(path)))
        return 1;
    ((void (*)(void))dlsym(library, "first"))();
    return 0;
}
