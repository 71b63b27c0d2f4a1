/* Profiles a command in either of the ways that need no change to it. */
#pragma once

#include <stdbool.h>

#include "support/profiles.h"
#include "support/shell.h"

enum way { RUN, PRELOAD, WAYS };

/* Under scripts/test-ports the programs are built for another platform, with no reader of their
 * own, so there is only RUN. */
enum way last_way(void);
#define EACH_WAY(way) for (enum way way = RUN; way <= last_way(); way++)

struct setup {
    enum way way;
    const char *options;   /* "hz=250 heap_rate=1": flags or variables, as the way needs */
    const char *allocator; /* a library that the user preloads too */
    const char *output;    /* by default, the files that `record` reads */
};

struct recording {
    struct outcome outcome;
    struct wp_profile *profile; /* of every process; NULL when none was written */
    enum way way;
    uint32_t types; /* those asked for */
};

/* For a suite's .init: enter_scratch, with the programs of tests/record and tests/host on PATH. */
void enter_with_programs(void);

const char *way_name(enum way way);

/* What to put before a command to profile it. It lasts until the next call. */
#define PROFILED(...) profiled(&(struct setup){__VA_ARGS__})
const char *profiled(const struct setup *setup);

/* Runs a command, which must succeed, and reads what was written:
 * RECORD("cpu_threads 100", .way = RUN, .options = "hz=250") */
#define RECORD(command, ...) record(command, &(struct setup){__VA_ARGS__})
struct recording record(const char *command, const struct setup *setup);

/* Reads and removes the files of a PROFILED command that has ended, and fails the test if a stack
 * in them has a frame of wickprof's. NULL when there are none. */
struct wp_profile *take_profile(void);

/* Runs a host that prints "ok" in both ways, with the default types and with all, and checks that
 * it was profiled. `before` goes before wickprof. */
void check_unharmed(const char *before, const char *command);

/* The pid that `acts mark=FILE` writes, once it has. */
pid_t marked_pid(const char *mark);

/* Compares the profile with every line that the program printed with `truth` (see program.h) about
 * a type that was asked for. `tolerance` widens each range by that share. */
void assert_truth(const struct recording *recording, double tolerance);

/* Whether the dynamic loader finds this library; need_library skips the test when it does not. */
bool has_library(const char *name);
void need_library(const char *name);
/* Skips the test unless it runs as root. */
void need_root(void);

size_t count_lines(const char *text);
