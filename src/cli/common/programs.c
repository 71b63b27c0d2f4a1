#include "cli/common/programs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/compiler.h"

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

int wp_find_our_library(char path[static PATH_MAX], struct wp_error *error) {
    char folder[PATH_MAX] = "";
    if (readlink("/proc/self/exe", folder, sizeof folder - 1) < 0 || !strrchr(folder, '/'))
        return wp_fail(error, ENOENT, "cannot find where wickprof is installed; mount /proc");
    *strrchr(folder, '/') = '\0';
    /* As configured, and as `make install prefix=...` may have overridden that. */
    static const char *const places[] = {LIBDIR_FROM_BINDIR, "../lib"};
    for (size_t i = 0; i < WP_COUNT(places); i++) {
        char candidate[2 * PATH_MAX], real[PATH_MAX];
        snprintf(candidate, sizeof candidate, "%s/%s", folder, places[i]);
        if (realpath(candidate, real) &&
            snprintf(path, PATH_MAX, "%s/" WP_LIBRARY_FILE, real) < PATH_MAX && !access(path, R_OK))
            return 0;
    }
    return wp_fail(error, ENOENT, "cannot find %s/%s/" WP_LIBRARY_FILE "; run `make install`",
                   folder, places[0]);
}

#if defined(__aarch64__)
static const char *const loaders[] = {"/lib/ld-linux-aarch64.so.1", "/lib/ld-musl-aarch64.so.1"};
#else
static const char *const loaders[] = {"/lib64/ld-linux-x86-64.so.2", "/lib/ld-musl-x86_64.so.1"};
#endif

bool wp_find_either_library(char path[static PATH_MAX]) {
    /* glibc replaces $PLATFORM with the processor's name, and musl takes it as it stands. The
     * archive has a link by each name, so every child gets the right library too. */
    char either[PATH_MAX];
    if (snprintf(either, sizeof either, "%.*s/wickprof/either-libc/$PLATFORM/" WP_LIBRARY_FILE,
                 (int)(strrchr(path, '/') - path), path) >= PATH_MAX ||
        access(either, R_OK) || access(loaders[0], F_OK) || access(loaders[1], F_OK))
        return false;
    memcpy(path, either, sizeof either);
    return true;
}
