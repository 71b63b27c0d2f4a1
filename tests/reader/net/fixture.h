/* A source whose counts a test sets, served and pushed by src/reader/net in the test's own process.
 */
#pragma once

#include <criterion/criterion.h>
#include <stdatomic.h>
#include <string.h>

#include "base/sample_types.h"
#include "reader/net/net.h"

extern struct wp_options options;
extern struct wp_net_host host;

extern struct fake {
    _Atomic uint32_t ever, running;
    atomic_int open_cursors, advances; /* the second, of windows and pushes */
    atomic_bool fails;
    _Atomic int64_t age; /* of the start of a new cursor, in nanoseconds */
} fake;

/* Whether this thread is inside the source, which does not expect an allocation to fail. */
extern _Thread_local bool in_source;

/* For a suite's .init and .fini. */
void set_up(void);
void tear_down(void);

/* Adds to a count. The stack reads "root;leaf". Labels read "key=text,key=#number". A frame in
 * brackets has no address, and the frame "?" has no name. */
void count(enum wp_type type, const char *stack, const char *labels, int64_t value);
/* Nothing is read between these two. */
void pause_source(void);
void resume_source(void);

void set(const char *option, const char *format, ...) WP_PRINTF(2);

void start_net(void);
/* A start after a pause goes on where that left off; after a stop, from the beginning. */
void pause_net(void);
void stop_net(void);
/* The error from a start that must fail. */
const char *refusal(void);

/* Everything that was logged. */
const char *logged(void);

#define WAIT_FOR(condition)                                                                        \
    for (int tries = 0; !(condition); tries++, usleep(5000))                                       \
    cr_assert(tries < 12000, "never happened: %s\n%s", #condition, logged())
