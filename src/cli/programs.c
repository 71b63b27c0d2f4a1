#include "cli/programs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int check_executable(const char *path) {
    struct stat status;
    if (stat(path, &status) || faccessat(AT_FDCWD, path, X_OK, AT_EACCESS))
        return errno;
    return S_ISREG(status.st_mode) ? 0 : EACCES;
}

int wp_program_at(const char *name, char path[PATH_MAX]) {
    return snprintf(path, PATH_MAX, "%s", name) < PATH_MAX ? check_executable(path) : ENAMETOOLONG;
}

int wp_program_find(const char *name, char path[PATH_MAX]) {
    if (strchr(name, '/') || !*name)
        return wp_program_at(name, path);
    const char *folder = getenv("PATH");
    int problem = ENOENT;
    for (folder = folder ? folder : "/bin:/usr/bin";; folder++) {
        int length = (int)strcspn(folder, ":");
        snprintf(path, PATH_MAX, "%.*s%s/%s", length, folder, length ? "" : ".", name);
        int result = check_executable(path);
        if (!result)
            return 0;
        if (result == EACCES)
            problem = result;
        if (!*(folder += length))
            break;
    }
    snprintf(path, PATH_MAX, "%s", name);
    return problem;
}

bool wp_is_runnable(const char *name) {
    char path[PATH_MAX];
    return !wp_program_find(name, path);
}
