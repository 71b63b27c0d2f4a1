/* starts_in_loader LIBRARY: starts and stops wickprof while another thread loads and unloads a
 * plugin. Built as a library, it serves and dumps from its constructor, under the loader's lock. */
#include <dlfcn.h>
#include <wickprof.h>

#include "host.h"

#ifdef PLUGIN
static void *idle(void *unused) {
    pause();
    return unused;
}

__attribute__((constructor)) static void start(void) {
    start_thread(idle, NULL);
    CHECK(!wick_set("http", "unix:socket") && !wick_set("symbols", "full") &&
          !wick_start(WICK_CPU));
    burn(50 * MS);
    CHECK(!wick_dump("out.pb.gz") && !access("socket", F_OK) && !wick_stop(WICK_CPU));
}
#else
static atomic_bool has_loaded;

static void *churn(void *unused) {
    for (;; has_loaded = true)
        CHECK(!dlclose(dlopen("first.so", RTLD_NOW)));
    return unused;
}

int main(int argc, char **argv) {
    void *library = dlopen(argv[argc - 1], RTLD_NOW);
    CHECK(library);
    __typeof__(wick_start) *begin = dlsym(library, "wick_start"),
                           *stop = dlsym(library, "wick_stop");
    start_thread(churn, NULL);
    AWAIT(has_loaded);
    FOR_A_WHILE {
        CHECK(!begin(WICK_CPU) && !stop(WICK_CPU));
    }
    _exit(ok() || fflush(stdout));
}
#endif
