/* For the tests that call the API. Criterion gives each of them a process of its own. */
#pragma once

#include <criterion/criterion.h>
#include <wickprof.h>

#include "support/program.h"
#include "support/recording.h"

#define assert_ok(call) cr_assert_eq(call, 0, "%s: %s", #call, wick_last_error())

/* Keeps `count` blocks of 1000 bytes, and returns the last. */
void *leak(int count);
void hot_loop(int64_t ms);
/* `hold` keeps `kept_out` waiting once, for about 20 ms. Each thread first calls `prepare`. */
void contend(void (*prepare)(void));

/* Starts these types, recording every allocation. */
void start_exactly(uint32_t types);
/* What wick_dump writes now. */
struct wp_profile *dumped(void);
/* What the reader gives now. */
struct wp_profile *read_from(struct wick_reader *reader);
