/* The user's labels and spans. */
#include "api.h"

TestSuite(api_labels, .init = enter_with_programs, .fini = leave_scratch);

static void set_tenant(void) {
    CHECK(!wick_label_set("tenant", "acme"));
}

Test(api_labels, every_type_carries_them) {
    start_exactly(WICK_DEFAULT);
    contend(set_tenant);
    leak(3);
    hot_loop(50);
    assert_ok(wick_label_clear("tenant"));
    leak(4);
    struct wp_profile *profile = dumped();
    for (size_t i = 0; i < profile->column_count; i++)
        assert_some(profile, wp_profile_string(profile, profile->columns[i].type),
                    .label = "tenant=acme");
    assert_sum(profile, "inuse_objects", 3, 3, .function = "leak", .label = "tenant=*");
}

static void *leak_once(void *unused) {
    return unused ? NULL : leak(1);
}

Test(api_labels, they_belong_to_one_thread_and_may_be_set_before_the_start) {
    char value[] = "acme";
    assert_ok(wick_label_set("tenant", value));
    value[0] = 'X';
    start_exactly(WICK_HEAP);
    leak(10);
    join_thread(start_thread(leak_once, NULL));
    struct wp_profile *profile = dumped();
    assert_sum(profile, "alloc_objects", 10, 10, .function = "leak", .label = "tenant=acme");
    assert_sum(profile, "alloc_objects", 11, 11, .function = "leak");
}

static void *leak_as(void *labels) {
    assert_ok(wick_label_set("stale", "yes"));
    wick_labels_restore(labels);
    return leak(5);
}

Test(api_labels, a_saved_set_moves_to_another_thread_and_replaces_its_own) {
    static const uint8_t span[8] = {1, 2, 3, 4, 5, 6, 7, 8};
    cr_assert_null(wick_labels_save());
    start_exactly(WICK_HEAP);
    assert_ok(wick_label_set("tenant", "acme"));
    assert_ok(wick_label_set("route", "/search"));
    assert_ok(wick_span_set(NULL, span));
    struct wick_labels *saved = wick_labels_save();
    wick_labels_restore(NULL);
    leak(2);
    join_thread(start_thread(leak_as, saved));
    wick_free(saved);
    struct wp_profile *profile = dumped();
    assert_sum(profile, "alloc_objects", 5, 5, .function = "leak", .label = "tenant=acme",
               .and_label = "route=/search");
    assert_sum(profile, "alloc_objects", 5, 5, .function = "leak",
               .label = "span_id=0102030405060708");
    assert_none(profile, "alloc_objects", .function = "leak", .label = "stale=*");
}

Test(api_labels, a_forked_child_keeps_its_threads_labels) {
    start_exactly(WICK_HEAP);
    set_tenant();
    leak(10);
    pid_t child = fork();
    if (!child)
        _exit(!leak(2) || wick_dump("out.%p.pb.gz"));
    cr_assert_eq(wait_status(child), 0);
    assert_sum(take_profile(), "alloc_objects", 2, 2, .function = "leak", .label = "tenant=acme");
}

Test(api_labels, scopes_nest_and_put_back_what_was_there) {
    start_exactly(WICK_HEAP);
    {
        WICK_LABEL_SCOPE("route", "/outer");
        leak(1);
        {
            WICK_LABEL_SCOPE("route", "/inner");
            WICK_LABEL_SCOPE("user", "7");
            leak(10);
        }
        leak(100);
    }
    leak(1000);
    struct wp_profile *profile = dumped();
    assert_sum(profile, "alloc_objects", 101, 101, .label = "route=/outer");
    assert_sum(profile, "alloc_objects", 10, 10, .label = "route=/inner", .and_label = "user=7");
    assert_sum(profile, "alloc_objects", 10, 10, .label = "user=*");
}

Test(api_labels, the_limits_are_as_the_header_says) {
    char text[300] = {0};
    cr_assert_eq(wick_label_set("thread", "x"), -EINVAL);
    cr_assert_eq(wick_label_set(NULL, "x"), -EINVAL);
    assert_ok(wick_label_set("key", memset(text, 'v', 255)));
    cr_assert_eq(wick_label_set("key", memset(text, 'v', 256)), -ENAMETOOLONG);
    cr_assert_eq(wick_label_set(text + 256 - 64, "x"), -ENAMETOOLONG);
    for (int i = 1; i <= 8; i++) {
        snprintf(text, sizeof text, "key%d", i);
        cr_assert_eq(wick_label_set(text, "x"), i < 8 ? 0 : -ENOSPC);
    }
    assert_ok(wick_label_clear(NULL));
    assert_ok(wick_label_set("key8", "x"));
}

