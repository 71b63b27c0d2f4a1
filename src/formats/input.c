#include "formats/input.h"

#include <string.h>

#include "base/file.h"
#include "pprof/codec.h"
#include "pprof/limits.h"

int wp_input_read(const char *path, const struct wp_options *options, struct wp_profile **profile,
                  struct wp_error *error) {
    (void)options;
    struct wp_buffer bytes = {0};
    int result =
        wp_file_read(strcmp(path, "-") ? path : "/dev/stdin", WP_MAX_INPUT_BYTES, &bytes, error);
    if (!result && (result = wp_profile_decode(bytes.data, bytes.size, profile, error)) && error)
        wp_fail(error, -result, "%s: %s", path, error->text);
    wp_buffer_free(&bytes);
    return result;
}
