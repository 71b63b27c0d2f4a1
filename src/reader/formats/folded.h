/* Folded stacks: "root;mid;leaf COUNT". Ordinary code. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "pprof/profile.h"

/* Appends one column of the profile, with equal stacks added up and the lines sorted. */
int wp_folded_write(const struct wp_profile *profile, size_t column, struct wp_buffer *out,
                    struct wp_error *error);
