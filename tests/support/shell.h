/* Runs commands as a user would, in a folder of the test's own.
 *
 * Commands find the staged `wickprof` on PATH, and these variables set:
 *   LIB     the staged libwickprof.so      STAGE   the staged prefix
 *   BUILD   the build tree                 SOURCE  the source tree
 *   DATA    profiles that other tools wrote
 * TEST_STAGE names another installation to test, and TEST_LIB another library to preload. */
#pragma once

#include <alloca.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/compiler.h"

#ifndef __GLIBC__
#define strndupa(text, size) strncat(memset(alloca((size) + 1), 0, 1), text, size)
#define PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP                                                     \
    {                                                                                              \
        .__u.__i = { PTHREAD_MUTEX_RECURSIVE }                                                     \
    }
#endif

/* The text lasts until the test ends. */
struct outcome {
    int status; /* the exit status, or 128 + the signal */
    char *out, *err;
};

/* For a suite's .init and .fini: makes and enters an empty folder; removes it, and ends whatever
 * the test left running. */
void enter_scratch(void);
void leave_scratch(void);

/* Before a command, for root: runs it as an unprivileged user. */
#define AS_NOBODY "setpriv --reuid=65534 --regid=65534 --clear-groups "

/* Before a command: waits for the collector that a preload starts, too. */
#define WITH_ITS_COLLECTOR "$BUILD/tests/host/programs/measure /dev/null "

/* Runs a line with `sh -c`. One that takes two minutes is killed, and fails the test. */
struct outcome shell(const char *format, ...) WP_PRINTF(1);
/* The same, and fails the test unless the status is 0. */
struct outcome shell_ok(const char *format, ...) WP_PRINTF(1);

/* Starts `exec LINE` and returns at once. `finish` waits for it. */
pid_t start(const char *format, ...) WP_PRINTF(1);
struct outcome finish(pid_t pid);
/* Kills whatever the test has left running. */
void end_background(void);

/* Repeats a line until it succeeds, and fails the test after 30 seconds. */
void wait_until(const char *format, ...) WP_PRINTF(1);

/* Skips the test when the program is not on PATH. */
void need_program(const char *name);

/* These point DATA at what tests/inputs makes, or at the public samples if they are there. */
bool use_own_data(void);
bool use_public_data(void);
#define EACH_DATA                                                                                  \
    for (int set_ = 0; set_ == 0 ? use_own_data() : set_ == 1 && use_public_data(); set_++)

#define assert_finding(found, complaint, text, part)                                               \
    do {                                                                                           \
        const char *whole_ = (text), *sought_ = (part);                                            \
        cr_assert(!!strstr(whole_, sought_) == (found), complaint " \"%s\" in:\n%s", sought_,      \
                  whole_);                                                                         \
    } while (0)
#define assert_contains(text, part) assert_finding(true, "expected", text, part)
#define assert_lacks(text, part) assert_finding(false, "did not expect", text, part)