static uint64_t memory_used(void) {
    struct wick_stats stats;
    assert_ok(wick_stats(&stats, sizeof stats));
    return stats.memory_used;
}

static void serve_requests(uint64_t first, uint64_t count, bool as_spans) {
    for (uint64_t id = first; id < first + count; id++) {
        char text[32];
        snprintf(text, sizeof text, "%" PRIu64, id);
        CHECK(!(as_spans ? wick_span_set(NULL, (uint8_t *)&id) : wick_label_set("request", text)));
        free(leak(1));
    }
}

Test(api_labels, ever_new_values_leave_room_for_stacks_though_nobody_reads) {
    assert_ok(wick_set("max_memory", "4M"));
    start_exactly(WICK_HEAP);
    serve_requests(1, 200000, false);
    struct wp_profile *profile = dumped();
    assert_sum(profile, "alloc_objects", 200000, 200000, .function = "leak");
    assert_none(profile, "alloc_objects", .function = "[overflow]");
}

Test(api_labels, the_last_of_many_values_is_named_and_costs_another_key_nothing) {
    assert_ok(wick_set("max_memory", "4M"));
    assert_ok(wick_set("max_labels", "50"));
    start_exactly(WICK_HEAP);
    assert_ok(wick_label_set("route", "checkout"));
    struct wp_profile *profile = NULL;
    for (uint64_t round = 0; round < 20; round++) {
        serve_requests(1 + round * 2000, 2000, false);
        profile = dumped();
    }
    assert_sum(profile, "alloc_objects", 40000, 40000, .function = "leak",
               .label = "route=checkout");
    assert_sum(profile, "alloc_objects", 1, 1, .function = "leak", .label = "request=40000");
    cr_assert_eq(count_label_values(profile, "alloc_objects", "request"), 51);
    cr_assert_eq(figure(comments_of(profile), "folded_label_values"), 40000 - 50);
}

Test(api_labels, ever_new_spans_do_not_fill_the_store) {
    start_exactly(WICK_HEAP);
    serve_requests(1, 200000, true);
    uint64_t before = memory_used();
    serve_requests(200001, 200000, true);
    cr_assert_leq(memory_used(), before + 16384);
    struct wp_profile *profile = dumped();
    assert_sum(profile, "alloc_objects", 400000, 400000, .function = "leak");
    cr_assert_gt(count_label_values(profile, "alloc_objects", "span_id"), 1024);
}

Test(api_labels, scopes_may_be_left_in_any_order_or_never) {
    start_exactly(WICK_HEAP);
    assert_ok(wick_label_set("stage", "first"));
    struct wick_label_scope outer = wick_label_enter("stage", "second");
    struct wick_label_scope inner = wick_label_enter("stage", "third");
    for (int i = 0; i < 20000; i++)
        wick_label_enter("stage", "abandoned");
    wick_label_leave(&outer);
    leak(1);
    wick_label_leave(&inner);
    leak(1);
    struct wp_profile *profile = dumped();
    assert_sum(profile, "alloc_objects", 1, 1, .label = "stage=first");
    assert_sum(profile, "alloc_objects", 1, 1, .label = "stage=second");
}

Test(api_labels, samples_carry_their_span_and_trace) {
    const uint8_t trace[16] = {0xab, [15] = 0xcd}, span[8] = {1, 2, 3, 4, 5, 6, 7, 0xff};
    assert_ok(wick_set("hz", "400"));
    assert_ok(wick_start(WICK_CPU));
    assert_ok(wick_span_set(trace, span));
    hot_loop(200);
    assert_ok(wick_span_set(NULL, NULL));
    hot_loop(200);
    struct wp_profile *profile = dumped();
    assert_sum(profile, "cpu", 170e6, 230e6, .label = "span_id=01020304050607ff",
               .and_label = "trace_id=ab0000000000000000000000000000cd");
    assert_sum(profile, "cpu", 370e6, 430e6, .function = "hot_loop");
}
