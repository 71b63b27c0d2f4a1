#include "cli/driver/sleepers.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "pprof/vocabulary.h"

static bool is_in_other_namespace(pid_t pid) {
    char path[64];
    struct stat ours, theirs;
    snprintf(path, sizeof path, "/proc/%d/ns/pid", (int)pid);
    return !stat("/proc/self/ns/pid", &ours) && !stat(path, &theirs) &&
           ours.st_ino != theirs.st_ino;
}

static bool has_old_python(pid_t pid) {
    char path[64], *line = NULL;
    size_t size = 0;
    bool found = false;
    snprintf(path, sizeof path, "/proc/%d/maps", (int)pid);
    FILE *maps = fopen(path, "re");
    while (maps && !found && getline(&line, &size, maps) > 0)
        found = !fnmatch("*python[23].[0-9][!0-9]*", basename(line), 0) ||
                !fnmatch("*python3.10[!0-9]*", basename(line), 0);
    free(line);
    if (maps)
        fclose(maps);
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
