/* Loads with RTLD_DEEPBIND and into a namespace of its own, waits for threads under the loader's
 * lock, and expects dlerror and its own scope to be left alone. */
#include "plugins.h"

int main(void) {
    CHECK(!dlerror());
    CHECK(!dlopen("absent.so", RTLD_NOW));
    work(100 * MS);
    run_threads(1, used);
    const char *error = dlerror();
    CHECK(error && strstr(error, "absent.so") && !dlerror());

    void *threaded = dlopen("threaded_plugin.so", RTLD_NOW);
    CHECK(threaded && !dlclose(threaded));
    run_plugin("first.so", RTLD_NOW | RTLD_DEEPBIND, 100 * MS);

    void *apart = dlmopen(LM_ID_NEWLM, "second.so", RTLD_NOW);
    CHECK(apart);
    ((void (*)(int64_t))dlsym(apart, "plugin_run"))(100 * MS);
    CHECK(!dlclose(apart));

    CHECK(!dlsym(RTLD_DEFAULT, "deflate") && !dlsym(RTLD_DEFAULT, "mallocx"));
    CHECK(!dlsym(RTLD_DEFAULT, "_Unwind_Resume"));
    return ok();
}
