/* What each route answers, through wp_net_answer. */
#include "reader/net/fixture.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "pprof/codec.h"
#include "pprof/merge.h"
#include "reader/net/query.h"
#include "support/profiles.h"
#include "support/shell.h"

TestSuite(routes, .init = set_up, .fini = tear_down);

static struct wp_http_response response;

static const char *answer(const char *route, int status) {
    char target[256];
    snprintf(target, sizeof target, "/debug/pprof/%s", route);
    wp_buffer_free(&response.body);
    cr_assert(!wp_net_answer(&host, &options, target, &response));
    cr_assert_eq(response.status, status, "%s gave %d", route, response.status);
    int for_totals = 0;
    for (size_t i = 0; i < WP_GROUPS; i++)
        for_totals += host.state->scraped[i] != NULL;
    cr_assert_eq(fake.open_cursors, for_totals);
    return response.body.data;
}

static struct wp_profile *fetch(const char *route) {
    static struct wp_profile *profile;
    struct wp_error error;
    answer(route, 200);
    wp_profile_free(profile);
    cr_assert(!wp_profile_decode(response.body.data, response.body.size, &profile, &error));
    return profile;
}

Test(routes, each_group_has_gos_names) {
    for (enum wp_type type = 0; type < WP_TYPE_COUNT; type++)
        count(type, "main;work", "", 100 + type);
    struct wp_profile *heap = fetch("heap");
    cr_assert_str_eq(column_names(heap), "alloc_objects,alloc_space,inuse_objects,inuse_space");
    cr_assert(heap->period == 512 << 10 && !heap->duration_nanos && !heap->default_column);
    cr_assert_eq(SUM(heap, "inuse_space", .leaf = "work"), 100 + WP_INUSE_SPACE);
    struct wp_profile *allocs = fetch("allocs");
    cr_assert_str_eq(wp_profile_string(allocs, allocs->default_column), "alloc_space");
    cr_assert_eq(sum_all(fetch("mutex"), "contentions"), 100 + WP_MUTEX_COUNT);
    cr_assert_eq(sum_all(fetch("mutex"), "delay"), 100 + WP_MUTEX_DURATION);
    cr_assert_eq(sum_all(fetch("block"), "delay"), 100 + WP_BLOCK_DURATION);
    cr_assert_eq(sum_all(fetch("goroutine"), "goroutine"), 100 + WP_THREADS);
    cr_assert_eq(sum_all(fetch("threads"), "goroutine"), 100 + WP_THREADS);
    cr_assert_eq(sum_all(fetch("wall"), "wall"), 100 + WP_WALL);
}

Test(routes, each_memory_type_has_a_route_of_its_own) {
    static const struct {
        const char *route;
        enum wp_type type;
    } routes[] = {{"resident", WP_RESIDENT_SPACE},
                  {"peak", WP_PEAK_SPACE},
                  {"temporary", WP_TEMPORARY_OBJECTS},
                  {"leaks", WP_UNREACHABLE_SPACE}};
    for (size_t i = 0; i < WP_COUNT(routes); i++) {
        const char *name = wp_type_info[routes[i].type].name;
        count(routes[i].type, name, "pid=1,resident_total=#5", 5);
        count(routes[i].type, name, "pid=2,resident_total=#7", 7);
        struct wp_profile *profile = fetch(routes[i].route);
        cr_assert_str_eq(column_names(profile), name);
        cr_assert(profile->samples.count == 1 && !profile->samples.items[0].label_count);
        cr_assert_eq(sum_all(profile, name), 12);
    }
    assert_lacks(answer("flamegraph", 200), "unreachable_space");
    assert_contains(answer("flamegraph?types=leaks", 200), "unreachable_space");
}

static void *change_during_window(void *unused) {
    WAIT_FOR(fake.advances);
    pause_source();
    count(WP_CPU, "main;during", "", 12000000);
    count(WP_ALLOC_SPACE, "main;during", "", 70);
    count(WP_INUSE_SPACE, "main;during", "", 30);
    count(WP_INUSE_SPACE, "main;before", "", -400);
    resume_source();
    return unused;
}

