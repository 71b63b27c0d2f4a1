/* Function names of C++, Rust and Go, taken apart. Ordinary code. */
#pragma once

#include <stddef.h>

#include "base/buffer.h"

enum { WP_BARE_NAME_MAX = 256 };

/* The path alone, with no return type, template arguments or parameters, for matching against
 * patterns: "std::vector::push_back". A long one is cut. */
void wp_name_bare(const char *name, char bare[static WP_BARE_NAME_MAX]);

/* The length of the name without the suffixes that change from one build to the next:
 * ".isra.0", ".llvm.123", " [clone .cold]", Rust's hash. */
size_t wp_name_stable_length(const char *name);

/* Appends the name for a terminal in at most `width` cells, and returns the cells used. To fit, it
 * gives up parameters and template arguments first, then namespaces, then its middle. */
size_t wp_put_name(struct wp_buffer *out, const char *name, size_t width);
/* The fewest cells in which that keeps its middle. */
size_t wp_name_least_width(const char *name);
/* Like wp_put_name, for a flame graph: it gives up its class too, and then its end. */
void wp_put_frame_label(struct wp_buffer *out, const char *name, size_t width);

/* For scripts that do the same: the bare name of a C++ or Rust function if it differs, else "". */
const char *wp_name_short(const char *name, char bare[static WP_BARE_NAME_MAX]);
