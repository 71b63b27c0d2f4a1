/* Parses text in a test's own process. What goes wrong fails the test. */
#pragma once

#include <criterion/criterion.h>

#include "base/buffer.h"
#include "options/options.h"
#include "pprof/profile.h"

/* All that these return lasts until forget_all, which is a suite's .fini. */
void forget_all(void);

/* The options for the calls below, zeroed when a test starts. */
extern struct wp_options reading_options;

/* A file in tests/reader/formats/samples. */
const char *sample(const char *name);
extern const char *const sample_names[]; /* ended by NULL */

struct wp_profile *parsed(const char *text);
struct wp_profile *parsed_bytes(const void *bytes, size_t size);
/* The last column. */
const char *folded(const struct wp_profile *profile);
/* The error, for input that must be refused. */
const char *refusal(const char *text);
const char *refusal_of_bytes(const void *bytes, size_t size);

/* A gperftools CPU profile: 5 samples in one stack and 2 in another, at 10 ms. */
void write_gperftools_cpu(struct wp_buffer *out, size_t width, bool big_endian);
