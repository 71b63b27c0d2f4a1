/* Turns a symbol into the name that its programmer wrote. Ordinary code. */
#pragma once

#include "base/buffer.h"

/* Appends a C++ or Rust name without its parameters, ABI tags or hash, and any name without the
 * suffixes that a compiler gives its copies of a function (".cold", ".isra.0"). A name that
 * demangles to more than 4096 bytes is cut there, and ends in "...". */
void wp_demangle(const char *symbol, struct wp_buffer *out);

/* Appends a mangled C++ function as it stands before the names declared in it: "parse(int)". */
void wp_demangle_as_scope(const char *symbol, struct wp_buffer *out);
