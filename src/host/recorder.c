#include "host/recorder.h"

#include <errno.h>
#include <string.h>

#include "hook/dynamic.h"
#include "hook/hook.h"

static const char *file_of(const struct link_map *link) {
    const char *slash = strrchr(link->l_name, '/');
    return slash ? slash + 1 : link->l_name;
}

static void explain(const char *types, const char *function, const struct link_map *rival,
                    struct wp_error *why) {
    if (rival == wp_modules_first())
        wp_fail(
            why, 0,
            "%s cannot be recorded: %s has a %s of its own inside the executable, where no hook "
            "can reach it; %s.",
            types, program_invocation_short_name, function,
            strcmp(function, "malloc") ? "link it with a shared one"
                                       : "link it with `pkg-config --libs wickprof-wrap`");
    else
        wp_fail(why, 0,
                "%s cannot be recorded: %s takes %s from %s, which comes before libwickprof.so; "
                "preload libwickprof.so first, or link it first.",
                types, program_invocation_short_name, function, file_of(rival));
}

uint32_t wp_recorder_lacks_hook(uint32_t types, const char *function, struct wp_error *why) {
    const struct link_map *rival =
        types && !wp_hook_reaches(function) ? wp_dynamic_rival(function) : NULL;
    char names[256];
    if (rival)
        explain(wp_types_format(types, names, sizeof names), function, rival, why);
    return rival ? types : 0;
}
