#include "base/library.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/compiler.h"

/* Of the file that holds this code. For a program, dladdr gives only argv[0]. */
static char *own_path(void) {
    Dl_info self, program;
    if (!dladdr((void *)own_path, &self) || !dladdr((void *)getauxval(AT_ENTRY), &program))
        return NULL;
    return realpath(self.dli_fbase == program.dli_fbase ? "/proc/self/exe" : self.dli_fname, NULL);
}

static char *bundled_path(const char *soname) {
    static const char *const places[] = {"", "/wickprof"}; /* the second is for the recorder */
    char *own = own_path(), *path = NULL;
    for (size_t i = 0; own && !path && i < WP_COUNT(places); i++) {
        if (asprintf(&path, "%.*s%s/bundled-%s", (int)(strrchr(own, '/') - own), own, places[i],
                     soname) < 0) {
            path = NULL;
        } else if (access(path, F_OK)) {
            free(path);
            path = NULL;
        }
    }
    free(own);
    return path;
}

void *wp_library_open(const char *soname) {
    char *bundled = bundled_path(soname);
    void *library = dlopen(bundled ?: soname, RTLD_NOW | RTLD_LOCAL);
    free(bundled);
    return library;
}

int wp_library_load(const char *soname, const char *package, const char *const *names,
                    void *pointers, struct wp_error *error) {
    void *library = wp_library_open(soname);
    if (!library)
        return wp_fail(error, ENOENT, "%s; install the package %s", dlerror(), package);
    for (size_t i = 0; names[i]; i++) {
        void *function = dlsym(library, names[i]);
        if (!function)
            return wp_fail(error, ENOENT, "%s; install a newer %s", dlerror(), package);
        memcpy((char *)pointers + i * sizeof function, &function, sizeof function);
    }
    return 0;
}
