/* Fails each allocation in turn: the outcome is right, or says that it is not. */
#include "reader/net/fixture.h"

#include <errno.h>

#include "pprof/codec.h"
#include "reader/net/receiver.h"
#include "support/profiles.h"

/* How many allocations are left before the one that fails. */
static atomic_long left = -1;

#define WRAP(function, parameters, ...)                                                            \
    void *__real_##function parameters, *__wrap_##function parameters;                             \
    void *__wrap_##function parameters {                                                           \
        return in_source || left-- ? __real_##function(__VA_ARGS__) : NULL;                        \
    }
WRAP(malloc, (size_t size), size)
WRAP(calloc, (size_t items, size_t size), items, size)
WRAP(realloc, (void *old, size_t size), old, size)

/* Only a build with AddressSanitizer has this. */
__attribute__((weak)) int __lsan_do_recoverable_leak_check(void);

static void assert_no_leaks(void) {
    cr_assert(!__lsan_do_recoverable_leak_check || !__lsan_do_recoverable_leak_check());
}

static bool one_failed(void) {
    return atomic_exchange(&left, -1) < 0;
}

TestSuite(memory, .init = set_up, .fini = tear_down);

Test(memory, an_answer_is_whole_or_an_error) {
    count(WP_WALL, "[truncated];work", "route=a", 7);
    long turn = 0;
    for (bool more = true; more; turn++) {
        struct wp_http_response response;
        struct wp_profile *profile;
        left = turn;
        int result = wp_net_answer(&host, &options, "/debug/pprof/wall", &response);
        more = one_failed();
        wp_net_state_clear(host.state);
        if (result || response.status != 200) {
            cr_assert(more && (result == -ENOMEM || response.status == 500));
        } else {
            cr_assert(!wp_profile_decode(response.body.data, response.body.size, &profile, NULL));
            cr_assert_eq(SUM(profile, "wall", .leaf = "work", .label = "route=a"), 7);
            wp_profile_free(profile);
        }
        wp_buffer_free(&response.body);
    }
    cr_assert_gt(turn, 20);
    assert_no_leaks();
}

Test(memory, a_push_is_whole_or_logged) {
    set("push", "http://127.0.0.1:%d", start_receiver(""));
    set("push_token", "token");
    set("push_deadline", "60s");
    count(WP_WALL, "main;?", "my-route=a", 7);
    int64_t expected = 0;
    long turn = 0;
    for (bool more = true; more; turn++) {
        struct wp_net *net;
        size_t log_size = strlen(logged());
        left = turn;
        int result = wp_net_start(&host, &options, &net, NULL);
        wp_net_stop(net);
        wp_net_state_clear(host.state);
        more = one_failed();
        cr_assert((!result || result == -ENOMEM) && !fake.open_cursors);
        expected += !result && strlen(logged()) == log_size ? 7 : 0;
        cr_assert_eq(stored("wall:wall", "my_route=a,service_name=my_app\tmain;[unknown]"),
                     expected, "allocation %ld", turn);
    }
    cr_assert(turn > 20 && expected);
    assert_no_leaks();
}