static struct wp_profile *fetch_window(const char *route) {
    count(WP_CPU, "main;before", "", 4000000);
    count(WP_ALLOC_SPACE, "main;before", "", 1000);
    count(WP_INUSE_SPACE, "main;before", "", 1000);
    pthread_t thread;
    pthread_create(&thread, NULL, change_during_window, NULL);
    struct wp_profile *profile = fetch(route);
    pthread_join(thread, NULL);
    cr_assert_geq(profile->duration_nanos, 990000000);
    return profile;
}

Test(routes, a_cpu_window_counts_samples_at_the_recorded_rate) {
    struct wp_profile *cpu = fetch_window("profile?seconds=1");
    cr_assert_eq(cpu->period, 4000000);
    cr_assert_eq(sum_all(cpu, "cpu"), 12000000);
    cr_assert_eq(SUM(cpu, "samples", .leaf = "during"), 3);
    cr_assert_str_eq(response.file_name, "profile.pb.gz");
}

Test(routes, a_heap_window_subtracts_gauges_too) {
    struct wp_profile *heap = fetch_window("heap?gc=1&seconds=1");
    cr_assert_eq(sum_all(heap, "alloc_space"), 70);
    cr_assert_eq(SUM(heap, "inuse_space", .leaf = "during"), 30);
    cr_assert_eq(SUM(heap, "inuse_space", .leaf = "before"), -400);
    cr_assert_str_eq(response.file_name, "heap-delta.pb.gz");
}

static void count_many(enum wp_type type, char caller, int stacks, int64_t value) {
    char stack[64];
    for (int i = 0; i < stacks; i++) {
        snprintf(stack, sizeof stack, "main;%c%d;leaf%d", caller, i / 200, i % 200);
        count(type, stack, "", value);
    }
}

/* What Alloy would send on: a stack that it has seen must not come back with less. */
static int64_t growth(const struct wp_profile *before, const struct wp_profile *after, int column) {
    struct wp_merge merge = {0};
    cr_assert(!wp_merge_add(&merge, after, NULL));
    for (size_t i = 0; i < merge.sum->values.count; i++)
        merge.sum->values.items[i] *= -1;
    cr_assert(!wp_merge_add(&merge, before, NULL));
    int64_t sum = 0;
    for (size_t i = 0; i < merge.sum->samples.count; i++)
        sum += WP_MAX(-wp_sample_values(merge.sum, i)[column], 0);
    wp_merge_free(&merge);
    return sum;
}

Test(routes, a_large_scrape_is_folded_and_no_counter_moves) {
    count_many(WP_ALLOC_SPACE, 'a', 17000, 10);
    count_many(WP_INUSE_SPACE, 'b', 17000, 1);
    struct wp_profile *first;
    answer("allocs", 200);
    cr_assert(!wp_profile_decode(response.body.data, response.body.size, &first, NULL));
    cr_assert_leq(first->samples.count, 16000);
    cr_assert_eq(sum_all(first, "alloc_space"), 170000);
    cr_assert_eq(sum_all(first, "inuse_space"), 17000);
    cr_assert_eq(SUM(first, "alloc_space", .function = "a84", .leaf = "[pruned]"), 2000);

    count_many(WP_ALLOC_SPACE, 'c', 10000, 20); /* each heavier than any before */
    count(WP_ALLOC_SPACE, "main;hot", "", 50000);
    count(WP_INUSE_SPACE, "main;leak", "", 500);
    struct wp_profile *second = fetch("heap");
    cr_assert_leq(second->samples.count, 16000);
    cr_assert_eq(sum_all(second, "alloc_space"), 420000);
    cr_assert_eq(growth(first, second, 1), 250000);
    cr_assert_eq(SUM(second, "alloc_space", .leaf = "hot"), 50000);
    cr_assert_eq(SUM(second, "inuse_space", .leaf = "leak"), 500);

    /* Little beside the whole past, but all that happens now. */
    for (int i = 0; i < 3; i++) {
        count(WP_ALLOC_SPACE, "main;steady", "", 7);
        cr_assert_eq(SUM(fetch("heap"), "alloc_space", .leaf = "steady"), 7 * i);
    }
    wp_profile_free(first);
}

