/* Plugins are found by bare name, through the RUNPATH of the host that calls dlopen. */
#pragma once

#include <dlfcn.h>

#include "host.h"

/* Loads a plugin, has it use this much CPU time, unloads it, and returns where its code was. */
static inline void *run_plugin(const char *name, int flags, int64_t nanos) {
    void *plugin = dlopen(name, flags);
    CHECK(plugin);
    void (*run)(int64_t) = dlsym(plugin, "plugin_run");
    CHECK(run);
    run(nanos);
    CHECK(!dlclose(plugin));
    return run;
}
