#include "cli/driver/sleepers.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory_map.h"
#include "pprof/vocabulary.h"

static bool is_in_other_namespace(pid_t pid) {
    char path[64];
    struct stat ours, theirs;
    snprintf(path, sizeof path, "/proc/%d/ns/pid", (int)pid);
    return !stat("/proc/self/ns/pid", &ours) && !stat(path, &theirs) &&
           ours.st_ino != theirs.st_ino;
}

static bool has_old_python(pid_t pid) {
    struct wp_memory_map map;
    bool found = false;
    wp_memory_map_read(pid, &map);
    for (size_t i = 0; !found && i < map.areas.count; i++) {
        const char *name = basename(map.areas.items[i].name);
        const char *at = strstr(name, "python");
        char *dot = NULL;
        long major = at ? strtol(at + strlen("python"), &dot, 10) : 0;
        found = (major == 2 || major == 3) && *dot == '.' && isdigit((unsigned char)dot[1]) &&
                strtol(dot + 1, NULL, 10) <= 10;
    }
    wp_memory_map_free(&map);
    return found;
}

bool wp_sleepers_would_count(pid_t pid) {
    return is_in_other_namespace(pid) || has_old_python(pid);
}

static const char *text_of(const struct wp_profile *profile, size_t sample, const char *key) {
    const struct wp_label *label =
        wp_sample_label(profile, sample, wp_profile_find_string(profile, key));
    return wp_profile_string(profile, label ? label->text : 0);
}

bool wp_sleepers_remove(struct wp_profile *profile) {
    bool any = false, is_foreign = false;
    pid_t known = 0;
    for (size_t sample = 0; sample < profile->samples.count; sample++) {
        pid_t pid = (pid_t)strtol(text_of(profile, sample, WP_LABEL_PID), NULL, 10);
        if (pid != known)
            is_foreign = is_in_other_namespace(known = pid);
        /* Without the kernel's id, it prints Python's in hex. */
        if (is_foreign || !strncmp(text_of(profile, sample, WP_LABEL_TID), "0x", 2)) {
            *wp_sample_values(profile, sample) = 0;
            any = true;
        }
    }
    return any;
}
