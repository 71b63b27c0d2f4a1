#include "cli/inputs.h"

#include "formats/input.h"

int wp_inputs_load(const char *path, const struct wp_options *options, struct wp_profile **profile,
                   struct wp_error *error) {
    return wp_input_read(path, options, profile, error);
}
