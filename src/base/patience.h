/* How long this process waits for somebody else: the reader of a pipe, a server. Signal-safe. */
#pragma once

#include <stdint.h>

#include "base/compiler.h"

/* In nanoseconds; at first there is no limit. A change applies to waits that have begun. */
extern WP_HIDDEN _Atomic uint64_t wp_patience;

/* For each time that we are told to end. */
void wp_lose_patience(void);