Test(routes, a_large_gauge_is_folded_and_its_text_is_cut_with_the_rest_summed) {
    count_many(WP_THREADS, 'a', 17000, 1);
    struct wp_profile *threads = fetch("goroutine");
    cr_assert_leq(threads->samples.count, 16000);
    cr_assert_eq(sum_all(threads, "goroutine"), 17000);

    char stack[1024];
    for (int i = 0; i < 9000; i++) {
        snprintf(stack, sizeof stack, "f%01000d", i);
        count(WP_THREADS, stack, "", 2);
    }
    const char *text = answer("goroutine?debug=1", 200);
    cr_assert_lt(response.body.size, (8 << 20) + 2048);
    assert_contains(text + response.body.size - 64, "@\n#\t[pruned] ");
    int64_t sum = 0;
    for (const char *line = text; *line; line = strchr(line, '\n') + 1)
        sum += strtoll(*line == '\n' ? "" : line, NULL, 10);
    cr_assert_eq(sum, 17000 + 2 * 9000);
}

Test(routes, a_type_that_is_off_is_empty_and_says_so) {
    fake.ever = fake.running = WP_ALLOC_TYPES;
    const char *const routes[] = {"mutex", "block?seconds=3000", "goroutine", "profile"};
    for (size_t i = 0; i < WP_COUNT(routes); i++) {
        struct wp_profile *profile = fetch(routes[i]);
        cr_assert_eq(profile->samples.count, 0);
        assert_contains(comments_of(profile), " is off.");
    }
    cr_assert_eq(fetch("profile")->duration_nanos, 30000000000);
    struct wp_profile *heap = fetch("heap");
    assert_contains(comments_of(heap), "inuse_objects,inuse_space is off");
    cr_assert_str_eq(wp_profile_string(heap, heap->default_column), "alloc_space");
    assert_contains(answer("flamegraph?types=cpu", 404), "cpu is off. To record it, add cpu to");
    assert_contains(answer("flamegraph?types=alloc_space,wall", 200), "wall is off. To record it");
    assert_lacks(answer("flamegraph", 200), " is off.");
    assert_contains(answer("", 200), "Off. To record it, add wall to --types");
    assert_lacks(response.body.data, "href=\"wall");
}

Test(routes, every_link_of_the_index_has_an_answer) {
    char *index = strdup(answer("", 200)), *rest = index;
    assert_contains(index, "goroutine, also called threads");
    assert_contains(index, "\"flamegraph?types=cpu&amp;seconds=30\">graph of the next 30 s");
    size_t followed = 0;
    while ((rest = strstr(rest, "href=\""))) {
        rest += strlen("href=\"");
        const char *route = strsep(&rest, "\"");
        if (!strstr(route, "seconds=30") && strcmp(route, "profile") != 0)
            followed += answer(route, 200) != NULL;
    }
    cr_assert_geq(followed, 3 * (size_t)WP_GROUPS);
    free(index);
}

Test(routes, a_graph_of_the_heap_opens_on_what_report_does) {
    count(WP_ALLOC_SPACE, "allocates", "", 1);
    count(WP_INUSE_SPACE, "keeps", "", 1);
    assert_contains(answer("flamegraph.svg?types=heap", 200), "alloc_space: 1 B");
}

Test(routes, ids_are_left_out_unless_asked_for) {
    count(WP_MUTEX_COUNT, "a", "pid=1,tid=2,lock=0x7f00,thread=io,timestamp=#5,span_id=ab", 1);
    count(WP_MUTEX_COUNT, "a", "pid=1,tid=3,lock=0x7f08,thread=io", 2);
    count(WP_MUTEX_COUNT, "a", "lock=cache+0x28", 4);
    struct wp_profile *mutex = fetch("mutex");
    cr_assert_eq(mutex->samples.count, 2);
    cr_assert(mutex->samples.items[0].label_count == 1 && mutex->samples.items[1].label_count == 1);
    cr_assert_eq(SUM(mutex, "contentions", .label = "thread=io"), 3);
    cr_assert_eq(SUM(mutex, "contentions", .label = "lock=cache+0x28"), 4);
    stop_net();
    set("id_labels", "1");
    cr_assert_eq(SUM(fetch("mutex"), "contentions", .label = "tid=3", .and_label = "lock=0x7f08"),
                 2);
}

