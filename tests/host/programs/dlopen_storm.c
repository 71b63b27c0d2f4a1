/* Loads and unloads libraries in two threads, while a third lists them and a fourth allocates. */
#include <dlfcn.h>
#include <link.h>

#include "host.h"

static void load(const char *name) {
    void *library = dlopen(name, RTLD_NOW);
    CHECK(library);
    unsigned long (*crc32)(unsigned long, const char *, unsigned) = dlsym(library, "crc32");
    CHECK(!crc32 || crc32(0, "123456789", 9) == 0xcbf43926);
    CHECK(!dlclose(library));
}

static int copy_name(struct dl_phdr_info *info, size_t size, void *count) {
    free(used(strndup(info->dlpi_name, size)));
    ++*(int *)count;
    return 0;
}

static void *run(void *number) {
    FOR_A_WHILE {
        int count = 0;
        switch ((size_t)number) {
        case 0:
            load("libz.so.1");
            break;
        case 1:
            load("libm.so.6");
            break;
        case 2:
            CHECK(!dl_iterate_phdr(copy_name, &count) && count >= 2);
            break;
        default:
            work(MS);
        }
    }
    return NULL;
}

int main(void) {
    run_threads(4, run);
    return ok();
}
