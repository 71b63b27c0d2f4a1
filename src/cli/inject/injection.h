/* Has a running process start a thread that calls at our door. Ordinary code, for the main thread.
 */
#pragma once

#include "cli/inject/target.h"

struct wp_injection;

/* Fails as wp_target_open does. Free it either way. */
int wp_injection_begin(struct wp_injection **injection, pid_t pid, const struct wp_stub_door *door,
                       struct wp_error *error);
void wp_injection_free(struct wp_injection *injection);

/* Stops one thread for a moment. 1 if it was at a safe place and is starting ours, 0 if this should
 * be tried again, or a refusal. */
int wp_injection_try(struct wp_injection *injection, struct wp_error *error);

/* Whether the process has ended or become another program since the beginning. */
bool wp_injection_is_outdated(const struct wp_injection *injection);

/* The longest that a thread has been stopped, in nanoseconds. */
uint64_t wp_injection_pause(const struct wp_injection *injection);
bool wp_injection_finds_library(const struct wp_injection *injection);
/* The host's seccomp filters, as text for the library. */
const char *wp_injection_filters(const struct wp_injection *injection);
