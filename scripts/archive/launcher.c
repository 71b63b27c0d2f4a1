/* The archive's bin/wickprof, a static program. It becomes the command that was built for this
 * machine's C library, and changes nothing else on the way. */
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#ifdef __aarch64__
#define ALPINES_MUSL "/lib/libc.musl-aarch64.so.1"
#else
#define ALPINES_MUSL "/lib/libc.musl-x86_64.so.1"
#endif

enum { CANNOT_EXECUTE = 126 };

/* Returns exec's error, which is ENOENT also if the file's loader is absent. */
static int become(const char *folder, const char *tree, char **arguments) {
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "%s/../%slib/wickprof/wickprof", folder, tree);
    execv(path, arguments);
    return errno;
}

int main(int count, char **arguments) {
    (void)count;
    char folder[PATH_MAX] = "";
    if (readlink("/proc/self/exe", folder, sizeof folder - 1) < 0 || !strrchr(folder, '/')) {
        fputs("wickprof: cannot find where wickprof is installed; mount /proc\n", stderr);
        return CANNOT_EXECUTE;
    }
    *strrchr(folder, '/') = '\0';
    /* A glibc loader on Alpine is only an imitation. */
    bool is_alpine = !access(ALPINES_MUSL, F_OK);
    if (is_alpine || become(folder, "", arguments) == ENOENT)
        become(folder, "musl/", arguments);
    fprintf(stderr,
            "wickprof: cannot start %s/../lib/wickprof/wickprof: %s\n"
            "It needs glibc or musl, and the rest of its archive: link to bin/wickprof rather than "
            "copy it.\n",
            folder, strerror(errno));
    return CANNOT_EXECUTE;
}
