#include "agent/state.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct wp_agent wp_agent;

char *wp_agent_file(const char *name) {
    Dl_info self;
    char *library = dladdr(&wp_agent, &self) ? realpath(self.dli_fname, NULL) : NULL, *path = NULL;
    if (library &&
        asprintf(&path, "%.*s%s", (int)(strrchr(library, '/') + 1 - library), library, name) < 0)
        path = NULL;
    free(library);
    return path;
}