Test(routes, bad_requests_get_a_reason) {
    assert_contains(answer("nothing", 404), "Unknown profile");
    assert_contains(answer("heapx", 404), "Unknown profile");
    const char *const bad[] = {"heap?seconds=0",
                               "heap?seconds=-1",
                               "heap?seconds=1.5",
                               "heap?seconds=1&debug=1",
                               "profile?seconds=-5",
                               "profile?seconds=abc",
                               "profile?seconds=1s",
                               "profile?seconds=3601",
                               "profile?seconds=99999999999999999999999"};
    for (size_t i = 0; i < WP_COUNT(bad); i++)
        assert_contains(answer(bad[i], 400), "seconds");
    assert_contains(answer("flamegraph?types=cpu%2Cgpu", 400), "'gpu'");
    fake.fails = true;
    assert_contains(answer("heap", 500), "the source broke");
    assert_contains(answer("heap?seconds=1", 500), "the source broke");
}

Test(routes, a_long_value_in_a_query_stays_within_its_buffer) {
    char value[] = "untouched";
    cr_assert(wp_query_value("/heap?debug=1&seconds=123%34%356789", "seconds", value, 5));
    cr_assert_arr_eq(value, "1234\0ched", sizeof value);
}

Test(routes, stacks_as_text_come_heaviest_first) {
    count(WP_THREADS, "main;rare\033", "", 1);
    count(WP_THREADS, "main;stuck", "tid=7", 5);
    const char *text = answer("goroutine?debug=1", 200);
    assert_contains(text, "goroutine profile: total 6\n5 @ 0x");
    assert_contains(text, "# labels: tid=7\n");
    assert_contains(text, "\trare?\n");
}

Test(routes, flame_graphs_get_the_types_asked_for) {
    count(WP_CPU, "computes", "", 1);
    count(WP_MUTEX_DURATION, "holds", "", 1);
    assert_contains(answer("flamegraph", 200), "computes");
    assert_contains(response.body.data, "holds");
    assert_contains(answer("flamegraph.svg?types=mutex", 200), "holds");
    assert_lacks(response.body.data, "computes");
    cr_assert_str_eq(response.content_type, "image/svg+xml");
    assert_lacks(answer("flamegraph?types=cpu&seconds=1", 200), "computes");
    cr_assert_str_eq(response.content_type, "text/html; charset=utf-8");
}

Test(routes, symbol_names_what_it_can) {
    cr_assert_str_eq(answer("symbol?0x1000+0x5+junk++0x2ABC", 200),
                     "num_symbols: 1\n0x1000 first\n0x2abc second?line\n");
    cr_assert_str_eq(answer("symbol", 200), "num_symbols: 1\n");
}

Test(routes, cmdline_hides_secrets) {
    static const char line[] = "app\0--token=tok3n\0-v\0pa55\0k3y\0inurl\0\0last";
    static const char shown[] = "app\0[redacted]\0-v\0[redacted]\0[redacted]\0[redacted]\0\0last";
    host.program = &(struct wp_net_program){"app", line, sizeof line};
    set("http_token", "tok3n");
    set("push_user", "me:pa55");
    set("push_header", "X-Key: k3y");
    set("push", "http://me:inurl@127.0.0.1:1");
    answer("cmdline", 200);
    cr_assert(response.body.size == sizeof shown - 1 &&
              !memcmp(response.body.data, shown, sizeof shown));
}

Test(routes, cmdline_hides_the_programs_own_secrets) {
    static const char line[] = "app\0--DB-Password=a\0--requirepass\0b\0-pc\0pg://me:d@db/"
                               "x\0host=db password=e\0--port=5\0plain\233";
    static const char shown[] =
        "app\0--DB-Password=[redacted]\0--requirepass\0[redacted]\0-p[redacted]\0pg://"
        "[redacted]\0host=db password=[redacted]\0--port=5\0plain?";
    host.program = &(struct wp_net_program){"app", line, sizeof line};
    answer("cmdline", 200);
    cr_assert(response.body.size == sizeof shown - 1 &&
              !memcmp(response.body.data, shown, sizeof shown));
}

Test(routes, text_is_valid_and_has_no_controls) {
    count(WP_ALLOC_SPACE, "main;a\302\233b", "thread=c\320", 1);
    const char *text = answer("heap?debug=1", 200);
    assert_contains(text, "a?b");
    assert_contains(text, "thread=c?");
}
