/* Tidies the function names that tracers print, as inferno's collapsers do. Ordinary code. */
#pragma once

#include "base/buffer.h"
#include "reader/formats/scan.h"

/* Less a last "+0x1f" or "+31". */
struct wp_scan wp_name_without_offset(struct wp_scan name);

/* Less its argument list. Go's "pkg.(*T).Method", "(anonymous namespace)", "operator()" and the
 * function around a lambda stay whole. */
struct wp_scan wp_name_without_arguments(struct wp_scan name);

/* Takes the first function of "outer->inlined->inlined", as Java's perf maps write them. */
struct wp_scan wp_name_take_outermost(struct wp_scan *names);

/* Appends the name. One that ends in a Rust hash loses it, and its escapes are decoded. */
void wp_name_append(struct wp_buffer *out, struct wp_scan name);
