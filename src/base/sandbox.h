/* The seccomp filters that this process is known to be under. A filter may kill for a call that the
 * host itself never makes, so each call of ours is put to a copy of the filters first.
 * Signal-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/compiler.h"

/* Carries the filters across an exec, as they are themselves. */
#define WP_FILTERS_VARIABLE "WICKPROF__FILTERS"

enum { WP_SANDBOX_TEXT_MAX = 128100 };

/* The kernel's sock_filter, which musl has no header for. */
struct wp_filter_step {
    uint16_t code;
    uint8_t if_true, if_false;
    uint32_t operand;
};

/* 0 until there is a filter that can kill. */
extern WP_HIDDEN _Atomic uint32_t wp_sandbox_size;

/* Adds a filter, unless it only makes calls fail. To take it back, restore wp_sandbox_size. */
void wp_sandbox_add(const struct wp_filter_step *steps, size_t count);
/* Adds a filter that kills for these calls or, with NULL, for every call. At most 64. */
void wp_sandbox_forbid(const long *numbers, size_t count);

/* Whether this call can be made, or any call of this number, without harm. */
bool wp_sandbox_allows(long number, const long arguments[6]);
bool wp_sandbox_allows_any(long number);
/* The same for what the C library does for ordinary code: memory, files and threads. */
bool wp_sandbox_allows_ordinary_code(void);

/* The filters as text, in at most WP_SANDBOX_TEXT_MAX bytes, and back. */
void wp_sandbox_write(char *text);
void wp_sandbox_read(const char *text);
