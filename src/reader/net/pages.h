/* The answers that are text. Ordinary code. Each appends to `out`. */
#pragma once

#include "reader/net/net.h"

/* A format, for a list of types. */
#define WP_HOW_TO_TURN_ON "To record it, add %s to --types or WICKPROF_TYPES, or call wick_start."

/* HTML. `prefix` leads each link. */
void wp_page_index(struct wp_source *source, const char *prefix, struct wp_buffer *out);

/* The arguments with NULs between them, less any that holds a secret. */
void wp_page_command_line(const struct wp_net_host *host, const struct wp_options *options,
                          struct wp_buffer *out);

/* pprof's symbol protocol: `addresses` reads "0xA+0xB". */
void wp_page_symbols(struct wp_source *source, const char *addresses, struct wp_buffer *out);

/* The stacks, the heaviest first, laid out like Go's goroutine?debug=1. Those that would make it
 * too long are summed in a last entry. */
void wp_page_stacks(const char *name, const struct wp_profile *profile, struct wp_buffer *out);
