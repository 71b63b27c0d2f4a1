/* What only scripts/test-ports runs: is the platform the one that was asked for, and are stacks
 * whole there? These stacks avoid the C library, which on some ports has no unwind tables. */
#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "support/recording.h"

TestSuite(port, .init = enter_with_programs, .fini = leave_scratch);

Test(port, the_platform_is_as_asked_and_stacks_are_whole) {
    const char *page_size = getenv("PORT_PAGE_SIZE"), *emulator = getenv("PORT_EMULATOR");
    cr_assert(page_size && emulator, "run this through scripts/test-ports");
    struct recording run = RECORD("platform", .options = "heap_rate=1 hz=250");
    cr_assert_eq(figure(run.outcome.out, "page_size"), strtol(page_size, NULL, 10));
    cr_assert_eq(figure(run.outcome.out, "signs"), strstr(emulator, "pauth") != NULL);

    const struct {
        const char *function;
        int calls;
    } callers[] = {
        {"with_large_frame", 5},  {"with_variable_frame", 5},
        {"with_saved_floats", 5}, {"outermost", 5},
        {"in_pthread", 1},        {"in_c11_thread", 1},
        {"in_plain_handler", 1},  {"in_handler_with_info", 1},
        {"interrupted", 2},       {"main", 3},
    };
    for (size_t i = 0; i < WP_COUNT(callers); i++) {
        const char *caller = callers[i].function;
        assert_sum(run.profile, "alloc_objects", callers[i].calls, callers[i].calls,
                   .leaf = "innermost", .function = caller);
        assert_some(run.profile, "cpu", .leaf = "innermost", .function = caller);
    }
    assert_none(run.profile, "alloc_objects", .leaf = "innermost", .root = "[truncated]");
}

Test(port, timed_waits_are_seen_with_64_bit_time) {
    struct recording run = RECORD("wide_time", .options = "types=block");
    assert_sum(run.profile, "block_count", 5, 5, .function = "wait_in_vain");
}
