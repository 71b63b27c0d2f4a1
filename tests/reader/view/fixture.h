/* Profiles with known answers, and their views. What cannot be done fails the test. */
#pragma once

#include <criterion/criterion.h>
#include <string.h>

#include "options/options.h"
#include "pprof/profile.h"
#include "support/shell.h"

#define MS INT64_C(1000000)
#define MIB (INT64_C(1) << 20)

/* Columns read "cpu,delay/nanoseconds": wickprof's own need no unit. */
struct wp_profile *profile_of(const char *columns);

/* A stack reads "root;caller;leaf". A frame may end in "@file.c:12", or in "@libname.so"; one that
 * starts with ^ is inlined into the frame before. Labels read "key=text,key#number", and values
 * "column=number,column=number". */
void add(struct wp_profile *profile, const char *stack, const char *labels, const char *values, ...)
    WP_PRINTF(4);

/* A small server, with the nine default types. */
struct wp_profile *server_profile(void);
/* Names, labels and a comment that would be markup, script and escape sequences if they could. */
struct wp_profile *hostile_profile(void);
/* This many distinct stacks, of 1 ms each, one in ten of which has the function `needle`. */
struct wp_profile *wide_profile(size_t stacks);

/* Writes a pprof file, and frees the profile. */
void save(struct wp_profile *profile, const char *path);

/* The line of `text` that has `part`, with single spaces for all runs of them. */
const char *line_with(const char *text, const char *part);

#define assert_line(text, part, expected)                                                          \
    cr_assert_str_eq(line_with(text, part), expected, "expected the line \"%s\" in:\n%s",          \
                     expected, text)
#define assert_before(text, first, second)                                                         \
    cr_assert(strstr(text, first) && strstr(text, first) < strstr(text, second),                   \
              "expected \"%s\" before \"%s\" in:\n%s", first, second, text)

/* Runs a command that prints JSON, and gives the value of a Python expression of `j`. */
const char *query(const char *command, const char *expression);
