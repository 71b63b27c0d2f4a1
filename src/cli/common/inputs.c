#include "cli/common/inputs.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "reader/formats/drop_frames.h"
#include "reader/formats/heap.h"
#include "reader/symbol/symbolizer.h"

static bool has_bare_addresses(const struct wp_profile *profile) {
    for (size_t i = 1; i < profile->locations.count; i++)
        if (profile->locations.items[i].mapping && !profile->locations.items[i].line_count)
            return true;
    return false;
}

/* Zero for a pipe. */
static struct timespec time_written(const char *path) {
    struct stat status;
    int result = strcmp(path, "-") ? stat(path, &status) : fstat(STDIN_FILENO, &status);
    return !result && S_ISREG(status.st_mode) ? status.st_mtim : (struct timespec){0};
}

static int symbolize(struct wp_inputs *inputs, struct wp_profile *profile, const char *path,
                     struct wp_error *error) {
    const struct wp_options *options = inputs->options;
    if (options->symbols == WP_SYMBOLS_NONE)
        return 0;
    WP_LIST_EACH (folder, &options->debug_dir) {
        if (access(folder, R_OK))
            return wp_fail(error, errno, "cannot read the debug folder %s: %s", folder,
                           strerror(errno));
    }
    if (!inputs->symbolizer)
        inputs->symbolizer = wp_symbolizer_new(
            options->symbols == WP_SYMBOLS_AUTO ? WP_SYMBOLS_FULL : options->symbols,
            &options->debug_dir);
    if (!inputs->symbolizer || wp_symbolize_stored(inputs->symbolizer, profile, time_written(path)))
        return wp_fail(error, ENOMEM, "out of memory");
    return 0;
}

int wp_inputs_name(struct wp_inputs *inputs, const char *path, struct wp_profile **profile,
                   struct wp_error *error) {
    bool was_bare = has_bare_addresses(*profile);
    if (!was_bare && !inputs->completes && !inputs->options->debug_dir.size)
        return wp_apply_drop_frames(profile, error);
    int result = symbolize(inputs, *profile, path, error);
    if (!result && was_bare && wp_profile_find_column(*profile, "inuse_space") >= 0)
        result = wp_heap_drop_allocator_frames(profile, error);
    return result ?: wp_apply_drop_frames(profile, error);
}

void wp_inputs_end(struct wp_inputs *inputs) {
    wp_symbolizer_free(inputs->symbolizer);
    inputs->symbolizer = NULL;
}
