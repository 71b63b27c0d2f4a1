#include "base/library.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

int wp_library_load(const char *soname, const char *package, const char *const *names,
                    void *pointers, struct wp_error *error) {
    void *library = dlopen(soname, RTLD_NOW | RTLD_LOCAL);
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
